"""The loop around the final answer of a `create_agent` agent."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable

from reflection_graph.apps.chat.replies import Fallback, require_fallback
from reflection_graph.concurrency import run_sync
from reflection_graph.errors import SetupError
from reflection_graph.models.chat import suppress_streaming
from reflection_graph.settings import configured
from reflection_graph.settings.resolved import NO_JUDGE, Settings

try:
    from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse

    from reflection_graph.apps.agents.answers import Answer
    from reflection_graph.apps.agents.progress import ReflectionState
    from reflection_graph.apps.agents.step import Choices, Step, StepResult
except ImportError:
    raise ImportError("The middleware needs an extra: pip install '.[providers]'") from None

__all__ = ["ReflectionMiddleware"]
_AGENTS_OWN_ARGUMENTS = ("model", "review", "checkpointer", "store", "samples")
# A server refuses these in a call that has no tools.
_TOOL_SETTINGS = ("parallel_tool_calls", "strict", "tool_choice", "max_tool_calls")


class _Binding(NamedTuple):
    model: BaseChatModel
    settings: dict[str, Any]
    bound: Runnable[Any, Any]


class ReflectionMiddleware(AgentMiddleware[Any, Any]):
    """Judges an agent's final answer, and has the agent's model revise it.

    With `use_tools`, a refused answer goes back to the agent, which may call tools before it answers
    again. `fallback`, a text or a function of the result, is sent in place of an answer that was not
    approved; without one, it is held back as in a chat. It also takes the arguments of `build_graph`,
    but for `model`, `review`, `checkpointer`, `store` and `samples`.

    Tool results are the documents. The verdict is the answer's `response_metadata["reflection"]`.
    """

    state_schema = ReflectionState

    def __init__(
        self, *, use_tools: bool = False, fallback: Fallback | None = None, **options: Any
    ) -> None:
        if taken := [name for name in _AGENTS_OWN_ARGUMENTS if name in options]:
            raise SetupError(f"The middleware takes no {taken[0]}: that is the agent's own affair.")
        require_fallback(fallback)
        self._choices = Choices(use_tools, fallback)
        self._settings = Settings.of(**configured(options, without=_AGENTS_OWN_ARGUMENTS))
        if not (self._settings.has_critic or self._settings.has_checks):
            raise SetupError(NO_JUDGE)
        self._last_binding: _Binding | None = None

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse]
    ) -> StepResult:
        step = self._step(request)
        run_sync(step.require_ready())
        while True:
            with suppress_streaming(remove_handlers=True):
                response = handler(step.request)
            answer = Answer.find(response)
            if answer is None:
                return step.go_on(response)
            judged = step.judge(answer)
            if not step.goes_back(answer, judged):
                return run_sync(step.end(answer, judged))
            step.refuse(answer, judged)

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse]],
    ) -> StepResult:
        step = self._step(request)
        await step.require_ready()
        while True:
            with suppress_streaming(remove_handlers=True):
                response = await handler(step.request)
            answer = Answer.find(response)
            if answer is None:
                return step.go_on(response)
            judged = await step.ajudge(answer)
            if not step.goes_back(answer, judged):
                return await step.end(answer, judged)
            step.refuse(answer, judged)

    def _step(self, request: ModelRequest[Any]) -> Step:
        settings = self._settings.with_overrides(model=self._model_of(request))
        return Step(request, settings, self._choices)

    def _model_of(self, request: ModelRequest[Any]) -> Runnable[Any, Any]:
        """The agent's model, with what other middleware has set on it.

        The same object is used again where it can be, as what a server refuses is learnt for each.
        """
        wanted = request.model_settings.items()
        settings = {name: value for name, value in wanted if name not in _TOOL_SETTINGS}
        if not settings:
            return request.model
        last = self._last_binding
        if not (last and last.model is request.model and last.settings == settings):
            last = _Binding(request.model, settings, request.model.bind(**settings))
            self._last_binding = last
        return last.bound
