"""What a model's tokens cost."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple, Protocol

from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.models.base import UNCACHED, CachedTokens

# A price is the dollars for a million input tokens, and for a million output tokens.
Price = tuple[float, float]
TOKENS_PER_PRICE = 1_000_000
# A cost function takes the input tokens and the output tokens, and returns dollars.
Cost = Callable[[int, int], float]
# These are the names that `genai_prices` has for the fields of `CachedTokens`, in their order.
_CACHE_USAGE_NAMES = ("cache_read_tokens", "cache_write_tokens", "cache_write_1h_tokens")
# This captures Bedrock's id of a model, such as "us.amazon.nova-pro-v1:0", even in an ARN.
_BEDROCK_ID = lazy_pattern(
    r"(?:^|[:/])((?:[a-z-]+\.)?"
    r"(?:ai21|amazon|anthropic|cohere|deepseek|meta|mistral|openai|qwen|writer)\.[\w.:-]+)$"
)
# This matches the models whose weights are not published. A server that offers one of them is a
# gateway to its maker, whereas any other model may be running on the user's own hardware.
_CLOSED_MODEL = lazy_pattern(r"(?:chat)?gpt-(?!oss)|o\d|claude|gemini|grok")


class _Listing(NamedTuple):
    """Where to look for a model in the price list. With no provider, the name must imply one."""

    model_name: str
    provider_id: str | None = None
    provider_url: str | None = None


class CacheAwareCost(Protocol):
    """A `Cost` that can also be told how much of the input went through the provider's cache."""

    def __call__(
        self, input_tokens: int, output_tokens: int, cached: CachedTokens = UNCACHED
    ) -> float: ...


def find_cost_function(
    name: str, free: bool, price: Price | None, server_url: str = ""
) -> CacheAwareCost | None:
    """Return the cost function of the model with this name, or None if its price is unknown.

    A free model costs nothing. For any other, `price` takes priority over the published price.
    """
    if free:
        return _make_flat_cost((0.0, 0.0))
    if price:
        return _make_flat_cost(price)
    for listing in _find_listings(name, server_url):
        if cost := _find_published_cost(listing):
            return cost
    return None


def _find_listings(name: str, server_url: str) -> list[_Listing]:
    """Return the entries of the price list that may apply to a model, the likeliest first."""
    # "openai:" names only the protocol, which may serve any provider's model.
    name = name.removeprefix("openai:")
    if name.startswith("ft:"):
        return [_Listing(name, "openai")]
    if bedrock_id := _BEDROCK_ID.search(name):
        return [_Listing(bedrock_id[1], "aws")]

    provider, colon, model_name = name.partition(":")
    by_name = _Listing(model_name, provider) if colon else _Listing(name)
    if not server_url:
        return [by_name]
    listings = [_Listing(name, provider_url=server_url)]
    if colon or _CLOSED_MODEL.match(name):
        listings.append(by_name)
    return listings


def _make_flat_cost(price: Price) -> CacheAwareCost:
    """Return a cost function in which cached input costs as much as any other."""
    input_price, output_price = price

    def cost(input_tokens: int, output_tokens: int, cached: CachedTokens = UNCACHED) -> float:
        return (input_tokens * input_price + output_tokens * output_price) / TOKENS_PER_PRICE

    return cost


@lru_cache(maxsize=128)
def _find_published_cost(listing: _Listing) -> CacheAwareCost | None:
    """Return the cost function from the list in `genai_prices`, or None if it lacks the model."""
    from genai_prices import Usage, calc_price

    @lru_cache(maxsize=1024)
    def cost(input_tokens: int, output_tokens: int, cached: CachedTokens = UNCACHED) -> float:
        cache_counts = zip(_CACHE_USAGE_NAMES, cached, strict=True)
        cache_usage = {usage_name: tokens for usage_name, tokens in cache_counts if tokens}
        usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens, **cache_usage)
        if listing.provider_url:
            price = calc_price(usage, listing.model_name, provider_api_url=listing.provider_url)
        else:
            price = calc_price(usage, listing.model_name, provider_id=listing.provider_id)
        return float(price.total_price)

    try:
        # Pricing a call is the way to learn whether the list has the model.
        cost(1, 1)
    except LookupError:
        return None
    return cost
