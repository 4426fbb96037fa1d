"""OpenAI, and the servers that speak more or less of its protocol."""

import asyncio
import threading
from collections.abc import Callable, Mapping
from typing import Any

import openai
from langchain_core.messages import BaseMessage
from langchain_openai import ChatOpenAI
from langchain_openai.chat_models.base import BaseChatOpenAI

from reflection_graph.concurrency import in_thread
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.errors import ModelError
from reflection_graph.models.adapting import AdaptingModel, Body
from reflection_graph.models.base import TOP_LOGPROBS, Request, TryAgain
from reflection_graph.models.cache_control import mark_first_message
from reflection_graph.models.chat import build_call_config, invoke_runnable, to_langchain_messages
from reflection_graph.models.configured import ConfiguredChat
from reflection_graph.models.faults import find_http_status
from reflection_graph.models.reasoning import shows_reasoning
from reflection_graph.models.refusals import Feature, Features
from reflection_graph.models.schemas import Schema, is_strict, suits_openai

CONNECT_TIMEOUT_SECONDS = 10
# This matches models that only the Responses API serves, such as "gpt-5-pro" and "o3-pro".
# Any others are recognised when Chat Completions refuses them.
_RESPONSES_ONLY_MODEL = lazy_pattern(r"(?:openai:)?(?:gpt-[\d.]+|o\d)-(?:pro|codex)")
# This matches OpenAI's models that can reason, such as "o3" and "gpt-5.4-mini".
_REASONING_MODEL = lazy_pattern(r"(?:openai:)?(?:o\d|gpt-(?:[5-9]|[1-9]\d\.))")
# This matches OpenAI's own servers, such as "api.openai.com" and "shop.openai.azure.com".
_OPENAI_HOST = lazy_pattern(r"openai\.(azure\.)?com")
# From GPT-5.6 on, a cached prefix is matched only at a breakpoint.
_CACHES_AT_BREAKPOINTS = lazy_pattern(r"(?:openai:)?gpt-(?:5\.(?:[6-9]|\d\d)|[6-9]|[1-9]\d\.)")
_BREAKPOINT = {"prompt_cache_breakpoint": {"mode": "explicit"}}
_LIMIT_PARAMETERS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_FEATURE_BY_PARAMETER = {
    "temperature": Feature.TEMPERATURE,
    "max_tokens": Feature.LIMIT_NAME,
    "max_completion_tokens": Feature.LIMIT_NAME,
    "response_format": Feature.SCHEMA,
    "text": Feature.SCHEMA,
    "grammar": Feature.GRAMMAR,
    "structured_outputs": Feature.VLLM_GRAMMAR,
    "reasoning": Feature.EFFORT,
    "reasoning_effort": Feature.EFFORT,
    "chat_template_kwargs": Feature.TEMPLATE_SWITCH,
    "prompt_cache_options": Feature.CACHE_CONTROL,
}


