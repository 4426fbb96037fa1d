"""Sort a provider's exception by what can be done about it, and word it for the user."""

import os
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

import regex

from reflection_graph.errors import ModelError
from reflection_graph.models.base import TryAgain
from reflection_graph.text import clip

_OVERFLOW = regex.compile(
    r"context_length_exceeded|maximum context length|exceeds? (?:the )?(?:available )?context"
    r"|exceed_context_size|max context size|context size has been exceeded|prompt is too long"
    r"|maximum model length|too long to fit|tokens exceed the configured limit"
    r"|greater than max_model_len|context length is only|input token count.{0,20} exceeds"
    r"|tokens \+ `max_new_tokens` must be",
    regex.I,
)
_FILTER = regex.compile(
    r"content_filter'|content_policy|ResponsibleAIPolicy|content management|content filter being"
    r"|(?:input|prompt) was flagged|flagged_input|requires moderation|prompt injection"
)
_NO_CREDIT = regex.compile(
    r"insufficient_quota|credit balance is too low|specified (?:\w+ )?API usage limits"
    r"|billing_hard_limit|billing_not_active"
)
_BAD_KEY = regex.compile(
    r"API_KEY_INVALID|API key (?:not valid|expired)|(?:Incorrect|valid) API key"
)
_PASSING = regex.compile(
    r"Connect|Timeout|Protocol|ReadError|APIError|StreamServer|JSONDecode|^ResponseError"
)
_LASTING = {
    401: ("auth", "The key was refused (401). Set a valid key, such as OPENAI_API_KEY."),
    402: ("quota", "The account has no credit left (402). Add some, or choose another model."),
    403: ("auth", "The key may not use this model (403). Use another key or model."),
    404: ("not_found", "No such model (404). Check its name and the base URL (OPENAI_BASE_URL)."),
}


def status_of(error: BaseException) -> int | None:
    status = getattr(error, "status_code", None)
    status = status or getattr(getattr(error, "response", None), "status_code", None)
    status = status or getattr(error.__cause__ or error, "code", None)  # Google's client
    return status if isinstance(status, int) and 400 <= status < 600 else None


def scrubbed(error: BaseException, key: str = "") -> str:
    """The error's own words, with no key in them."""
    body = getattr(error, "body", None)
    if isinstance(body, list) and body:  # Gemini's
        body = body[0]
    if isinstance(body, dict) and isinstance(body.get("error"), dict):
        body = body["error"]
    text = str(body.get("message") or error) if isinstance(body, dict) else str(error)
    keys = [value for name, value in os.environ.items() if name.endswith("API_KEY")]
    for secret in (key, *keys):
        text = text.replace(secret, "[key]") if len(secret) > 5 else text
    text = regex.sub(r"\bsk-[\w*-]{4,}|(?<=Bearer )\S+|(?<=://)[^/\s@]+(?=@)", "[key]", text)
    return clip(" ".join(text.split()) or type(error).__name__, 300)


def _retry_after(error: BaseException) -> float | None:
    headers = getattr(getattr(error, "response", None), "headers", {})
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None


def classify(error: Exception, model: str, key: str = "") -> ModelError | TryAgain:
    status, whole = status_of(error), f"{error} {getattr(error, 'body', '')}"
    said = scrubbed(error, key)
    # First, as it may come with a 403, and may quote a prompt that holds any of the words below.
    if _FILTER.search(whole):
        advice = "Reword the task."
        return ModelError(
            f"{model}: a content filter refused the request or reply. {advice}", "filter"
        )
    if _NO_CREDIT.search(whole):
        advice = "Check the plan and billing."
        return ModelError(f"{model}: the quota or credit is used up. {advice}", "quota")
    if status not in _LASTING and _BAD_KEY.search(whole):
        return ModelError(f"{model}: The key was refused. Set a valid key. ({said})", "auth")
    if status in _LASTING:
        cause, message = _LASTING[status]
        return ModelError(f"{model}: {message}", cause)
    if _OVERFLOW.search(whole) or status == 413:
        return ModelError(
            f"{model}: the prompt does not fit the context window ({said}). "
            "Shorten the task, draft or documents, or use a model with a larger context.",
            "overflow",
        )
    if status is None:
        names = " ".join(kind.__name__ for kind in type(error).__mro__)
        passing = bool(_PASSING.search(names) or getattr(error, "is_retryable", False))
    else:
        passing = status in (408, 409, 429) or status >= 500
    described = f"HTTP {status}: {said}" if status else said
    if passing:
        return TryAgain(described, _retry_after(error))
    return ModelError(f"{model} failed: {described}")
