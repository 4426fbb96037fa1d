"""Turning a folder of Llama-style safetensors into one quantised GGUF file, without torch."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import ml_dtypes  # noqa: F401  (Importing it adds bfloat16 to numpy.)
import numpy as np
from gguf import GGMLQuantizationType
from numpy.typing import NDArray
from safetensors import safe_open

from reflection_graph.errors import SetupError

ARCHITECTURES = {"llama": gguf.MODEL_ARCH.LLAMA, "smollm3": gguf.MODEL_ARCH.SMOLLM3}
PRE_TOKENIZER_BY_VOCAB_SIZE = {49152: "smollm", 128256: "smaug-bpe"}
# A narrower model loses too much quality at 4 bits.
MIN_HIDDEN_SIZE_FOR_4_BITS = 1024


class _Tensor(NamedTuple):
    """A tensor to convert. `lazy_values` reads from the file only when it is sliced."""

    name: str
    lazy_values: Any
    quantisation: GGMLQuantizationType


class _Token(NamedTuple):
    text: str
    token_type: gguf.TokenType


def require_supported(config: dict[str, Any]) -> None:
    """Raise SetupError if this `config.json` is of a model that the converter would get wrong."""
    knows_architecture = config.get("model_type") in ARCHITECTURES
    knows_tokenizer = config.get("vocab_size") in PRE_TOKENIZER_BY_VOCAB_SIZE
    if not knows_architecture or not knows_tokenizer or config.get("rope_scaling"):
        raise SetupError(
            "Only SmolLM2 and SmolLM3 models can be converted. "
            "For another model, download a GGUF file and name it as local:FILE.gguf."
        )


def convert(folder: Path, target: Path) -> None:
    """Write the model in `folder` to `target`, with one tensor in memory at a time."""
    config = _read_json(folder / "config.json")
    architecture = ARCHITECTURES[config["model_type"]]
    shards = [safe_open(file, "numpy") for file in sorted(folder.glob("*.safetensors"))]
    tensors = _list_tensors(shards, config)

    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    _add_hyperparameters(writer, config)
    _add_tokenizer(writer, folder, config)
    _add_chat_template(writer, folder)
    _add_tensor_index(writer, tensors, config)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for tensor in tensors:
            writer.write_tensor_data(_quantise(tensor, config))
    finally:
        writer.close()


def _read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def _list_tensors(shards: list[Any], config: dict[str, Any]) -> list[_Tensor]:
    """List the tensors of the open files in their stored order, without reading their values."""
    tensors_by_name = {}
    for shard in shards:
        for name in shard.offset_keys():
            lazy_values = shard.get_slice(name)
            quantisation = _choose_quantisation(name, lazy_values.get_shape(), config)
            tensors_by_name[name] = _Tensor(name, lazy_values, quantisation)
    return list(tensors_by_name.values())


def _choose_quantisation(
    name: str, shape: list[int], config: dict[str, Any]
) -> GGMLQuantizationType:
    """Keep vectors exact, give 8 bits to the matrices that suffer most at 4, and 4 to the rest."""
    if len(shape) == 1:
        return GGMLQuantizationType.F32
    is_embedding = "embed_tokens" in name or "lm_head" in name
    is_narrow = config["hidden_size"] < MIN_HIDDEN_SIZE_FOR_4_BITS
    if is_embedding or is_narrow:
        return GGMLQuantizationType.Q8_0
    return GGMLQuantizationType.Q4_0


def _quantise(tensor: _Tensor, config: dict[str, Any]) -> NDArray[Any]:
    """Read the tensor's values, and return them as llama.cpp stores them."""
    values = tensor.lazy_values[:]
    if "q_proj" in tensor.name:
        values = _interleave_rotary_halves(values, heads=config["num_attention_heads"])
    if "k_proj" in tensor.name:
        values = _interleave_rotary_halves(values, heads=config["num_key_value_heads"])
    return gguf.quantize(np.asarray(values, dtype=np.float32), tensor.quantisation)


def _interleave_rotary_halves(values: NDArray[Any], heads: int) -> NDArray[Any]:
    """Reorder the rows of each attention head so that its two halves alternate, as in llama.cpp."""
    halves = values.reshape(heads, 2, -1, values.shape[1])
    return halves.swapaxes(1, 2).reshape(values.shape)


def _add_tensor_index(
    writer: gguf.GGUFWriter, tensors: list[_Tensor], config: dict[str, Any]
) -> None:
    """Declare each tensor's name, shape and size, which GGUF stores ahead of all the values."""
    architecture = ARCHITECTURES[config["model_type"]]
    gguf_names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    for tensor in tensors:
        gguf_name = gguf_names.get_name(tensor.name, try_suffixes=(".weight",)) or tensor.name
        shape = tensor.lazy_values.get_shape()
        byte_shape = gguf.quant_shape_to_byte_shape(shape, tensor.quantisation)
        byte_count = int(np.prod(byte_shape))
        writer.add_tensor_info(
            gguf_name, byte_shape, np.dtype(np.uint8), byte_count, tensor.quantisation
        )


def _add_hyperparameters(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])


def _add_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    tokenizer = _read_json(folder / "tokenizer.json")
    tokens = _list_tokens(tokenizer, config["vocab_size"])
    # A tokenizer's file has each merge either as "a b" or as ["a", "b"].
    merges = [
        merge if isinstance(merge, str) else " ".join(merge)
        for merge in tokenizer["model"]["merges"]
    ]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(PRE_TOKENIZER_BY_VOCAB_SIZE[config["vocab_size"]])
    writer.add_token_list([token.text for token in tokens])
    writer.add_token_types([token.token_type for token in tokens])
    writer.add_token_merges(merges)
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(value=False)


def _list_tokens(tokenizer: dict[str, Any], vocab_size: int) -> list[_Token]:
    """List the tokens in the order of their ids, with padding for each id that has no token."""
    tokens_by_id = {}
    for text, token_id in tokenizer["model"]["vocab"].items():
        tokens_by_id[token_id] = _Token(text, gguf.TokenType.NORMAL)
    for added in tokenizer["added_tokens"]:
        token_type = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens_by_id[added["id"]] = _Token(added["content"], token_type)

    tokens = []
    for token_id in range(vocab_size):
        padding = _Token(f"[PAD{token_id}]", gguf.TokenType.UNUSED)
        tokens.append(tokens_by_id.get(token_id, padding))
    return tokens


def _add_chat_template(writer: gguf.GGUFWriter, folder: Path) -> None:
    """Add the template from its own file, or else from the tokenizer's configuration."""
    template_file = folder / "chat_template.jinja"
    if template_file.exists():
        writer.add_chat_template(template_file.read_text(encoding="utf-8"))
        return
    tokenizer_config = _read_json(folder / "tokenizer_config.json")
    if template := tokenizer_config.get("chat_template"):
        writer.add_chat_template(template)