class CompatibleModel(AdaptingModel):
    """Calls Chat Completions or the Responses API, through a `ChatOpenAI` that it builds."""

    supports_logprobs = True
    takes_effort = True
    reuses_connections = True

    def __init__(self, name: str, base_url: str | None, api_key: str) -> None:
        super().__init__(name)
        self.base_url = base_url
        self.server_url = base_url or ""
        self.api_key = api_key
        self.is_openai_server = not base_url or bool(_OPENAI_HOST.search(base_url))
        self.prefers_responses_api = bool(_RESPONSES_ONLY_MODEL.match(name))
        self._clients: dict[asyncio.AbstractEventLoop, BaseChatOpenAI] = {}
        self._clients_lock = threading.Lock()

    async def _client(self) -> BaseChatOpenAI:
        loop = asyncio.get_running_loop()
        return self._clients.get(loop) or await in_thread(self._get_or_build_client, loop)

    async def read_profile(self) -> Mapping[str, Any]:
        return (await self._client()).profile or {}

    def takes_schema(self, schema: Schema) -> bool:
        return suits_openai(schema)

    def must_skip_thinking(self, request: Request, unsupported: Features) -> bool:
        if self.is_openai_server and not _REASONING_MODEL.match(self.name):
            return False
        if Feature.GRAMMAR in unsupported:
            request = request._replace(grammar=None)
        return request.forbids_thinking

    def build_body(self, request: Request, unsupported: Features) -> Body:
        body = self._build_effort_parameters(request, unsupported)
        is_reasoning = request.reasoning_effort not in (None, "none")
        if is_reasoning and _REASONING_MODEL.match(self.name):
            # OpenAI's models refuse a temperature while they reason.
            unsupported |= {Feature.TEMPERATURE}
        if request.temperature is not None and Feature.TEMPERATURE not in unsupported:
            body["temperature"] = request.temperature
        if request.max_tokens:
            body[self._choose_limit_parameter(unsupported)] = request.max_tokens
        if request.schema and Feature.SCHEMA not in unsupported:
            schema: Body = {"name": "reply", "schema": request.schema}
            if is_strict(request.schema):
                schema["strict"] = True
            if self._uses_responses_api(unsupported):
                body["text"] = {"format": {"type": "json_schema", **schema}}
            else:
                body["response_format"] = {"type": "json_schema", "json_schema": schema}
        has_breakpoints = request.cache_points and _CACHES_AT_BREAKPOINTS.match(self.name)
        if has_breakpoints and Feature.CACHE_CONTROL not in unsupported:
            # The implicit breakpoint would pay to cache the draft, which no request has again.
            body["prompt_cache_options"] = {"mode": "explicit"}
        if request.odds:
            body["logprobs"] = True
            body["top_logprobs"] = TOP_LOGPROBS
        if request.grammar and Feature.GRAMMAR not in unsupported:
            # The grammar goes under llama.cpp's name and under vLLM's, because most servers
            # ignore a parameter that they do not know.
            body["grammar"] = request.grammar
            if Feature.VLLM_GRAMMAR not in unsupported:
                body["structured_outputs"] = {"grammar": request.grammar}
        return body

    async def send(self, request: Request, unsupported: Features, body: Body) -> Any:
        client = await self._client()
        if overrides := self._client_overrides(unsupported):
            client = client.model_copy(update=overrides)
        messages = _build_messages(request, unsupported, body)
        # The body is sent raw. If the SDK sees `response_format`, it raises on a reply that was
        # cut off, and the reply's usage is lost.
        answer = await client.ainvoke(messages, build_call_config(request), extra_body=body)
        self._warn_if_effort_is_ignored(request, answer)
        return answer

    def droppable_features(self, body: Body, unsupported: Features) -> set[Feature]:
        api = Feature.RESPONSES_API if self._uses_responses_api(unsupported) else Feature.CHAT_API
        in_body = {feature for name, feature in _FEATURE_BY_PARAMETER.items() if name in body}
        return {api, Feature.STREAM_USAGE, Feature.SYSTEM_ROLE, *in_body} - unsupported

    def classify_error(self, error: Exception) -> ModelError | TryAgain:
        fault = super().classify_error(error)
        is_rejection = isinstance(fault, ModelError) and fault.cause == "rejected"
        if is_rejection and find_http_status(error) is None:
            # The server answered 200 with a body that is not a completion.
            return TryAgain(str(fault))
        return fault

    def _build_effort_parameters(self, request: Request, unsupported: Features) -> Body:
        effort = request.reasoning_effort
        body: Body = {}
        if effort and self._uses_responses_api(unsupported):
            body["reasoning"] = {"effort": effort}
        elif effort:
            body["reasoning_effort"] = effort
        # Ollama reads the effort alone, but llama.cpp and vLLM may leave thinking to the template.
        wants_no_thinking = effort == "none" or self.must_skip_thinking(request, unsupported)
        may_have_switch = not self.is_openai_server and Feature.TEMPLATE_SWITCH not in unsupported
        if wants_no_thinking and may_have_switch:
            body["chat_template_kwargs"] = {"enable_thinking": False}
        return body

    def _warn_if_effort_is_ignored(self, request: Request, answer: BaseMessage) -> None:
        """OpenAI refuses an effort that a model cannot take, but other servers may ignore it."""
        if self.is_openai_server or request.reasoning_effort in (None, "none"):
            return
        if not shows_reasoning(answer):
            self.warn_once("reports no reasoning, so its server may ignore reasoning_effort.")

    def _uses_responses_api(self, unsupported: Features) -> bool:
        if Feature.RESPONSES_API in unsupported:
            return False
        return self.prefers_responses_api or Feature.CHAT_API in unsupported

    def _choose_limit_parameter(self, unsupported: Features) -> str:
        """Return the name under which this server takes the output limit."""
        if self._uses_responses_api(unsupported):
            return "max_output_tokens"
        # OpenAI wants the newer name. Other servers know the older one, and some of them
        # silently ignore the newer one.
        use_newer_name = self.is_openai_server
        if Feature.LIMIT_NAME in unsupported:
            use_newer_name = not use_newer_name
        return "max_completion_tokens" if use_newer_name else "max_tokens"

    def _client_overrides(self, unsupported: Features) -> dict[str, Any]:
        """Return the fields of `ChatOpenAI` that must be changed to suit this server."""
        overrides = {}
        if Feature.STREAM_USAGE in unsupported:
            overrides["stream_usage"] = False
        if self._uses_responses_api(unsupported):
            overrides["use_responses_api"] = True
        return overrides

    def _get_or_build_client(self, loop: asyncio.AbstractEventLoop) -> BaseChatOpenAI:
        """Return the one client that all the tasks of an event loop share.

        A connection belongs to the event loop that opened it, so loops cannot share a client.
        """
        with self._clients_lock:
            if loop not in self._clients:
                self._forget_closed_loops()
                self._clients[loop] = self._build_client()
            return self._clients[loop]

    def _forget_closed_loops(self) -> None:
        self._clients = {
            loop: client for loop, client in self._clients.items() if not loop.is_closed()
        }

    def _build_client(self) -> BaseChatOpenAI:
        # A proxy that is set in the environment cannot reach a server on this machine.
        is_loopback = "//127.0.0.1:" in (self.base_url or "")
        return ChatOpenAI(
            model=self.name.removeprefix("openai:"),
            base_url=self.base_url,
            api_key=self.api_key,  # type: ignore[arg-type]
            default_headers=None if self.reuses_connections else {"Connection": "close"},
            max_retries=0,
            use_responses_api=False,
            stream_usage=True,
            stream_chunk_timeout=None,
            timeout=openai.Timeout(self.timeout_seconds, connect=CONNECT_TIMEOUT_SECONDS),
            # The client below is our own, and honours a proxy. LangChain's options would not.
            http_socket_options=(),
            http_async_client=openai.DefaultAsyncHttpxClient(trust_env=not is_loopback),
        )


