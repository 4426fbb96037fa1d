"""A LangChain chat model that does not speak OpenAI's protocol."""

from collections.abc import Mapping
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage

from reflection_graph.errors import ModelError
from reflection_graph.models.adapting import AdaptingModel, Body
from reflection_graph.models.base import Request, TryAgain
from reflection_graph.models.chat import build_call_config, invoke_runnable, to_langchain_messages
from reflection_graph.models.configured import ConfiguredChat
from reflection_graph.models.refusals import Feature, Features

_LIMIT_FIELDS = ("max_tokens", "max_output_tokens", "num_predict", "max_new_tokens")
_FEATURE_BY_FIELD = {
    "temperature": Feature.TEMPERATURE,
    "schema": Feature.SCHEMA,
    "reasoning": Feature.EFFORT,
    "reasoning_effort": Feature.EFFORT,
    "thinking": Feature.EFFORT,
    "cache_points": Feature.CACHE_CONTROL,
}


class NativeModel(AdaptingModel):
    """Sets a request's parameters as fields on a copy of the chat model, and calls the copy.

    Attributes:
        schema_argument: The argument of `invoke` that takes a JSON schema, if there is one.
    """

    reports_finish_reason = False
    schema_argument = ""

    def __init__(self, chat: ConfiguredChat, name: str | None = None) -> None:
        super().__init__(name or chat.name, chat.find_output_limit(_LIMIT_FIELDS))
        self.chat = chat
        self._limit_fields = [field for field in _LIMIT_FIELDS if field in vars(chat.model)]
        if not _can_set_temperature(chat.model):
            self.refusals.add(Feature.TEMPERATURE)

    async def read_profile(self) -> Mapping[str, Any]:
        return self.chat.model.profile or {}

    def build_body(self, request: Request, unsupported: Features) -> Body:
        body: Body = {}
        if request.max_tokens != self.output_limit.user_limit:
            for field in self._limit_fields:
                body[field] = request.max_tokens
        if Feature.TEMPERATURE not in unsupported:
            temperature = self.chat.choose_temperature(request)
            if temperature is not None:
                body["temperature"] = temperature
        if request.schema and self._can_send_schema(unsupported):
            body["schema"] = request.schema
        return body

    def build_messages(self, request: Request, body: Body) -> list[BaseMessage]:
        return to_langchain_messages(request.messages)

    async def send(self, request: Request, unsupported: Features, body: Body) -> Any:
        # The cache points go into the messages, and the schema is an argument of the call. The
        # rest of the body are fields of the model.
        fields = dict(body)
        fields.pop("cache_points", None)
        arguments = {}
        if "schema" in fields:
            arguments[self.schema_argument] = fields.pop("schema")
        client = self.chat.with_overrides(fields)
        messages = self.build_messages(request, body)
        return await invoke_runnable(client, messages, build_call_config(request), **arguments)

    def droppable_features(self, body: Body, unsupported: Features) -> set[Feature]:
        in_body = {feature for name, feature in _FEATURE_BY_FIELD.items() if name in body}
        return in_body - unsupported

    def classify_error(self, error: Exception) -> ModelError | TryAgain:
        fault = super().classify_error(error)
        # A client that retries has done so already, unless its stream had begun.
        stream_broke_off = type(error).__name__ == "IncompleteStreamError"
        client_has_retried = bool(self.chat.get_option("max_retries")) and not stream_broke_off
        if isinstance(fault, TryAgain) and client_has_retried:
            return ModelError(f"{self.name} failed: {fault}", "unavailable")
        return fault

    def _can_send_schema(self, unsupported: Features) -> bool:
        """Return whether the client takes a schema, and the user has set no format of their own."""
        if not self.schema_argument or Feature.SCHEMA in unsupported:
            return False
        return not self.chat.get_option(self.schema_argument)


def _can_set_temperature(model: BaseChatModel) -> bool:
    """Return whether the model takes a temperature, and can safely be copied to set one.

    Only the classes of LangChain's provider packages are copied for this. A user's own class
    may keep state that a copy would lose.
    """
    packages = {base.__module__.partition(".")[0] for base in type(model).__mro__}
    packages.discard("langchain_core")
    is_provider_class = any(package.startswith("langchain_") for package in packages)
    return is_provider_class and "temperature" in vars(model)
