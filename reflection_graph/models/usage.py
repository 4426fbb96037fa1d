"""Counting the tokens of a call, and telling from the count that a server truncated the prompt."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from langchain_core.messages import BaseMessage

from reflection_graph.errors import ModelError
from reflection_graph.models.base import UNCACHED, CachedTokens, Request

# No server is expected to have a context window of fewer tokens.
MIN_CONTEXT_WINDOW = 2048
USUAL_BYTES_PER_TOKEN = 4
# Text rarely averages more letters and digits for each token than this.
MAX_ALPHANUMERICS_PER_TOKEN = 6
# The tokens of a truncated prompt are within this many of the window's size.
FULL_WINDOW_TOLERANCE = 5


class TokenCounts(NamedTuple):
    """The tokens of one call. The fields mean the same as in `Reply`."""

    input_tokens: int
    output_tokens: int
    cached: CachedTokens = UNCACHED
    estimated: bool = False


def count_tokens(message: BaseMessage, request: Request) -> TokenCounts:
    """Return the counts that the provider reported with the message, or else estimates."""
    usage = getattr(message, "usage_metadata", None)
    if not usage or not usage["total_tokens"]:
        return _estimate_counts(message, request)

    input_tokens = usage["input_tokens"]
    # Gemini's thinking is billed as output, but shows only in the total.
    output_tokens = max(usage["output_tokens"], usage["total_tokens"] - input_tokens)
    cached = _count_cached_tokens(usage.get("input_token_details") or {})
    cached_total = cached.read + cached.written
    if cached_total > input_tokens:
        # Some gateways leave the cached tokens out of the input. If they are in the total, they
        # were taken for thinking above.
        input_tokens += cached_total
        output_tokens = max(usage["output_tokens"], output_tokens - cached_total)
    return TokenCounts(input_tokens, output_tokens, cached)


def add_up(calls: Sequence[TokenCounts]) -> TokenCounts:
    """Return the tokens of several calls together."""
    cached = CachedTokens(
        read=sum(call.cached.read for call in calls),
        written=sum(call.cached.written for call in calls),
        written_for_an_hour=sum(call.cached.written_for_an_hour for call in calls),
    )
    return TokenCounts(
        input_tokens=sum(call.input_tokens for call in calls),
        output_tokens=sum(call.output_tokens for call in calls),
        cached=cached,
        estimated=any(call.estimated for call in calls),
    )


def require_whole_prompt_read(message: BaseMessage, prompt: str, input_tokens: int) -> None:
    """Raise ModelError if the reported input tokens show that the server truncated the prompt."""
    if _was_prompt_truncated(message, prompt, input_tokens):
        raise ModelError(
            "The prompt does not fit the context window: "
            f"the server read only {input_tokens:,} tokens of it. "
            "Give the model a larger context (on Ollama, OLLAMA_CONTEXT_LENGTH).",
            "overflow",
        )


def _was_prompt_truncated(message: BaseMessage, prompt: str, input_tokens: int) -> bool:
    """Look for three signs that Ollama silently truncated the prompt.

    Any one of them could be chance, so two are needed.
    """
    if len(prompt) < MIN_CONTEXT_WINDOW or input_tokens < 1:
        return False
    is_ollama = message.response_metadata.get("system_fingerprint") == "fp_ollama"
    fills_a_window = _is_about_a_window_size(input_tokens)
    if is_ollama and fills_a_window:
        return True
    if is_ollama or fills_a_window:
        return _has_too_few_tokens(prompt, input_tokens)
    return False


def _has_too_few_tokens(text: str, tokens: int) -> bool:
    """Return whether the text is too long to have been read in so few tokens."""
    alphanumerics = sum(character.isalnum() for character in text)
    return tokens < alphanumerics / MAX_ALPHANUMERICS_PER_TOKEN


def _is_about_a_window_size(tokens: int) -> bool:
    """Return whether the count is close to a power of two that could be a context window."""
    nearest_power_of_two: int = 2 ** round(math.log2(tokens))
    is_close = abs(tokens - nearest_power_of_two) <= FULL_WINDOW_TOLERANCE
    return is_close and nearest_power_of_two >= MIN_CONTEXT_WINDOW


def _estimate_counts(message: BaseMessage, request: Request) -> TokenCounts:
    input_tokens = estimate_tokens(request.text)
    output_tokens = estimate_tokens(str(message.text))
    if request.max_tokens:
        output_tokens = min(output_tokens, request.max_tokens)
    return TokenCounts(input_tokens, output_tokens, estimated=True)


def estimate_tokens(text: str) -> int:
    return len(text.encode(errors="replace")) // USUAL_BYTES_PER_TOKEN + 1


def _count_cached_tokens(input_token_details: dict[str, int]) -> CachedTokens:
    def count(suffix: str) -> int:
        # OpenAI's service tiers put their name in front, as in "flex_cache_read".
        return sum(
            tokens or 0 for name, tokens in input_token_details.items() if name.endswith(suffix)
        )

    # The tokens written are reported as one total, or by how long they are kept, or both ways.
    written_for_an_hour = count("1h_input_tokens")
    written_for_five_minutes = count("5m_input_tokens")
    written = max(count("cache_creation"), written_for_five_minutes + written_for_an_hour)
    return CachedTokens(count("cache_read"), written, written_for_an_hour)
