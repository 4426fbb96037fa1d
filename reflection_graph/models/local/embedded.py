"""`local`: a model on the embedded server."""

from pathlib import Path
from typing import Any

from reflection_graph.errors import SetupError
from reflection_graph.models.base import Request
from reflection_graph.models.compatible import CompatibleModel
from reflection_graph.models.local.download import DEFAULT_REPO, fetch
from reflection_graph.models.local.server import Server, serve

MAX_OUTPUT_TOKENS = 2048  # a small model that starts to repeat itself may never stop


class EmbeddedModel(CompatibleModel):
    free = embedded = True
    patience = 3600.0

    def __init__(self, name: str, server: Server) -> None:
        super().__init__(name, server.url, server.key)
        self.limit.most = MAX_OUTPUT_TOKENS

    def body(self, request: Request, gaps: frozenset[str]) -> dict[str, Any]:
        return {"max_tokens": MAX_OUTPUT_TOKENS} | super().body(request, gaps | {"vllm_grammar"})


def embedded(spec: str) -> EmbeddedModel:
    source = spec.partition(":")[2] or DEFAULT_REPO
    file = Path(source).expanduser().resolve() if source.endswith(".gguf") else fetch(source)
    if not file.is_file():
        raise SetupError(f"There is no model file {source}. Check the path.")
    return EmbeddedModel(spec, serve(file))
