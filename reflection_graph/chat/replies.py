"""Turn a run's result into one reply, or into the fallback that is sent in its place."""

from collections.abc import Callable, Mapping
from typing import Any

from langchain_core.messages import AIMessage

from reflection_graph.errors import ReflectionError, SetupError
from reflection_graph.policy import halted
from reflection_graph.state import Usage

Fallback = str | Callable[[dict[str, Any]], Any]
# A reply carries no more of the result than this, because the rounds hold the rejected drafts.
VERDICT_KEYS = [
    "approved",
    "approved_by",
    "stop_reason",
    "critique",
    "iterations",
    "usage",
    "error",
    "skipped",
    "parsed",
    "query_rows",
    "doubts",
]


def require_fallback(fallback: object) -> None:
    is_text = isinstance(fallback, str) and bool(fallback.strip())
    if not (fallback is None or is_text or callable(fallback)):
        raise SetupError("fallback must be a text, or a function from the result to a text.")


def stand_in_for(result: dict[str, Any], fallback: Fallback) -> Any:
    return fallback if isinstance(fallback, str) else fallback(result)


def build_reply(text: str, result: dict[str, Any], fallback: Fallback | None = None) -> AIMessage:
    """Return the answer as a message with its verdict; or the fallback, if it is not approved."""
    if result["approved"] or fallback is None:
        return _with_verdict(text, result)
    stand_in = stand_in_for(result, fallback)
    if not isinstance(stand_in, str):
        raise SetupError(
            f"The fallback function must return a text, not {type(stand_in).__name__}."
        )
    return build_fallback_reply(stand_in, result)


def build_fallback_reply(text: str, result: Mapping[str, Any]) -> AIMessage:
    reply = _with_verdict(text, result)
    reply.response_metadata["reflection"]["draft"] = result["draft"]
    return reply


def _with_verdict(text: str, result: Mapping[str, Any]) -> AIMessage:
    verdict = {key: result[key] for key in VERDICT_KEYS}
    verdict["sources"] = [source for source in result["sources"] if source["cited"]]
    input_tokens = result["usage"]["input_tokens"]
    output_tokens = result["usage"]["output_tokens"]
    usage: dict[str, Any] = {
        "input_tokens": input_tokens,
        "output_tokens": output_tokens,
        "total_tokens": input_tokens + output_tokens,
    }
    cache_counts = {
        "cache_read": result["usage"]["cached_tokens"],
        "cache_creation": result["usage"]["cache_write_tokens"],
    }
    if any(cache_counts.values()):
        usage["input_token_details"] = cache_counts
    return AIMessage(text, response_metadata={"reflection": verdict}, usage_metadata=usage)


def unjudged_result(text: str, error: ReflectionError, usage: Usage, drafts: int) -> dict[str, Any]:
    """Return the result for an agent's own answer that was not judged, because of `error`."""
    return {
        **dict.fromkeys(VERDICT_KEYS),
        "draft": text,
        "approved": False,
        "approved_by": [],
        "critique": "Not judged.",
        "iterations": drafts,
        "usage": usage,
        "query_rows": [],
        "doubts": [],
        "sources": [],
        "rounds": [],
        **halted(error),
    }
