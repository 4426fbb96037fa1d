"""What a model's tokens cost."""

from collections.abc import Callable
from functools import lru_cache

Cost = Callable[[int, int], float]  # input tokens, output tokens -> dollars


def named_cost(name: str, free: bool, price: tuple[float, float] | None) -> Cost | None:
    """None when the price is unknown. `price` is in dollars per million input and output tokens."""
    if free:
        return lambda read, written: 0.0
    if price:
        return lambda read, written: (read * price[0] + written * price[1]) / 1e6
    return _published(name)


@lru_cache(maxsize=128)
def _published(name: str) -> Cost | None:
    from genai_prices import Usage, calc_price

    provider, _, model = name.rpartition(":")

    @lru_cache(maxsize=1024)
    def cost(read: int, written: int) -> float:
        usage = Usage(input_tokens=read, output_tokens=written)
        known = provider if provider not in ("", "openai") else None
        return float(calc_price(usage, model, provider_id=known).total_price)

    try:
        cost(1, 1)
    except LookupError:
        return None
    return cost
