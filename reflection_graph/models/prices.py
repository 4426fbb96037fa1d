"""What a model's tokens cost."""

from collections.abc import Callable
from functools import lru_cache
from typing import Protocol

from reflection_graph.models.base import UNCACHED, CachedTokens

# A price is the dollars for a million input tokens, and for a million output tokens.
Price = tuple[float, float]
TOKENS_PER_PRICE = 1_000_000
# A cost function takes the input tokens and the output tokens, and returns dollars.
Cost = Callable[[int, int], float]
# These are the names that `genai_prices` has for the fields of `CachedTokens`, in their order.
_CACHE_USAGE_NAMES = ("cache_read_tokens", "cache_write_tokens", "cache_write_1h_tokens")


class CacheAwareCost(Protocol):
    """A `Cost` that can also be told how much of the input went through the provider's cache."""

    def __call__(
        self, input_tokens: int, output_tokens: int, cached: CachedTokens = UNCACHED
    ) -> float: ...


def find_cost_function(name: str, free: bool, price: Price | None) -> CacheAwareCost | None:
    """Return the cost function of the model with this name, or None if its price is unknown.

    A free model costs nothing. For any other, `price` takes priority over the published price.
    """
    if free:
        return _make_flat_cost((0.0, 0.0))
    if price:
        return _make_flat_cost(price)
    return _find_published_cost(name)


def _make_flat_cost(price: Price) -> CacheAwareCost:
    """Return a cost function in which cached input costs as much as any other."""
    input_price, output_price = price

    def cost(input_tokens: int, output_tokens: int, cached: CachedTokens = UNCACHED) -> float:
        return (input_tokens * input_price + output_tokens * output_price) / TOKENS_PER_PRICE

    return cost


@lru_cache(maxsize=128)
def _find_published_cost(name: str) -> CacheAwareCost | None:
    """Return the cost function from the list in `genai_prices`, or None if it lacks the model."""
    from genai_prices import Usage, calc_price

    provider, _, model_name = name.rpartition(":")
    # "openai:" names only the protocol, which may serve any provider's model.
    provider_id = None if provider in ("", "openai") else provider

    @lru_cache(maxsize=1024)
    def cost(input_tokens: int, output_tokens: int, cached: CachedTokens = UNCACHED) -> float:
        cache_counts = zip(_CACHE_USAGE_NAMES, cached, strict=True)
        cache_usage = {usage_name: tokens for usage_name, tokens in cache_counts if tokens}
        usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens, **cache_usage)
        return float(calc_price(usage, model_name, provider_id=provider_id).total_price)

    try:
        # Pricing a call is the way to learn whether the list has the model.
        cost(1, 1)
    except LookupError:
        return None
    return cost
