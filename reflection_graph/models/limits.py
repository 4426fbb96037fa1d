"""Choosing the output limit to send. What a budget leaves may be more than a server accepts."""

import regex

from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.models.base import USUAL_OUTPUT_TOKENS, Request, tightest_limit

# A server is assumed to accept an output limit of this many tokens until it refuses one.
ASSUMED_SERVER_LIMIT = 128_000

# This matches a name of the output limit, such as "max_tokens" or "maxOutputTokens".
_LIMIT_NAME = lazy_pattern(r"max_?(?:completion|output|new)?_?tokens", regex.I)
# This matches a complaint about a value's size, such as "is too large" or "must be <= 8192".
_SIZE_COMPLAINT = lazy_pattern(
    r"too (?:large|big|high)|less than|at most|range|exceed|maximum|must be|[<>]"
)
# This matches the number in "at most 8192 tokens", but not the one in "claude-3-20240229".
_TOKEN_COUNT = lazy_pattern(r"(?<![\w-])\d{4,}(?![\w-])")
# This captures the context window in "maximum context length is 4096" or "max_model_len=4096".
_CONTEXT_WINDOW = lazy_pattern(
    r"(?:context length (?:is|of) (?:only )?|max_model_len=[a-z_=]*|<= )(\d+)"
)


def says_limit_is_too_large(error_text: str) -> bool:
    """Return whether an error refuses the output limit's value, as opposed to its name."""
    return bool(_LIMIT_NAME.search(error_text) and _SIZE_COMPLAINT.search(error_text))


class OutputLimit:
    """Fits a budget's output limit to one server. A limit that a user set is left alone.

    Attributes:
        user_limit: The limit that is set on the user's own chat model.
        server_limit: The highest limit that the server accepts, as far as is known.
        context_window: The tokens that prompt and reply may take together, once that is known.
    """

    def __init__(self, user_limit: int | None = None) -> None:
        self.user_limit = user_limit
        self.server_limit = ASSUMED_SERVER_LIMIT
        self.context_window: int | None = None
        # These are the limits for retrying refused requests, keyed by the request's hash.
        self._retry_limits: dict[int, int | None] = {}

    def choose(self, request: Request) -> int | None:
        """Return the limit to send with the request, or None to send no limit."""
        limit = request.max_tokens
        if limit and request.budgeted:
            if self.context_window and limit >= self.context_window:
                # No reply can outgrow the window, so the budget holds without a limit.
                return self.user_limit
            limit = min(limit, self.server_limit)
            if self._retry_limits:
                limit = self._retry_limits.get(_hash_request(request), limit)
        return tightest_limit(limit, self.user_limit)

    def drop_after_overflow(self, request: Request, error_text: str) -> None:
        """Retry without the budget's limit, after prompt and limit overflowed the context window.

        The budget still holds, because the window leaves the reply less room than the limit did.
        """
        if match := _CONTEXT_WINDOW.search(error_text):
            self.context_window = int(match[1])
        self._retry_limits[_hash_request(request)] = None

    def lower_after_refusal(self, request: Request, sent_limit: int, error_text: str) -> None:
        """Adopt the maximum that the error states, or else retry with the usual limit."""
        numbers = [int(digits) for digits in _TOKEN_COUNT.findall(error_text)]
        lower_numbers = [number for number in numbers if number < sent_limit]
        if lower_numbers and _LIMIT_NAME.search(error_text):
            self.server_limit = min(self.server_limit, max(lower_numbers))
        elif sent_limit > USUAL_OUTPUT_TOKENS:
            self._retry_limits[_hash_request(request)] = USUAL_OUTPUT_TOKENS


def _hash_request(request: Request) -> int:
    return hash((request.text, request.max_tokens))
