"""What a model's name stands for. This needs no heavy import, so a command can ask early."""

import os

DEFAULT_HOSTED_MODEL = "gpt-5.4-mini"
DEFAULT_ENCODER = "cross-encoder/nli-deberta-v3-base"


def default_spec() -> str:
    """Return the name of the model to use when the caller names none."""
    if spec := os.environ.get("REFLECTION_GRAPH_MODEL"):
        return spec
    if os.environ.get("OPENAI_API_KEY"):
        return DEFAULT_HOSTED_MODEL
    return "local"


def is_local(spec: str) -> bool:
    """Return whether `spec` names a model for the embedded server."""
    return spec == "local" or spec.startswith("local:")
