"""Loading a model from a LangChain object, or from its name.

A name is `local`, `local:REPO`, `local:FILE.gguf`, `NAME` or `PROVIDER:NAME`.
"""

import os
import threading
from typing import Any, NamedTuple

from langchain_core.runnables import Runnable

from reflection_graph.concurrency import in_thread
from reflection_graph.documents.io import extras
from reflection_graph.errors import SetupError
from reflection_graph.models.anthropic import AnthropicModel
from reflection_graph.models.base import Model
from reflection_graph.models.configured import ConfiguredChat
from reflection_graph.models.names import default_spec, is_local
from reflection_graph.models.native import NativeModel
from reflection_graph.models.ollama import OllamaModel
from reflection_graph.models.prices import CacheAwareCost, Price, find_cost_function
from reflection_graph.models.runnable import RunnableModel

ModelSpec = str | Runnable[Any, Any] | Model
# An agent may bring a new model object with each call, so the cache needs a bound.
MAX_CACHED_MODELS = 64
# These choose the model that a name stands for, its server or its key.
_ENVIRONMENT_VARIABLES = (
    "REFLECTION_GRAPH_MODEL",
    "OPENAI_BASE_URL",
    "OPENAI_API_BASE",
    "OPENAI_API_KEY",
    "ANTHROPIC_BASE_URL",
    "ANTHROPIC_API_URL",
    "ANTHROPIC_API_KEY",
    "AZURE_OPENAI_ENDPOINT",
    "AZURE_OPENAI_API_KEY",
    "OLLAMA_HOST",
)
# The keys are the names of LangChain's classes, because their packages may not be installed.
_NATIVE_MODELS = {"ChatAnthropic": AnthropicModel, "ChatOllama": OllamaModel}
# These begin a name that has a colon but is OpenAI's. "ft:" begins that of a fine-tuned model.
_OPENAI_PREFIXES = ("openai:", "ft:")


class LoadedModel(NamedTuple):
    """A model, with the function that prices its tokens, or None if the price is unknown."""

    model: Model
    cost: CacheAwareCost | None


class Clients:
    """A cache of the models of one graph.

    A model is loaded again if an environment variable that chooses it has changed, or if its
    server has ended.
    """

    def __init__(self) -> None:
        self._cache: dict[object, LoadedModel] = {}
        self._lock = threading.Lock()

    async def load(self, spec: ModelSpec | None, price: Price | None) -> LoadedModel:
        """Return the model of `spec`, or the default for None. `price` overrides the list price."""
        identity = spec if isinstance(spec, str) else id(spec)
        environment = tuple(os.environ.get(name) for name in _ENVIRONMENT_VARIABLES)
        cache_key = (identity, price, environment)
        if loaded := self._find(cache_key):
            return loaded
        return await in_thread(self._load_once, cache_key, spec, price)

    def _find(self, cache_key: object) -> LoadedModel | None:
        loaded = self._cache.get(cache_key)
        return None if loaded is None or loaded.model.has_ended else loaded

    def _load_once(
        self, cache_key: object, spec: ModelSpec | None, price: Price | None
    ) -> LoadedModel:
        """Load the model into the cache, unless another thread has done so in the meantime."""
        with self._lock:
            if not self._find(cache_key):
                if len(self._cache) >= MAX_CACHED_MODELS:
                    oldest_key = next(iter(self._cache))
                    del self._cache[oldest_key]
                model = _load_default_model() if spec is None else load_model(spec)
                cost = find_cost_function(model.name, model.free, price, model.server_url)
                self._cache[cache_key] = LoadedModel(model, cost)
            return self._cache[cache_key]


def require_model(spec: object) -> None:
    """Raise SetupError unless `spec` can stand for a model. None stands for the default."""
    if spec == "" or not isinstance(spec, str | Runnable | Model | None):
        raise SetupError(f"{spec!r} is not a model's name, a chat model or a Runnable.")


