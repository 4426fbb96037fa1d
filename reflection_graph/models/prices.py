"""What a model's tokens cost."""

from collections.abc import Callable
from functools import lru_cache

from reflection_graph.models.base import Model

Cost = Callable[[int, int], float]  # input tokens, output tokens -> dollars


def cost_of(model: Model, price: tuple[float, float] | None) -> Cost | None:
    """None when the price is unknown. `price` is in dollars per million input and output tokens."""
    if model.free:
        return lambda read, written: 0.0
    if price:
        return lambda read, written: (read * price[0] + written * price[1]) / 1e6
    return _published(model.name)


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
