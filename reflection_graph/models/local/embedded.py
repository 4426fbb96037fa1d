"""The model named `local`, which runs on the embedded server."""

from reflection_graph.documents.io import extras
from reflection_graph.documents.io.activity import doing
from reflection_graph.errors import ModelError, SetupError
from reflection_graph.models.adapting import Body
from reflection_graph.models.base import Reply, Request, TryAgain
from reflection_graph.models.compatible import CompatibleModel
from reflection_graph.models.local.download import fetch_model, find_model_file, name_source
from reflection_graph.models.local.process import Server
from reflection_graph.models.local.server import get_or_start_process
from reflection_graph.models.refusals import Feature, Features

# Every request has a limit, because a small model that starts to repeat itself may never stop.
MAX_OUTPUT_TOKENS = 2048


class EmbeddedModel(CompatibleModel):
    """Calls the llama.cpp server that this program has started."""

    free = True
    embedded = True
    timeout_seconds = 3600.0
    # The server may close one just as it is used again, and the retry would count as a call.
    reuses_connections = False

    def __init__(self, name: str, server: Server) -> None:
        super().__init__(name, server.url, server.key)
        self.output_limit.server_limit = MAX_OUTPUT_TOKENS
        self._process = server.process

    @property
    def has_ended(self) -> bool:
        return self._process is not None and self._process.has_ended()

    def classify_error(self, error: Exception) -> ModelError | TryAgain:
        if self._process and self.has_ended:
            return ModelError(self._process.explain_end(), "not_found")
        return super().classify_error(error)

    def must_skip_thinking(self, request: Request, unsupported: Features) -> bool:
        # The server is started with thinking switched off.
        return False

    async def ask(self, request: Request) -> Reply:
        if request.reasoning_effort not in (None, "none"):
            self.warn_once("does not reason, so reasoning_effort has no effect on it.")
        return await super().ask(request._replace(reasoning_effort=None))

    def build_body(self, request: Request, unsupported: Features) -> Body:
        defaults = {"max_tokens": MAX_OUTPUT_TOKENS}
        return defaults | super().build_body(request, unsupported | {Feature.VLLM_GRAMMAR})


def load_embedded_model(spec: str) -> EmbeddedModel:
    """Load `local`, `local:REPO` or `local:FILE.gguf`, downloading and starting it if need be."""
    extras.require("The embedded model", "For a hosted model, set OPENAI_API_KEY, or name one.")
    source = name_source(spec)
    file = find_model_file(source) if source.endswith(".gguf") else fetch_model(source)
    if not file.is_file():
        raise SetupError(f"There is no model file {source}. Check the path.")
    with doing("loading the model"):
        return EmbeddedModel(spec, get_or_start_process(file).wait())