def load_model(spec: ModelSpec) -> Model:
    """Turn a name or a LangChain object into a Model.

    This may take minutes, because an embedded model is downloaded and started here.
    """
    if isinstance(spec, Model):
        return spec
    if isinstance(spec, Runnable):
        return _wrap_runnable(spec)
    if is_local(spec):
        from reflection_graph.models.local.embedded import load_embedded_model

        return load_embedded_model(spec)
    if _names_other_provider(spec):
        return _load_from_other_provider(spec)
    return _load_openai_compatible(spec)


def find_cost_by_name(spec: str, price: Price | None) -> CacheAwareCost | None:
    """Return the cost function that the model of this name will have, without loading it."""
    server_url = "" if _names_other_provider(spec) else _read_base_url()
    return find_cost_function(spec, is_local(spec), price, server_url)


def _names_other_provider(spec: str) -> bool:
    return ":" in spec and not spec.startswith(_OPENAI_PREFIXES)


def _read_base_url() -> str:
    """Return the URL of the server that the environment names in OpenAI's place, if any."""
    return os.environ.get("OPENAI_BASE_URL") or os.environ.get("OPENAI_API_BASE", "")


def _load_default_model() -> Model:
    """Load the default model, unless that would start a download that nobody asked for."""
    from reflection_graph.models.local.download import DEFAULT_REPO, cached_model_path

    spec = default_spec()
    fell_back_to_local = spec == "local" and not os.environ.get("REFLECTION_GRAPH_MODEL")
    if (
        fell_back_to_local
        and extras.is_installed("The embedded model")
        and not cached_model_path(DEFAULT_REPO).exists()
    ):
        raise SetupError(
            "No model is set up. Set OPENAI_API_KEY, or name the embedded model with "
            "model='local' or REFLECTION_GRAPH_MODEL=local, which downloads 6.2 GB once."
        )
    return load_model(spec)


def _load_openai_compatible(spec: str) -> Model:
    """Load a model of OpenAI, or of the server that the environment names in its place."""
    from reflection_graph.models.compatible import CompatibleModel

    base_url = _read_base_url() or None
    api_key = os.environ.get("OPENAI_API_KEY", "").strip()
    if not api_key and not base_url:
        raise SetupError(
            f"The model {spec} needs OPENAI_API_KEY, or OPENAI_BASE_URL for another server. "
            "The model `local` needs neither."
        )
    if not api_key.isascii() or not api_key.isprintable():
        raise SetupError("OPENAI_API_KEY holds characters that no key has. Copy it again.")
    return CompatibleModel(spec, base_url, api_key or "no-key-needed")


def _load_from_other_provider(spec: str) -> Model:
    """Load `PROVIDER:NAME` through LangChain's package for that provider."""
    hint = f"If {spec} is a name on an OpenAI-compatible server, write openai:{spec}."
    extras.require("This model", hint)
    from langchain.chat_models import init_chat_model

    provider, _, name = spec.partition(":")
    try:
        chat_model = init_chat_model(name, model_provider=provider, max_retries=0)
        return _wrap_runnable(chat_model, name=spec)
    except (ImportError, ValueError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise SetupError(f"Cannot set up the model {spec}: {reason} {hint}") from None


def _wrap_runnable(runnable: Runnable[Any, Any], name: str | None = None) -> Model:
    """Wrap a LangChain object in the Model class that knows the most about it."""
    chat = ConfiguredChat.from_runnable(runnable)
    if chat is None:
        return RunnableModel(runnable)
    if "BaseChatOpenAI" in chat.class_names:
        from reflection_graph.models.compatible import ConfiguredOpenAIModel

        return ConfiguredOpenAIModel(chat, name)
    for class_name in chat.class_names:
        if class_name in _NATIVE_MODELS:
            return _NATIVE_MODELS[class_name](chat, name)
    return NativeModel(chat, name)
