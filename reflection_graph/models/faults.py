"""Sorting a provider's exception by what can be done about it, and wording it for the user."""

import os
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import NamedTuple

import regex
from langchain_core import exceptions as langchain_errors

from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.text import clip
from reflection_graph.errors import ModelError
from reflection_graph.models.base import TryAgain

MAX_ERROR_CHARS = 300
# A shorter key is a placeholder such as "none", and hiding it would garble ordinary words.
MIN_SECRET_CHARS = 6

# Providers share no codes for the next four kinds of error, so their wording is matched.
# An example is "This model's maximum context length is 4096 tokens".
_CONTEXT_OVERFLOW = lazy_pattern(
    r"context_length_exceeded|maximum context length|exceeds? (?:the )?(?:available )?context"
    r"|exceed_context_size|max context size|context size has been exceeded|prompt is too long"
    r"|maximum model length|too long to fit|tokens exceed the configured limit"
    r"|greater than max_model_len|context length is only|input token count.{0,20} exceeds"
    r"|tokens \+ `max_new_tokens` must be",
    regex.I,
)
# An example is "Your prompt was flagged".
_CONTENT_FILTER = lazy_pattern(
    r"content_filter'|content_policy|ResponsibleAIPolicy|content management|content filter being"
    r"|(?:input|prompt) was flagged|flagged_input|requires moderation|prompt injection"
)
# An example is "Your credit balance is too low".
_NO_CREDIT = lazy_pattern(
    r"insufficient_quota|credit balance is too low|specified (?:\w+ )?API usage limits"
    r"|billing_hard_limit|billing_not_active"
)
# An example is "API key not valid".
_BAD_KEY = lazy_pattern(
    r"API_KEY_INVALID|API key (?:not valid|expired)|(?:Incorrect|valid) API key"
)
# This matches the names of exception classes that are worth a retry, such as "ReadTimeout".
_RETRYABLE_CLASS_NAME = lazy_pattern(
    r"Connect|Timeout|Protocol|ReadError|APIError|StreamServer|JSONDecode|^ResponseError"
)
# This matches "sk-abc123", the token in "Bearer abc123", and the login in "https://me:pw@host".
_CREDENTIAL = lazy_pattern(r"\bsk-[\w*-]{4,}|(?<=Bearer )\S+|(?<=://)[^/\s@]+(?=@)")

_ERROR_STATUSES = range(400, 600)
# LangChain's classes stand for these statuses, where a client keeps none.
_STATUS_BY_CLASS: dict[type[Exception], int] = {
    langchain_errors.ModelInvalidRequestError: 400,
    langchain_errors.ModelPermissionDeniedError: 403,
    langchain_errors.ModelNotFoundError: 404,
}
_RETRYABLE_CLIENT_STATUSES = (
    HTTPStatus.REQUEST_TIMEOUT,
    HTTPStatus.CONFLICT,
    HTTPStatus.TOO_MANY_REQUESTS,
)


class _Diagnosis(NamedTuple):
    cause: str
    message: str


_DIAGNOSIS_BY_STATUS = {
    401: _Diagnosis("auth", "The key was refused (401). Set a valid key, such as OPENAI_API_KEY."),
    402: _Diagnosis(
        "quota", "The account has no credit left (402). Add some, or choose another model."
    ),
    403: _Diagnosis("auth", "The key may not use this model (403). Use another key or model."),
    404: _Diagnosis(
        "not_found", "No such model (404). Check its name and the base URL (OPENAI_BASE_URL)."
    ),
}


def classify_error(error: Exception, model_name: str, api_key: str = "") -> ModelError | TryAgain:
    """Return TryAgain if a retry may succeed, and otherwise a ModelError that names the cause."""
    status = find_http_status(error)
    summary = format_error(error, api_key)
    if diagnosis := _diagnose(error, status, summary):
        return ModelError(f"{model_name}: {diagnosis.message}", diagnosis.cause)
    description = f"HTTP {status}: {summary}" if status else summary
    if _is_retryable(error, status):
        return TryAgain(description, wait=_parse_retry_after(error))
    return ModelError(f"{model_name} failed: {description}")


