"""What a model's tokens cost."""

from collections.abc import Callable
from functools import lru_cache
from typing import Protocol

from reflection_graph.models.base import UNCACHED, Cached

Cost = Callable[[int, int], float]  # input tokens, output tokens -> dollars
_CACHED = ("cache_read_tokens", "cache_write_tokens", "cache_write_1h_tokens")


class Tariff(Protocol):
    """A `Cost` that can also be told how much of the input went through the provider's cache."""

    def __call__(self, read: int, written: int, cached: Cached = UNCACHED) -> float: ...


def named_cost(name: str, free: bool, price: tuple[float, float] | None) -> Tariff | None:
    """None when the price is unknown. `price` is in dollars per million input and output tokens."""
    if free:
        return lambda read, written, cached=UNCACHED: 0.0
    if price:
        return lambda read, written, cached=UNCACHED: (read * price[0] + written * price[1]) / 1e6
    return _published(name)


@lru_cache(maxsize=128)
def _published(name: str) -> Tariff | None:
    from genai_prices import Usage, calc_price

    provider, _, model = name.rpartition(":")

    @lru_cache(maxsize=1024)
    def cost(read: int, written: int, cached: Cached = UNCACHED) -> float:
        parts = {name: tokens for name, tokens in zip(_CACHED, cached, strict=True) if tokens}
        usage = Usage(input_tokens=read, output_tokens=written, **parts)
        known = provider if provider not in ("", "openai") else None
        return float(calc_price(usage, model, provider_id=known).total_price)

    try:
        cost(1, 1)
    except LookupError:
        return None
    return cost