class ConfiguredOpenAIModel(CompatibleModel):
    """Calls the user's own `ChatOpenAI` as they configured it, except that it does not retry."""

    def __init__(self, chat: ConfiguredChat, name: str | None = None) -> None:
        client = chat.model
        assert isinstance(client, BaseChatOpenAI)
        # The key may be missing, or be a function. `str()` then gives an empty string.
        read_api_key: Callable[[], str] = getattr(client.openai_api_key, "get_secret_value", str)
        super().__init__(name or chat.name, str(client.root_async_client.base_url), read_api_key())
        if name or chat.binding:
            # Stored reply caches have an empty URL in their keys for such a model.
            self.base_url = ""
        self.chat = chat
        self.prefers_responses_api = client._use_responses_api(
            client.model_kwargs | chat.bound_options
        )
        self.output_limit.user_limit = chat.find_output_limit(_LIMIT_PARAMETERS)
        # The limit and the temperature are sent in the body, so the client must not send its own.
        cleared_fields = dict.fromkeys([*_LIMIT_PARAMETERS, "temperature"])
        self._constant_overrides = cleared_fields | _overrides_without_retries(client)

    async def read_profile(self) -> Mapping[str, Any]:
        return self.chat.model.profile or {}

    def has_own_effort(self) -> bool:
        user_body = self.chat.get_option("extra_body") or {}
        reasoning = self.chat.get_option("reasoning") or {}
        in_options = self.chat.get_option("reasoning_effort") or reasoning.get("effort")
        in_body = user_body.keys() & {"reasoning", "reasoning_effort", "thinking"}
        in_template = "enable_thinking" in user_body.get("chat_template_kwargs", {})
        return bool(in_options or in_body or in_template)

    def build_body(self, request: Request, unsupported: Features) -> Body:
        """Build the body so that the user's temperature, format and text options take priority."""
        request = request._replace(temperature=self.chat.choose_temperature(request))
        if self.chat.get_option("response_format"):
            request = request._replace(schema=None)
        body = super().build_body(request, unsupported)
        if "text" in body:
            # The body's `text` replaces the client's, so it must carry the user's options too.
            if verbosity := self.chat.get_option("verbosity"):
                body["text"]["verbosity"] = verbosity
            body["text"] |= self.chat.get_option("text") or {}
        user_body = self.chat.get_option("extra_body") or {}
        for name in body.keys() & {"reasoning", "chat_template_kwargs", "prompt_cache_options"}:
            user_options = user_body.get(name) or self.chat.get_option(name) or {}
            body[name] = user_options | body[name]
        return body

    async def send(self, request: Request, unsupported: Features, body: Body) -> Any:
        user_body = self.chat.get_option("extra_body") or {}
        overrides = self._constant_overrides | self._client_overrides(unsupported)
        overrides["extra_body"] = {**user_body, **body}
        client = self.chat.with_overrides(overrides)
        messages = _build_messages(request, unsupported, body)
        answer = await invoke_runnable(client, messages, build_call_config(request))
        self._warn_if_effort_is_ignored(request, answer)
        return answer

    def droppable_features(self, body: Body, unsupported: Features) -> set[Feature]:
        droppable = super().droppable_features(body, unsupported)
        user_chose_api = self.chat.get_option("use_responses_api") is not None
        if user_chose_api or self.prefers_responses_api:
            droppable -= {Feature.CHAT_API, Feature.RESPONSES_API}
        return droppable


def _overrides_without_retries(client: BaseChatOpenAI) -> dict[str, Any]:
    """Return copies of the SDK's clients that do not retry, keyed by their field in `client`."""
    overrides: dict[str, Any] = {}
    if client.root_client:
        sync_client = client.root_client.with_options(max_retries=0)
        overrides["root_client"] = sync_client
        overrides["client"] = sync_client.chat.completions
    if client.root_async_client:
        async_client = client.root_async_client.with_options(max_retries=0)
        overrides["root_async_client"] = async_client
        overrides["async_client"] = async_client.chat.completions
    return overrides


def _build_messages(request: Request, unsupported: Features, body: Body) -> list[BaseMessage]:
    """Convert the messages, merging the system prompt into the user's if the server needs that."""
    messages = request.messages
    points = request.cache_points if "prompt_cache_options" in body else ()
    first_role, first_text = messages[0]
    if Feature.SYSTEM_ROLE in unsupported and first_role == "system":
        _, user_text = messages[1]
        messages = [("user", f"{first_text}\n\n{user_text}"), *messages[2:]]
        points = ()
    converted = to_langchain_messages(messages)
    mark_first_message(converted, points, _BREAKPOINT)
    return converted