def find_http_status(error: BaseException) -> int | None:
    """Return the error's 4xx or 5xx status, wherever its client keeps it, or None."""
    status = getattr(error, "status_code", None)
    if not status:
        response = getattr(error, "response", None)
        status = getattr(response, "status_code", None)
    if not status:
        # Google's client calls it `code`, and its error may be wrapped in another.
        original_error = error.__cause__ or error
        status = getattr(original_error, "code", None)
    if isinstance(status, int) and status in _ERROR_STATUSES:
        return status
    for error_class, implied_status in _STATUS_BY_CLASS.items():
        if _is_or_wraps(error, error_class):
            return implied_status
    return None


def format_error(error: BaseException, api_key: str = "") -> str:
    """Return the error's message as one short line, with any credentials hidden.

    Hidden are `api_key`, the keys in the environment, and whatever looks like a credential.
    """
    text = _extract_message(error)
    environment_keys = [value for name, value in os.environ.items() if name.endswith("API_KEY")]
    for secret in (api_key, *environment_keys):
        if len(secret) >= MIN_SECRET_CHARS:
            text = text.replace(secret, "[key]")
    text = _CREDENTIAL.sub("[key]", text)
    one_line = " ".join(text.split())
    return clip(one_line or type(error).__name__, MAX_ERROR_CHARS)


def _extract_message(error: BaseException) -> str:
    """Return the message in the response's body, or the exception's text if there is none."""
    body = getattr(error, "body", None)
    if isinstance(body, list) and body:
        # Gemini wraps the body in a list.
        body = body[0]
    if not isinstance(body, dict):
        return str(error)
    if isinstance(body.get("error"), dict):
        body = body["error"]
    return str(body.get("message") or error)


def _diagnose(error: Exception, status: int | None, summary: str) -> _Diagnosis | None:
    """Recognise an error that no retry can cure, and say what the user can do about it."""
    bad_key = _Diagnosis("auth", f"The key was refused. Set a valid key. ({summary})")
    overflow = _Diagnosis(
        "overflow",
        f"the prompt does not fit the context window ({summary}). "
        "Shorten the task, draft or documents, or use a model with a larger context.",
    )
    if _is_or_wraps(error, langchain_errors.ContextOverflowError):
        return overflow

    full_text = f"{error} {getattr(error, 'body', '')}"
    # Of all wordings, a filter's is looked for first. It may come with a 403, and it may quote a
    # prompt that contains any of the words below.
    if _CONTENT_FILTER.search(full_text) or _is_or_wraps(error, langchain_errors.ModelRefusalError):
        return _Diagnosis(
            "filter", "a content filter refused the request or reply. Reword the task."
        )
    if _NO_CREDIT.search(full_text):
        return _Diagnosis("quota", "the quota or credit is used up. Check the plan and billing.")
    if status in _DIAGNOSIS_BY_STATUS:
        return _DIAGNOSIS_BY_STATUS[status]
    if _BAD_KEY.search(full_text) or _is_or_wraps(error, langchain_errors.ModelAuthenticationError):
        return bad_key
    if _CONTEXT_OVERFLOW.search(full_text) or status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
        return overflow
    return None


def _is_or_wraps(error: BaseException, error_class: type[Exception]) -> bool:
    return isinstance(error, error_class) or isinstance(error.__cause__, error_class)


def _is_retryable(error: Exception, status: int | None) -> bool:
    if status is not None:
        is_server_error = status >= HTTPStatus.INTERNAL_SERVER_ERROR
        return is_server_error or status in _RETRYABLE_CLIENT_STATUSES
    if getattr(error, "is_retryable", False):
        return True
    # Classes are recognised by name, because the providers' packages may not be installed.
    class_names = " ".join(base.__name__ for base in type(error).__mro__)
    return bool(_RETRYABLE_CLASS_NAME.search(class_names))


def _parse_retry_after(error: BaseException) -> float | None:
    """Return the seconds that the server asks us to wait, or None if it does not say."""
    response = getattr(error, "response", None)
    headers = getattr(response, "headers", {})
    with suppress(KeyError, ValueError):
        milliseconds = float(headers["retry-after-ms"])
        return max(0.0, milliseconds / 1000)
    # Retry-After holds either a number of seconds or a date.
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        retry_time = parsedate_to_datetime(headers["retry-after"])
        return max(0.0, retry_time.timestamp() - time.time())
    return None
