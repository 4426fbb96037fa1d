"""Turning a LangChain message into a Reply: what it says, and whether it is complete."""

import math
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage, BaseMessage

from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.errors import ModelError
from reflection_graph.models.base import Reply, Request
from reflection_graph.models.reasoning import strip_reasoning
from reflection_graph.models.usage import count_tokens, require_whole_prompt_read

CUT_OFF = "The answer was cut off at the output limit. Write a shorter one that is complete."
BROKEN_OFF = "The answer broke off before its end ({}). Write it again, in full."

# Each provider has its own name for the reason why a reply ended.
_FINISH_REASON_KEYS = ("finish_reason", "stop_reason", "done_reason", "stopReason", "finishReason")
# The next two match a whole finish reason, such as "end_turn" or "tool_calls". They allow
# repeats, because a stream that gives its reason twice reaches us as "stopstop".
_NORMAL_FINISH = lazy_pattern(
    r"(?:stop(?:_sequence)?|end(?:_turn)?|eos(?:_token)?|completed?|normal)+"
)
_TOOL_CALL_FINISH = lazy_pattern(r"(?:tool_calls?|tool_use|function_call)+")
# The next two match a part of a finish reason, as in "model_context_window_exceeded" or
# "guardrail_intervened".
_LIMIT_FINISH = lazy_pattern("length|max_tokens|context_window")
_FILTER_FINISH = lazy_pattern("content_filter|safety|guardrail|recitation|prohibited|blocklist")


class Flaw(NamedTuple):
    """Why a reply is incomplete: a sentence that says so, and whether it hit the output limit."""

    sentence: str
    cut_off: bool = False


def to_message(answer: Any) -> BaseMessage:
    """Return the last message of a Runnable's output: text, messages, or an agent's state."""
    if isinstance(answer, dict) and "messages" in answer:
        answer = answer["messages"]
    if isinstance(answer, list) and answer:
        answer = answer[-1]
    if isinstance(answer, str):
        return AIMessage(answer)
    if not isinstance(answer, BaseMessage):
        raise ModelError(f"The model returned a {type(answer).__name__}, not a message or text.")
    return answer


def to_reply(message: BaseMessage, request: Request) -> Reply:
    """Build the Reply to a request. Raise ModelError if the server truncated the prompt."""
    prompt = request.text
    # A lone surrogate is replaced, because it could not be written as UTF-8 later.
    text = str(message.text).encode(errors="replace").decode()
    counts = count_tokens(message, request)
    if not counts.estimated:
        require_whole_prompt_read(message, prompt, counts.input_tokens)
    reply = Reply(
        text=strip_reasoning(text, prompt),
        input_tokens=counts.input_tokens,
        output_tokens=counts.output_tokens,
        estimated=counts.estimated,
        cached=counts.cached,
        odds=_read_first_token_probabilities(message) if request.odds else None,
    )
    return with_flaw(reply, find_flaw(message))


def with_flaw(reply: Reply, flaw: Flaw | None) -> Reply:
    """Return the reply marked with the flaw, or as it is if there is no flaw."""
    if flaw is None:
        return reply
    return reply._replace(flaw=flaw.sentence, cut_off=flaw.cut_off)


def find_flaw(message: BaseMessage) -> Flaw | None:
    """Tell from how the message ended why it is incomplete, or return None if it is complete.

    A finish reason that is not known to be good counts as a flaw.
    """
    if refusal := message.additional_kwargs.get("refusal"):
        return Flaw(f"The model refused the task: {refusal}")

    reason = _read_finish_reason(message)
    normalised_reason = message.response_metadata.get("normalized_finish_reason")
    both_reasons = f"{reason} {normalised_reason}"
    if _LIMIT_FINISH.search(both_reasons):
        return Flaw(CUT_OFF, cut_off=True)
    if _FILTER_FINISH.search(both_reasons):
        return Flaw("The answer was stopped by a content filter.")
    if "refusal" in both_reasons:
        return Flaw("The model refused the task.")

    if not reason or _NORMAL_FINISH.fullmatch(reason):
        return None
    waits_for_tool = bool(getattr(message, "tool_calls", None))
    if _TOOL_CALL_FINISH.fullmatch(reason) and not waits_for_tool:
        return None
    return Flaw(BROKEN_OFF.format(reason))


def flaw_of(message: BaseMessage) -> str | None:
    """Return the sentence that says why the message is incomplete, or None if it is complete."""
    flaw = find_flaw(message)
    return None if flaw is None else flaw.sentence


def lacks_finish_reason(message: BaseMessage, *, required: bool) -> bool:
    """Return whether the message ought to say how it ended, and does not.

    It ought to if `required` is set, or if it comes from a provider. A message from a script or
    a plain function need not.
    """
    is_from_provider = "model_provider" in message.response_metadata
    ought_to_say = required or is_from_provider
    return ought_to_say and not _read_finish_reason(message)


def _read_finish_reason(message: BaseMessage) -> str:
    """Return the finish reason in lower case, or an empty string if the message has none."""
    for key in _FINISH_REASON_KEYS:
        if reason := message.response_metadata.get(key):
            return str(reason).lower()
    return ""


def _read_first_token_probabilities(message: BaseMessage) -> dict[str, float]:
    """Return the probability of each candidate for the message's first token."""
    tokens = message.response_metadata.get("logprobs")
    if isinstance(tokens, dict):
        # OpenAI puts the tokens under `content`, and Ollama does not.
        tokens = tokens.get("content")
    if not tokens:
        return {}

    first_token = dict(tokens[0])
    candidates = first_token.get("top_logprobs") or [first_token]
    probabilities: dict[str, float] = {}
    for candidate in map(dict, candidates):
        logprob = candidate.get("logprob")
        if isinstance(logprob, int | float):
            # Two tokens of a vocabulary can have the same text, and then both count for it.
            token = candidate["token"]
            total = probabilities.get(token, 0.0) + math.exp(min(logprob, 0))
            # Rounding can leave a probability above 1.
            probabilities[token] = min(total, 1.0)
    return probabilities
