"""Turn a run's result into one reply, or into what is sent in its place."""

import inspect
import logging
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage

from reflection_graph.concurrency import in_thread
from reflection_graph.documents.privacy.secrets import secrets_in_text, without_secrets
from reflection_graph.errors import ReflectionError, SetupError
from reflection_graph.policy import best, halted
from reflection_graph.state import Usage
from reflection_graph.verdict import Verdict
from reflection_graph.views import judgements

logger = logging.getLogger("reflection_graph")
Fallback = str | Callable[[dict[str, Any]], Any]
NEUTRAL_REPLY = "Sorry, I cannot give you a reliable answer to that."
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


class Answered(NamedTuple):
    text: str  # the best draft, with code back in its fence
    result: dict[str, Any]
    may_be_sent: bool  # where the user gave no fallback
    documents: Sequence[str] = ()


def require_fallback(fallback: object) -> None:
    is_text = isinstance(fallback, str) and bool(fallback.strip())
    if not (fallback is None or is_text or callable(fallback)):
        raise SetupError("fallback must be a text, or a function from the result to a text.")


async def choose_reply(answered: Answered, fallback: Fallback | None) -> Any:
    """What is to be sent: the draft itself, or something in its place."""
    result = answered.result
    if result["approved"] or (fallback is None and answered.may_be_sent):
        return result["draft"]
    if fallback is None:
        # The critique stays out of the log, as it may quote what must not be said.
        logger.warning(
            "An answer was held back, as it was not approved (%s). Its verdict has the draft and "
            "the critique. To send something else in its place, give a fallback.",
            result["stop_reason"],
        )
        return NEUTRAL_REPLY
    if isinstance(fallback, str):
        return fallback
    stand_in = await in_thread(fallback, result)
    return await stand_in if inspect.isawaitable(stand_in) else stand_in


def build_reply(chosen: object, answered: Answered) -> AIMessage:
    """The chosen text as a message with its verdict."""
    if not isinstance(chosen, str):
        raise SetupError(f"The fallback function must return a text, not {type(chosen).__name__}.")
    return _with_verdict(answered.text if chosen == answered.result["draft"] else chosen, answered)


def _with_verdict(text: str, answered: Answered) -> AIMessage:
    result = answered.result
    verdict = {key: result[key] for key in VERDICT_KEYS}
    if not result["approved"]:
        verdict["draft"] = result["draft"]
    rounds = result["rounds"]
    verdict["judgements"] = judgements(Verdict.of(best(rounds))) if rounds else []
    secrets = set().union(*map(secrets_in_text, answered.documents))
    for key in ("judgements", "doubts", "critique"):
        verdict[key] = _to_show(verdict[key], secrets)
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


def _to_show(value: Any, secrets: set[str]) -> Any:
    """An app may show what the judge has quoted, so that holds no secret of the documents."""
    if isinstance(value, str):
        return without_secrets(value, secrets)
    if isinstance(value, list):
        return [_to_show(item, secrets) for item in value]
    if isinstance(value, dict):
        return {key: _to_show(item, secrets) for key, item in value.items()}
    return value
