"""Turn a folder of Llama-style safetensors into one quantised GGUF file, without torch."""

import json
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (it teaches numpy bfloat16)
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from reflection_graph.errors import SetupError

Quant = gguf.GGMLQuantizationType
ARCHITECTURES = {"llama": gguf.MODEL_ARCH.LLAMA, "smollm3": gguf.MODEL_ARCH.SMOLLM3}
PRE_TOKENIZERS = {49152: "smollm", 128256: "smaug-bpe"}  # by size of vocabulary
SMALL_WIDTH = 1024  # narrower models lose too much at 4 bits


def require_supported(config: dict[str, Any]) -> None:
    """Refuse a model that this converter would get wrong."""
    known = config.get("model_type") in ARCHITECTURES and config.get("vocab_size") in PRE_TOKENIZERS
    if not known or config.get("rope_scaling"):
        raise SetupError(
            "Only SmolLM2 and SmolLM3 models can be converted. "
            "For another model, download a GGUF file and name it as local:FILE.gguf."
        )


def convert(folder: Path, target: Path) -> None:
    """Write the model in `folder` to `target`, one tensor at a time."""
    config = _json(folder / "config.json")
    architecture = ARCHITECTURES[config["model_type"]]
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    _describe(writer, config)
    _add_tokenizer(writer, folder, config)
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    shards = [safe_open(file, "numpy") for file in sorted(folder.glob("*.safetensors"))]
    tensors = {name: shard.get_slice(name) for shard in shards for name in shard.offset_keys()}
    quants = {name: _quant(name, part.get_shape(), config) for name, part in tensors.items()}
    for name, quant in quants.items():
        shape = gguf.quant_shape_to_byte_shape(tensors[name].get_shape(), quant)
        gguf_name = names.get_name(name, try_suffixes=(".weight",)) or name
        writer.add_tensor_info(gguf_name, shape, np.dtype(np.uint8), int(np.prod(shape)), quant)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for name, quant in quants.items():
            writer.write_tensor_data(gguf.quantize(_weights(tensors[name], name, config), quant))
    finally:
        writer.close()


def _json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def _weights(part: Any, name: str, config: dict[str, Any]) -> NDArray[np.float32]:
    values = part[:]
    for suffix, key in (("q_proj", "num_attention_heads"), ("k_proj", "num_key_value_heads")):
        if suffix in name:  # llama.cpp interleaves the two rotary halves of each head
            halves = values.reshape(config[key], 2, -1, values.shape[1])
            values = halves.swapaxes(1, 2).reshape(values.shape)
    return np.asarray(values, dtype=np.float32)


def _quant(name: str, shape: list[int], config: dict[str, Any]) -> gguf.GGMLQuantizationType:
    if len(shape) == 1:
        return Quant.F32
    delicate = "embed_tokens" in name or "lm_head" in name or config["hidden_size"] < SMALL_WIDTH
    return Quant.Q8_0 if delicate else Quant.Q4_0


def _describe(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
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
    tokenizer = _json(folder / "tokenizer.json")
    known = {i: (text, gguf.TokenType.NORMAL) for text, i in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        known[added["id"]] = (added["content"], kind)
    tokens = [
        known.get(i, (f"[PAD{i}]", gguf.TokenType.UNUSED)) for i in range(config["vocab_size"])
    ]
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(PRE_TOKENIZERS[config["vocab_size"]])
    writer.add_token_list([text for text, _ in tokens])
    writer.add_token_types([kind for _, kind in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    template = folder / "chat_template.jinja"
    if template.exists():
        writer.add_chat_template(template.read_text(encoding="utf-8"))
    elif inline := _json(folder / "tokenizer_config.json").get("chat_template"):
        writer.add_chat_template(inline)
