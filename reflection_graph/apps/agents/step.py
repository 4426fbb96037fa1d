"""One step of an agent: its model is asked until it calls a tool, or gives an answer that is to stand."""

import uuid
from typing import Any, NamedTuple

from langchain.agents.middleware import ExtendedModelResponse, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage
from langchain_core.messages.ai import UsageMetadata, add_usage
from langgraph.config import get_stream_writer
from langgraph.types import Command

from reflection_graph.apps.agents import history, progress
from reflection_graph.apps.agents.answers import Answer, as_json, say_too, written_in
from reflection_graph.apps.chat import replies
from reflection_graph.apps.chat.messages import find_last_request
from reflection_graph.apps.chat.replies import Answered
from reflection_graph.apps.chat.turn import Turn
from reflection_graph.concurrency import in_thread
from reflection_graph.errors import ModelError, NotApprovedError, ReflectionError
from reflection_graph.prompts import joined, quoted
from reflection_graph.run import Run, watching
from reflection_graph.settings.resolved import HandBack, Listener, Settings
from reflection_graph.state import Usage, no_usage
from reflection_graph.writers.draft import AlreadyAnswered

StepResult = ModelResponse[Any] | ExtendedModelResponse[Any]


class Choices(NamedTuple):
    """The middleware's own arguments."""

    use_tools: bool
    fallback: replies.Fallback | None


