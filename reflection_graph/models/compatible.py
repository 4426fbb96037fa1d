"""OpenAI and servers that speak its protocol, each with its own gaps."""

import asyncio
import threading
from collections.abc import Callable
from typing import Any

import openai
import regex
from langchain_openai import ChatOpenAI
from langchain_openai.chat_models.base import BaseChatOpenAI

from reflection_graph.concurrency import in_thread
from reflection_graph.errors import ModelError
from reflection_graph.models.adapting import AdaptingModel, Body, Gaps
from reflection_graph.models.base import TOP_TOKENS, Request, TryAgain
from reflection_graph.models.chat import call, config_for, to_messages
from reflection_graph.models.faults import status_of
from reflection_graph.models.given import Given

# Others that only the Responses API serves are known by their refusal.
_RESPONSES_ONLY = regex.compile(r"(?:openai:)?(?:gpt-[\d.]+|o\d)-(?:pro|codex)")
_LIMIT_NAMES = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_GAP_OF = {
    "temperature": "temperature",
    "max_tokens": "limit_name",
    "max_completion_tokens": "limit_name",
    "response_format": "schema",
    "text": "schema",
    "grammar": "grammar",
    "structured_outputs": "vllm_grammar",
}


class CompatibleModel(AdaptingModel):
    """Talks through `ChatOpenAI`, to Chat Completions or to the Responses API."""

    gives_odds = True

    def __init__(self, name: str, base_url: str | None, key: str) -> None:
        super().__init__(name)
        self.base_url, self.key = base_url, key
        self.official = bool(regex.search(r"openai\.(azure\.)?com", base_url or "openai.com"))
        self.prefers_responses = bool(_RESPONSES_ONLY.match(name))
        self._clients: dict[asyncio.AbstractEventLoop, BaseChatOpenAI] = {}
        self._building = threading.Lock()

    def _build(self, loop: asyncio.AbstractEventLoop) -> BaseChatOpenAI:
        # Connections belong to one event loop, so each loop has one pool for all its tasks.
        with self._building:
            if loop not in self._clients:
                self._clients = {k: v for k, v in self._clients.items() if not k.is_closed()}
                self._clients[loop] = ChatOpenAI(
                    model=self.name.removeprefix("openai:"),
                    base_url=self.base_url,
                    api_key=self.key,  # type: ignore[arg-type]
                    max_retries=0,
                    use_responses_api=False,
                    stream_usage=True,
                    stream_chunk_timeout=None,
                    timeout=openai.Timeout(self.patience, connect=10),
                    http_async_client=openai.DefaultAsyncHttpxClient(
                        trust_env="//127.0.0.1:" not in (self.base_url or "")
                    ),
                )
            return self._clients[loop]

    def uses_responses(self, gaps: Gaps) -> bool:
        return "responses_api" not in gaps and (self.prefers_responses or "chat_api" in gaps)

    def switches(self, gaps: Gaps) -> dict[str, Any]:
        """The client's fields that change for this server."""
        fields = {"stream_usage": False} if "stream_usage" in gaps else {}
        return fields | ({"use_responses_api": True} if self.uses_responses(gaps) else {})

    async def send(self, request: Request, gaps: Gaps, body: Body) -> Any:
        loop = asyncio.get_running_loop()
        client = self._clients.get(loop) or await in_thread(self._build, loop)
        if switches := self.switches(gaps):
            client = client.model_copy(update=switches)
        return await client.ainvoke(_messages(request, gaps), config_for(request), extra_body=body)

    def body(self, request: Request, gaps: Gaps) -> Body:
        # Sent raw: given `response_format`, the SDK raises on a cut-off reply and loses its usage.
        body: Body = {}
        responses = self.uses_responses(gaps)
        if request.temperature is not None and "temperature" not in gaps:
            body["temperature"] = request.temperature
        if request.max_tokens and responses:
            body["max_output_tokens"] = request.max_tokens
        elif request.max_tokens:
            # Other servers know the older name, and some ignore the newer one in silence.
            newer = self.official != ("limit_name" in gaps)
            body["max_completion_tokens" if newer else "max_tokens"] = request.max_tokens
        if request.schema and "schema" not in gaps:
            schema = {"name": "reply", "strict": True, "schema": request.schema}
            if responses:
                body["text"] = {"format": {"type": "json_schema", **schema}}
            else:
                body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if request.odds:
            body |= {"logprobs": True, "top_logprobs": TOP_TOKENS}
        if "grammar" not in gaps and (rules := request.grammar):
            body["grammar"] = rules  # llama.cpp's name. Most servers pass over one that they lack
            if "vllm_grammar" not in gaps:
                body["structured_outputs"] = {"grammar": rules}
        return body

    def optional(self, body: Body, gaps: Gaps) -> set[str]:
        api = "responses_api" if self.uses_responses(gaps) else "chat_api"
        sent = {gap for name, gap in _GAP_OF.items() if name in body}
        return {api, "stream_usage", "system", *sent} - gaps

    def fault(self, error: Exception) -> ModelError | TryAgain:
        fault = super().fault(error)
        if isinstance(fault, ModelError) and fault.cause == "rejected" and not status_of(error):
            return TryAgain(str(fault))  # a 200 whose body is no completion
        return fault


class GivenModel(CompatibleModel):
    """The user's own `ChatOpenAI`, as configured, except that retries happen in one place."""

    def __init__(self, given: Given, name: str | None = None) -> None:
        chat = given.chat
        assert isinstance(chat, BaseChatOpenAI)
        secret: Callable[[], str] = getattr(chat.openai_api_key, "get_secret_value", str)
        super().__init__(name or given.name, str(chat.root_async_client.base_url), secret())
        if name or given.binding:
            self.base_url = ""  # as the keys of stored reply caches have it
        self.prefers_responses = chat._use_responses_api(chat.model_kwargs | given.options)
        self.limit.own = given.limit(_LIMIT_NAMES)
        self.given = given
        self.fields: dict[str, Any] = dict.fromkeys([*_LIMIT_NAMES, "temperature"])  # in the body
        for root, part in (("root_client", "client"), ("root_async_client", "async_client")):
            if client := getattr(chat, root):
                self.fields[root] = client.with_options(max_retries=0)
                self.fields[part] = self.fields[root].chat.completions

    def body(self, request: Request, gaps: Gaps) -> Body:
        own = self.given.own
        schema = None if own("response_format") else request.schema
        asked = request._replace(temperature=self.given.temperature(request), schema=schema)
        body = super().body(asked, gaps)
        if "text" in body:
            body["text"] |= {"verbosity": own("verbosity")} if own("verbosity") else {}
            body["text"] |= own("text") or {}
        return body

    def optional(self, body: Body, gaps: Gaps) -> set[str]:
        chosen = self.prefers_responses or self.given.own("use_responses_api") is not None
        return super().optional(body, gaps) - ({"chat_api", "responses_api"} if chosen else set())

    async def send(self, request: Request, gaps: Gaps, body: Body) -> Any:
        extra = {"extra_body": {**(self.given.own("extra_body") or {}), **body}}
        client = self.given.with_overrides(self.fields | self.switches(gaps) | extra)
        return await call(client, _messages(request, gaps), config_for(request))


def _messages(request: Request, gaps: Gaps) -> Any:
    messages = request.messages
    if "system" in gaps and messages[0][0] == "system":
        messages = [("user", f"{messages[0][1]}\n\n{messages[1][1]}"), *messages[2:]]
    return to_messages(messages)
