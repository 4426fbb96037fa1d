"""The loop around the final answer of a `create_agent` agent."""

from collections.abc import Awaitable, Callable
from typing import Any

import regex
from langchain_core.messages import AIMessage
from langchain_core.messages.ai import add_usage

from reflection_graph.chat.messages import build_unjudged_reply, find_last_request
from reflection_graph.chat.turn import Turn
from reflection_graph.concurrency import in_thread, run_sync
from reflection_graph.configuration import configured
from reflection_graph.errors import ReflectionError, SetupError
from reflection_graph.models.base import Reply
from reflection_graph.models.chat import suppress_streaming
from reflection_graph.models.reasoning import strip_reasoning
from reflection_graph.models.replies import flaw_of
from reflection_graph.run import Run, watching
from reflection_graph.settings import NO_JUDGE, Settings
from reflection_graph.strategies.draft import AlreadyAnswered

try:
    from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
except ImportError:
    raise ImportError("The middleware needs an extra: pip install '.[providers]'") from None

__all__ = ["ReflectionMiddleware"]
_AGENTS_OWN_ARGUMENTS = ("model", "review", "checkpointer", "store")
# How models begin a tool call, which shows as text if their server does not parse it.
_TOOL_CALL = regex.compile(r"\s*(?:<tool_call>|<function=|<\|python_tag\|>|\[TOOL_CALLS\])")
_NO_ANSWER = "The reply is a tool call that the model's server did not read. Answer in words."


class ReflectionMiddleware(AgentMiddleware[Any, Any]):
    """Judges an agent's final answer, and has the agent's model revise it, with no tools.

    It takes the arguments of `build_graph`, but for `model`, `review`, `checkpointer` and `store`.
    Tool results are the documents. The verdict is the answer's `response_metadata["reflection"]`.
    """

    def __init__(self, **options: Any) -> None:
        if taken := [name for name in _AGENTS_OWN_ARGUMENTS if name in options]:
            raise SetupError(f"The middleware takes no {taken[0]}: that is the agent's own affair.")
        self._settings = Settings.of(**configured(options, without=_AGENTS_OWN_ARGUMENTS))
        if not (self._settings.has_critic or self._settings.has_checks):
            raise SetupError(NO_JUDGE)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse]
    ) -> ModelResponse:
        run_sync(self._require_ready(request))
        with suppress_streaming(remove_handlers=True):
            response = handler(request)
        answer = _final_answer(response)
        if answer is None:
            return response
        with watching() as watch:
            try:
                reply = self._turn(request, answer).reply()
            except ReflectionError as error:
                reply = build_unjudged_reply(answer.text, error, watch.usage)
        return _with_reply(response, answer, reply)

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse]],
    ) -> ModelResponse:
        await self._require_ready(request)
        with suppress_streaming(remove_handlers=True):
            response = await handler(request)
        answer = _final_answer(response)
        if answer is None:
            return response
        with watching() as watch:
            try:
                turn = await in_thread(self._turn, request, answer)
                reply = await turn.areply()
            except ReflectionError as error:
                reply = build_unjudged_reply(answer.text, error, watch.usage)
        return _with_reply(response, answer, reply)

    async def _require_ready(self, request: ModelRequest[Any]) -> None:
        """Raise a set-up error now, before any tool runs for an answer that could not be judged."""
        if request.response_format is not None:
            raise SetupError(
                "A revised answer would not match the agent's response_format. Give the type as "
                "one of the middleware's checks instead, and read `parsed` in the verdict."
            )
        find_last_request(request.messages)
        await Run(self._settings.with_overrides(model=request.model)).load_models()

    def _turn(self, request: ModelRequest[Any], answer: AIMessage) -> Turn:
        """A run of the loop whose first draft is the agent's answer."""
        system = [request.system_message] if request.system_message else []
        text = strip_reasoning(answer.text, "")
        flaw = _NO_ANSWER if _TOOL_CALL.match(text) else flaw_of(answer)
        first = AlreadyAnswered(Reply(text, flaw))
        settings = self._settings.with_overrides(model=request.model)
        return Turn(
            [*system, *request.messages], settings, checkpointer=False, first_strategies=[first]
        )


def _final_answer(response: ModelResponse) -> AIMessage | None:
    """The model's message, unless it calls a tool."""
    last = response.result[-1] if response.result else None
    if isinstance(last, AIMessage) and not (last.tool_calls or last.invalid_tool_calls):
        return last
    return None


def _with_reply(response: ModelResponse, answer: AIMessage, reply: AIMessage) -> ModelResponse:
    """The response with the loop's reply in place of the agent's answer.

    An answer whose text stands keeps its content blocks, and what its provider said of it.
    """
    kept = answer if reply.text.strip() == answer.text.strip() else reply
    changes = {
        "name": answer.name,
        "response_metadata": kept.response_metadata | reply.response_metadata,
        "usage_metadata": add_usage(answer.usage_metadata, reply.usage_metadata),
    }
    return ModelResponse([*response.result[:-1], kept.model_copy(update=changes)])
