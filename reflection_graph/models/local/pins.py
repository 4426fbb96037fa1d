"""The known models, pinned by the SHA-256 of their files. Any revision with them will do."""

from typing import NamedTuple


class Pin(NamedTuple):
    """Where to find a model on the hub, and what its files must be.

    Attributes:
        revisions: The commits to try in order, before `main`. The first is part of the converted
            file's name.
        files: The SHA-256 of each file, by name. Short files come first, so that a change is
            found before a long download.
        other_hashes: The SHA-256 of each file that differs in another of the revisions.
    """

    revisions: list[str]
    files: dict[str, str]
    other_hashes: tuple[str, ...] = ()


_SMOLLM2_TOKENIZER = {
    "tokenizer_config.json": "4ec77d44f62efeb38d7e044a1db318f6a939438425312dfa333b8382dbad98df",
    "tokenizer.json": "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c",
}
PINS = {
    "HuggingFaceTB/SmolLM3-3B": Pin(
        revisions=[
            "fcdab600285a1a9288ed2b08a38e2499bb9cca79",
            "a07cc9a04f16550a088caea529712d1d335b0ac1",
        ],
        files={
            "config.json": "c72b1031274ff4626e434d0019e88e95a767460135db9ee492eb80652b786af1",
            "chat_template.jinja": "a67c8ce5792ac7cabbdd2c00d55bcea8e5f634408502ac27473e5a02366cab39",
            "tokenizer.json": "7b6a500b662a34eb3f0374db856ba4ad7de4c81040571d78dc0d357238930005",
            "model-00001-of-00002.safetensors": "e5eed4113a925264c33e3cdf76cd9f547c06a207ef2270914a7274a2bf685ffd",
            "model-00002-of-00002.safetensors": "6c3ad90646457295723e4da5ee8afac47006e20407b122df5174693dd8d68a43",
        },
        # The chat template differs between the two revisions.
        other_hashes=("3e0e275a527f249670056e0078e474eadbdd007c134b4fdfae5a7b3089702814",),
    ),
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": Pin(
        revisions=["31b70e2e869a7173562077fd711b654946d38674"],
        files={
            "config.json": "994f50b16abb4ae00880baefe03c10260b5bd608d2bf586f7056ca05a534feea",
            **_SMOLLM2_TOKENIZER,
            "model.safetensors": "f55217be716b6a997b97b9d8d7eb6fad02e00858f5010ec24f64603c3a98a0e8",
        },
    ),
    "HuggingFaceTB/SmolLM2-360M-Instruct": Pin(
        revisions=["a10cc1512eabd3dde888204e902eca88bddb4951"],
        files={
            "config.json": "224f72354f10d617a359cc82ad15a3c96e866b9b2ffadb81997eeea9e88e22ee",
            **_SMOLLM2_TOKENIZER,
            "model.safetensors": "e6bffe7435d7ddc10fd3b9a9efd429dafbacb1cb17015fb5562664e7532bf86e",
        },
    ),
    "HuggingFaceTB/SmolLM2-135M-Instruct": Pin(
        revisions=["12fd25f77366fa6b3b4b768ec3050bf629380bac"],
        files={
            "config.json": "8eb740e8bbe4cff95ea7b4588d17a2432deb16e8075bc5828ff7ba9be94d982a",
            **_SMOLLM2_TOKENIZER,
            "model.safetensors": "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c",
        },
    ),
}
