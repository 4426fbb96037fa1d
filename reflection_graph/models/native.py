"""A LangChain chat model that does not speak OpenAI's protocol."""

from typing import Any

from reflection_graph.errors import ModelError
from reflection_graph.models.adapting import AdaptingModel, Body, Gaps
from reflection_graph.models.base import Request, TryAgain
from reflection_graph.models.chat import call, config_for, to_messages
from reflection_graph.models.given import Given

_LIMIT_FIELDS = ("max_tokens", "max_output_tokens", "num_predict", "max_new_tokens")


class NativeModel(AdaptingModel):
    gives_end = False
    schema_option = ""  # the call's argument for a JSON schema, if the client has one

    def __init__(self, given: Given, name: str | None = None) -> None:
        super().__init__(name or given.name, given.limit(_LIMIT_FIELDS))
        self.given, fields = given, vars(given.chat)
        self.limit_fields = [field for field in _LIMIT_FIELDS if field in fields]
        # A temperature is set on a copy, and a user's own class may keep state that a copy loses.
        packages = {kind.__module__.partition(".")[0] for kind in type(given.chat).__mro__}
        published = any(name.startswith("langchain_") for name in packages - {"langchain_core"})
        takes_heat = (given.chat.profile or {}).get("temperature", True)
        if not (published and takes_heat and "temperature" in fields):
            self.gaps |= {"temperature"}

    def body(self, request: Request, gaps: Gaps) -> Body:
        body: Body = {}
        if request.max_tokens != self.limit.own:
            body |= dict.fromkeys(self.limit_fields, request.max_tokens)
        if "temperature" not in gaps and (heat := self.given.temperature(request)) is not None:
            body["temperature"] = heat
        option = self.schema_option
        if request.schema and option and "schema" not in gaps and not self.given.own(option):
            body["schema"] = request.schema
        return body

    def optional(self, body: Body, gaps: Gaps) -> set[str]:
        return body.keys() & {"temperature", "schema"}

    async def send(self, request: Request, gaps: Gaps, body: Body) -> Any:
        fields = {name: value for name, value in body.items() if name != "schema"}
        options = {self.schema_option: body["schema"]} if "schema" in body else {}
        client, messages = self.given.with_overrides(fields), to_messages(request.messages)
        return await call(client, messages, config_for(request), **options)

    def fault(self, error: Exception) -> ModelError | TryAgain:
        fault = super().fault(error)
        # A client that retries has done so already, but not for a stream that had begun.
        broke_off = type(error).__name__ == "IncompleteStreamError"
        if isinstance(fault, TryAgain) and self.given.own("max_retries") and not broke_off:
            return ModelError(f"{self.name} failed: {fault}", "unavailable")
        return fault
