"""One spelling for models: `local`, `local:REPO`, `local:FILE.gguf`, `NAME`, `PROVIDER:NAME`."""

import os
import threading
from typing import Any

from langchain_core.runnables import Runnable

from reflection_graph.concurrency import in_thread
from reflection_graph.errors import SetupError
from reflection_graph.models.anthropic import AnthropicModel
from reflection_graph.models.base import Model
from reflection_graph.models.given import Given
from reflection_graph.models.native import NativeModel
from reflection_graph.models.ollama import OllamaModel
from reflection_graph.models.prices import Tariff, named_cost
from reflection_graph.models.runnable import RunnableModel

ModelSpec = str | Runnable[Any, Any] | Model
HOSTED_DEFAULT = "gpt-5.4-mini"
MOST_MODELS = 64
_VARIABLES = ("REFLECTION_GRAPH_MODEL", "OPENAI_BASE_URL", "OPENAI_API_KEY")
# By the name of the LangChain class, whose package may not be installed.
_NATIVE = {"ChatAnthropic": AnthropicModel, "ChatOllama": OllamaModel}
Price = tuple[float, float] | None


class Clients:
    """The models of one graph, with their prices. One is loaded anew if a variable changes."""

    def __init__(self) -> None:
        self._loaded: dict[object, tuple[Model, Tariff | None]] = {}
        self._loading = threading.Lock()

    async def load(self, spec: ModelSpec | None, price: Price) -> tuple[Model, Tariff | None]:
        key = (spec if isinstance(spec, str) else id(spec), price, *map(os.environ.get, _VARIABLES))
        return self._loaded.get(key) or await in_thread(self._load, key, spec, price)

    def _load(
        self, key: object, spec: ModelSpec | None, price: Price
    ) -> tuple[Model, Tariff | None]:
        with self._loading:
            if key not in self._loaded:
                if len(self._loaded) >= MOST_MODELS:  # an agent may bring a new object each time
                    del self._loaded[next(iter(self._loaded))]
                model = load_default() if spec is None else load_model(spec)
                self._loaded[key] = model, named_cost(model.name, model.free, price)
            return self._loaded[key]


def require_model(spec: object) -> None:
    if spec == "" or not isinstance(spec, str | Runnable | Model | None):
        raise SetupError(f"{spec!r} is not a model's name, a chat model or a Runnable.")


def default_spec() -> str:
    hosted = HOSTED_DEFAULT if os.environ.get("OPENAI_API_KEY") else "local"
    return os.environ.get("REFLECTION_GRAPH_MODEL") or hosted


def is_local(spec: str) -> bool:
    return spec.partition(":")[0] == "local"


def load_default() -> Model:
    """The default model, unless that would start a download that nobody asked for."""
    from reflection_graph.models.local.download import DEFAULT_REPO, cached_file

    spec = default_spec()
    asked = os.environ.get("REFLECTION_GRAPH_MODEL")
    if spec == "local" and not asked and not cached_file(DEFAULT_REPO).exists():
        raise SetupError(
            "No model is set up. Set OPENAI_API_KEY, or name the embedded model with "
            "model='local' or REFLECTION_GRAPH_MODEL=local, which downloads 6.2 GB once."
        )
    return load_model(spec)


def load_model(spec: ModelSpec) -> Model:
    """This may take minutes: the embedded model is fetched and started here."""
    if isinstance(spec, Model):
        return spec
    if isinstance(spec, Runnable):
        return _from_object(spec)
    from reflection_graph.models import compatible
    from reflection_graph.models.local import embedded

    if is_local(spec):
        return embedded.embedded(spec)
    base_url = os.environ.get("OPENAI_BASE_URL") or os.environ.get("OPENAI_API_BASE") or None
    if ":" in spec and not spec.startswith(("openai:", "ft:")):
        return _other_provider(spec)
    key = os.environ.get("OPENAI_API_KEY", "").strip()
    if not key and not base_url:
        raise SetupError(
            f"The model {spec} needs OPENAI_API_KEY, or OPENAI_BASE_URL for another server. "
            "The model `local` needs neither."
        )
    if not key.isascii() or not key.isprintable():
        raise SetupError("OPENAI_API_KEY holds characters that no key has. Copy it again.")
    return compatible.CompatibleModel(spec, base_url, key or "no-key-needed")


def _from_object(runnable: Runnable[Any, Any], name: str | None = None) -> Model:
    given = Given.of(runnable)
    if given is None:
        return RunnableModel(runnable)
    if "BaseChatOpenAI" in given.classes:
        from reflection_graph.models.compatible import GivenModel

        return GivenModel(given, name)
    kind = next((_NATIVE[kind] for kind in given.classes if kind in _NATIVE), NativeModel)
    return kind(given, name)


def _other_provider(spec: str) -> Model:
    hint = f"If {spec} is a name on an OpenAI-compatible server, write openai:{spec}."
    try:
        from langchain.chat_models import init_chat_model
    except ImportError:
        raise SetupError(
            f"The model {spec} needs the `providers` extra: pip install '.[providers]'. {hint}"
        ) from None
    provider, _, name = spec.partition(":")
    try:
        return _from_object(init_chat_model(name, model_provider=provider, max_retries=0), spec)
    except (ImportError, ValueError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise SetupError(f"Cannot set up the model {spec}: {reason} {hint}") from None
