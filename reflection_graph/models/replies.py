"""What a LangChain message says, whether it is whole, and what it cost."""

import math
from typing import Any

import regex
from langchain_core.messages import AIMessage, BaseMessage

from reflection_graph.errors import ModelError
from reflection_graph.models.base import Cached, Reply, Request
from reflection_graph.models.reasoning import without_reasoning

CUT_OFF = "The answer was cut off at the output limit. Write a shorter one that is complete."
BROKEN_OFF = "The answer broke off before its end ({}). Write it again, in full."
_END_KEYS = ("finish_reason", "stop_reason", "done_reason", "stopReason", "finishReason")
# A stream that gives its reason twice reaches us as "stopstop".
_WHOLE = regex.compile(r"(?:stop(?:_sequence)?|end(?:_turn)?|eos(?:_token)?|completed?|normal)+")
_TOOL = regex.compile(r"(?:tool_calls?|tool_use|function_call)+")
_FLAWS = {
    regex.compile("length|max_tokens|context_window"): CUT_OFF,
    regex.compile(
        "content_filter|safety|guardrail|recitation|prohibited|blocklist"
    ): "The answer was stopped by a content filter.",
    regex.compile("refusal"): "The model refused the task.",
}
SMALLEST_WINDOW = 2048  # tokens


def to_message(answer: Any) -> BaseMessage:
    if isinstance(answer, dict) and "messages" in answer:
        answer = answer["messages"]
    if isinstance(answer, list) and answer:
        answer = answer[-1]
    if isinstance(answer, str):
        return AIMessage(answer)
    if not isinstance(answer, BaseMessage):
        raise ModelError(f"The model returned a {type(answer).__name__}, not a message or text.")
    return answer


def _end(message: BaseMessage) -> str:
    reasons = filter(None, map(message.response_metadata.get, _END_KEYS))
    return str(next(reasons, "")).lower()


def lacks_end(message: BaseMessage, expected: bool) -> bool:
    """A provider says how each reply ended. A script or a plain function need not."""
    return (expected or "model_provider" in message.response_metadata) and not _end(message)


def flaw_of(message: BaseMessage) -> str | None:
    """Only an end that is known to be good makes a reply whole."""
    if refusal := message.additional_kwargs.get("refusal"):
        return f"The model refused the task: {refusal}"
    end = _end(message)
    detail = f"{end} {message.response_metadata.get('normalized_finish_reason')}"
    for words, flaw in _FLAWS.items():
        if words.search(detail):
            return flaw
    if not end or _WHOLE.fullmatch(end):
        return None
    if _TOOL.fullmatch(end) and not getattr(message, "tool_calls", None):
        return None
    return BROKEN_OFF.format(end)


def _prompt_was_cut(message: BaseMessage, prompt: str, read: int) -> bool:
    """Ollama cuts a long prompt in silence. Any one of these signs could be chance."""
    if len(prompt) < SMALLEST_WINDOW or read < 1:
        return False
    is_ollama = message.response_metadata.get("system_fingerprint") == "fp_ollama"
    window = 2 ** round(math.log2(read))
    fills_a_window = window >= SMALLEST_WINDOW and abs(read - window) <= 5
    if not is_ollama and not fills_a_window:
        return False
    too_few = read < sum(map(str.isalnum, prompt)) / 6
    return too_few or (is_ollama and fills_a_window)


def to_reply(message: BaseMessage, request: Request) -> Reply:
    whole, prompt = str(message.text).encode(errors="replace").decode(), request.text
    text, flaw = without_reasoning(whole, prompt), flaw_of(message)
    odds = _odds(message) if request.odds else None
    usage = getattr(message, "usage_metadata", None)
    if not usage or not usage["total_tokens"]:
        written = len(whole.encode()) // 4 + 1
        read = len(prompt.encode(errors="replace")) // 4 + 1
        written = min(written, request.max_tokens or written)
        return Reply(text, flaw, read, written, estimated=True, odds=odds, cut_off=flaw == CUT_OFF)
    read, cached = usage["input_tokens"], _cached(usage.get("input_token_details") or {})
    # Gemini's thinking is billed as output, but shows only in the total.
    written = max(usage["output_tokens"], usage["total_tokens"] - read)
    if (apart := cached[0] + cached[1]) > read:  # some gateways leave these out of the input
        read, written = read + apart, max(usage["output_tokens"], written - apart)
    if _prompt_was_cut(message, prompt, read):
        raise ModelError(
            f"The prompt does not fit the context window: the server read only {read:,} tokens "
            "of it. Give the model a larger context (on Ollama, OLLAMA_CONTEXT_LENGTH).",
            "overflow",
        )
    return Reply(text, flaw, read, written, cached=cached, odds=odds, cut_off=flaw == CUT_OFF)


def _odds(message: BaseMessage) -> dict[str, float]:
    """Of the reply's first token. OpenAI puts the tokens under `content`, and Ollama does not."""
    tokens = message.response_metadata.get("logprobs")
    tokens = tokens.get("content") if isinstance(tokens, dict) else tokens
    rivals = map(dict, dict(tokens[0]).get("top_logprobs") or tokens[:1]) if tokens else ()
    known = (rival for rival in rivals if isinstance(rival.get("logprob"), int | float))
    return {rival["token"]: math.exp(min(rival["logprob"], 0)) for rival in known}


def _cached(details: dict[str, int]) -> Cached:
    def count(*names: str) -> int:
        # OpenAI's service tiers put their name in front: "flex_cache_read".
        return sum(tokens or 0 for name, tokens in details.items() if name.endswith(names))

    for_an_hour = count("1h_input_tokens")
    written = max(count("cache_creation"), count("5m_input_tokens") + for_an_hour)
    return count("cache_read"), written, for_an_hour