class Step:
    def __init__(self, request: ModelRequest[Any], settings: Settings, choices: Choices) -> None:
        self._request = request
        self._settings = settings
        self._choices = choices
        state: Any = request.state or {}
        self._saved = state.get(progress.KEY)
        self._progress = progress.progress_of(request.messages, self._saved)
        self._messages = progress.with_request(request.messages, self._progress)
        self._task_id = self._progress.get("task_id") or uuid.uuid4().hex
        self._refused_tokens: UsageMetadata | None = None  # of answers that enter no history

    async def require_ready(self) -> None:
        """Raise a set-up error now, before any tool runs for an answer that could not be judged."""
        find_last_request(self._messages)
        await Run(self._settings).load_models()

    @property
    def request(self) -> ModelRequest[Any]:
        """What the agent's model is asked next."""
        refusals = self._progress["refusals"]
        messages = progress.with_refusals(history.for_model(self._request.messages), refusals)
        if self._choices.use_tools or not refusals:
            return self._request.override(messages=messages)
        # Thinking is bound to the tools that were on offer, too.
        messages = list(map(history.without_thinking, messages))
        return self._request.override(messages=messages, tools=[], tool_choice=None)

    def judge(self, answer: Answer) -> Answered:
        with watching() as watch:
            try:
                return self._turn(answer).run()
            except ReflectionError as error:
                return self._unjudged(answer, error, watch.usage)

    async def ajudge(self, answer: Answer) -> Answered:
        with watching() as watch:
            try:
                turn = await in_thread(self._turn, answer)
                return await turn.arun()
            except ReflectionError as error:
                return self._unjudged(answer, error, watch.usage)

    def _turn(self, answer: Answer) -> Turn:
        """A run of the loop whose first draft is the agent's answer."""
        if answer.why_no_answer:
            raise ModelError(answer.why_no_answer)
        settings = self._settings
        if self._hands_back(answer):
            usage = self._progress.get("usage") or no_usage()
            needs = self._progress.get("needs", [])
            hand_back = HandBack(
                self._task_id, self._answers - 1, usage, answer.is_structured, needs
            )
            settings = settings.with_overrides(hand_back=hand_back, listener=self._listener())
        system = [self._request.system_message] if self._request.system_message else []
        # The response may hold the results of tools that ran on the provider's side.
        messages = [*system, *self._messages, *written_in(answer.response)]
        first = AlreadyAnswered(answer.first_draft)
        return Turn(messages, settings, checkpointer=False, first_strategies=[first])

    def _listener(self) -> Listener:
        """The events of all the turn's runs read as those of one: only the last run stops."""
        write = get_stream_writer()

        def listen(event: dict[str, Any]) -> None:
            if not (self._has_answers_left and event.get("stop_reason") == "max_iters"):
                write(event)

        return listen

    def _unjudged(self, answer: Answer, error: ReflectionError, usage: Usage) -> Answered:
        text = answer.first_draft.text if answer.is_structured else answer.message.text
        result = replies.unjudged_result(text, error, usage, self._answers)
        return Answered(text, result, may_be_sent=False)

    @property
    def _answers(self) -> int:
        """How many the agent has given in this turn, with the one that is being judged."""
        return len(self._progress["refusals"]) + 1

    @property
    def _has_answers_left(self) -> bool:
        return self._answers < self._settings.max_iters

    def _hands_back(self, answer: Answer) -> bool:
        return self._choices.use_tools or answer.is_structured

    def goes_back(self, answer: Answer, judged: Answered) -> bool:
        """Whether the answer has faults, and the agent may give another."""
        has_faults = judged.result["stop_reason"] == "max_iters"
        return self._hands_back(answer) and has_faults and self._has_answers_left

    def refuse(self, answer: Answer, judged: Answered) -> None:
        prompts = self._settings.prompts
        review = joined(
            prompts.send_back,
            quoted("review", judged.result["critique"]),
            prompts.use_tools if self._choices.use_tools else "",
        )
        after = self._request.messages[-1].id
        refusal = progress.Refusal(after=after, answer=judged.text or "(nothing)", review=review)
        findings = [x for round_ in judged.result["rounds"][-1:] for x in round_["findings"]]
        needs = [[x["text"], x["evidence"]] for x in findings if x["about"] == "need"]
        self._progress = {
            **self._progress,
            "needs": needs or self._progress.get("needs", []),
            "refusals": [*self._progress["refusals"], refusal],
            "task_id": self._task_id,
            "usage": judged.result["usage"],
        }
        self._refused_tokens = add_usage(self._refused_tokens, answer.message.usage_metadata)

    def go_on(self, response: ModelResponse[Any]) -> StepResult:
        """The model has called a tool, whose result may change what an answer needs."""
        if self._progress.get("needs"):
            self._progress = {**self._progress, "needs": []}
        return self._saving(self._for_history(response), self._progress)

    async def end(self, answer: Answer, judged: Answered) -> StepResult:
        if answer.why_no_answer:
            response = self._for_history(answer.with_verdict_of(replies.build_reply("", judged)))
            if answer.is_refusal:
                say_too(written_in(response)[-1], replies.NEUTRAL_REPLY)
            return self._saving(response, self._progress)
        response = await self._final_response(answer, judged)
        # The text beside a structured answer's tool call is not a part of that answer.
        last = written_in(response)[-1]
        return self._saving(self._for_history(response, None if last.tool_calls else last), None)

    async def _final_response(self, answer: Answer, judged: Answered) -> ModelResponse[Any]:
        fallback = self._choices.fallback
        if self._request.response_format and fallback is None and not judged.may_be_sent:
            raise NotApprovedError(
                f"The agent's answer was not approved ({judged.result['stop_reason']}), and this "
                "error's `result` says why. To return a value in its place, give a fallback.",
                judged.result,
            )
        chosen = await replies.choose_reply(judged, fallback)
        if answer.is_structured and chosen != judged.result["draft"]:
            text = chosen if isinstance(chosen, str) else as_json(chosen)
            return answer.replaced_by(replies.build_reply(text, judged), chosen)
        reply = replies.build_reply(chosen, judged)
        # An answer whose text stands keeps its content blocks, and what its provider said of it.
        if answer.is_structured or reply.text.strip() == answer.message.text.strip():
            return answer.with_verdict_of(reply)
        return answer.replaced_by(reply)

    def _for_history(
        self, response: ModelResponse[Any], answer: AIMessage | None = None
    ) -> ModelResponse[Any]:
        has_diverged = self.request.messages != self._request.messages
        messages = history.for_history(response.result, answer, has_diverged=has_diverged)
        return ModelResponse(list(messages), response.structured_response)

    def _saving(self, response: ModelResponse[Any], kept: progress.Progress | None) -> StepResult:
        written = written_in(response)
        if self._refused_tokens and written:
            written[-1].usage_metadata = add_usage(written[-1].usage_metadata, self._refused_tokens)
        if kept == self._saved:
            return response
        return ExtendedModelResponse(response, Command(update={progress.KEY: kept}))
