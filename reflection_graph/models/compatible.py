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
from reflection_graph.models.base import Model, Reply, Request, TryAgain, least
from reflection_graph.models.chat import call, config_for, to_messages, to_reply
from reflection_graph.models.faults import classify, status_of
from reflection_graph.models.grammar import grammar

# What a server may refuse, and the words by which its 400 or 422 says so.
_GAPS = {
    "temperature": "temperature",
    "limit_name": "max_tokens|max_completion_tokens",
    "stream_usage": "stream_options",
    "system": "alternate|system (?:role|message|prompt)|role.{0,20}system",
    "vllm_grammar": "structured_outputs",
    "grammar": "grammar",
    "schema": "response_format|json_schema|tools|grammar|structured",
}


class CompatibleModel(Model):
    """Talks through `ChatOpenAI`, and remembers what the server does not support."""

    def __init__(self, name: str, base_url: str | None, key: str) -> None:
        self.name, self.base_url, self.key = name, base_url, key
        self.gaps: frozenset[str] = frozenset()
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

    async def send(self, request: Request, gaps: frozenset[str], body: dict[str, Any]) -> Any:
        loop = asyncio.get_running_loop()
        client = self._clients.get(loop) or await in_thread(self._build, loop)
        if "stream_usage" in gaps:
            client = client.model_copy(update={"stream_usage": False})
        return await client.ainvoke(_messages(request, gaps), config_for(request), extra_body=body)

    def body(self, request: Request, gaps: frozenset[str]) -> dict[str, Any]:
        # Sent raw: given `response_format`, the SDK raises on a cut-off reply and loses its usage.
        body: dict[str, Any] = {}
        if request.temperature is not None and "temperature" not in gaps:
            body["temperature"] = request.temperature
        if request.max_tokens:
            # Other servers know the older name, and some ignore the newer one in silence.
            official = regex.search(r"openai\.(azure\.)?com", self.base_url or "openai.com")
            newer = bool(official) != ("limit_name" in gaps)
            body["max_completion_tokens" if newer else "max_tokens"] = request.max_tokens
        if request.schema and "schema" not in gaps:
            schema = {"name": "reply", "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if request.small and "grammar" not in gaps and (rules := grammar(request)):
            body["grammar"] = rules  # llama.cpp's name. Most servers pass over one that they lack
            if "vllm_grammar" not in gaps:
                body["structured_outputs"] = {"grammar": rules}
        return body

    async def ask(self, request: Request) -> Reply:
        gaps = self.gaps
        body = self.body(request, gaps)
        try:
            answer = await self.send(request, gaps, body)
        except Exception as error:
            fault = classify(error, self.name, self.key)
            if isinstance(fault, ModelError) and fault.cause == "rejected":
                if status_of(error) is None:  # a 200 whose body is no completion
                    raise TryAgain(str(fault)) from None
                if status_of(error) in (400, 422) and (gap := _gap(str(error), body, gaps)):
                    self.gaps |= {gap}
                    raise TryAgain(str(fault), wait=0) from None
            raise fault from None
        if not {"finish_reason", "status"} & answer.response_metadata.keys():
            raise TryAgain("the stream ended before the reply did")
        return to_reply(answer, request)


class GivenModel(CompatibleModel):
    """The user's own `ChatOpenAI`, as configured, except that retries happen in one place."""

    def __init__(self, given: BaseChatOpenAI) -> None:
        key = given.openai_api_key
        secret: Callable[[], str] = getattr(key, "get_secret_value", str)
        super().__init__(given.model_name, str(given.root_async_client.base_url), secret())
        update: dict[str, Any] = {"max_tokens": None}
        for root, part in (("root_client", "client"), ("root_async_client", "async_client")):
            if client := getattr(given, root):
                update[root] = client.with_options(max_retries=0)
                update[part] = update[root].chat.completions
        self.limit, self.given = given.max_tokens, given.model_copy(update=update)

    def body(self, request: Request, gaps: frozenset[str]) -> dict[str, Any]:
        most, own = least(request.max_tokens, self.limit), self.given.temperature
        heat = request.temperature if own is None else own
        asked = request._replace(temperature=heat, max_tokens=most)
        if self.given.use_responses_api:
            return {"max_output_tokens": most} if most else {}
        return super().body(asked, gaps)

    async def send(self, request: Request, gaps: frozenset[str], body: dict[str, Any]) -> Any:
        update: dict[str, Any] = {"extra_body": {**(self.given.extra_body or {}), **body}}
        update |= {"temperature": None} if "temperature" in gaps else {}
        update |= {"stream_usage": False} if "stream_usage" in gaps else {}
        client = self.given.model_copy(update=update)
        return await call(client, _messages(request, gaps), config_for(request))


def _messages(request: Request, gaps: frozenset[str]) -> Any:
    messages = request.messages
    if "system" in gaps and messages[0][0] == "system":
        messages = [("user", f"{messages[0][1]}\n\n{messages[1][1]}"), *messages[2:]]
    return to_messages(messages)


def _gap(message: str, body: dict[str, Any], known: frozenset[str]) -> str | None:
    sent = {
        "temperature": "temperature" in body,
        "limit_name": bool({"max_tokens", "max_completion_tokens"} & body.keys())
        and not regex.search("too large|less than|at most", message),
        "schema": "response_format" in body,
        "grammar": "grammar" in body,
        "vllm_grammar": "structured_outputs" in body,
    }
    for gap, words in _GAPS.items():
        if gap not in known and sent.get(gap, True) and regex.search(words, message, regex.I):
            return gap
    return next((gap for gap in ("schema", "grammar") if sent[gap]), None)
