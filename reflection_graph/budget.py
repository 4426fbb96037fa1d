"""Hold a model call to the run's budgets before it is made."""

from reflection_graph.errors import BudgetError
from reflection_graph.models.base import Request, tightest_limit
from reflection_graph.models.prices import CacheAwareCost
from reflection_graph.settings import Settings
from reflection_graph.state import Usage

LEAST_OUTPUT = 16  # tokens; with room for fewer, a call is not worth starting


def fit_to_budget(
    request: Request, settings: Settings, usage: Usage, cost: CacheAwareCost | None
) -> Request:
    """The request with an output limit that the budgets can bear, or else a `BudgetError`."""
    if settings.max_calls and usage["calls"] >= settings.max_calls:
        raise BudgetError(f"All {settings.max_calls} calls are used. Raise max_calls.")
    asked_limit = tightest_limit(request.max_tokens, settings.max_output_tokens)
    limit = asked_limit
    for budget, room in _room_for_output(request, settings, usage, cost).items():
        if room < LEAST_OUTPUT:
            amount = settings.limits[budget]
            raise BudgetError(f"The next call does not fit {budget}={amount:g}. Raise it.")
        limit = tightest_limit(limit, room)
    return request._replace(max_tokens=limit, budgeted=bool(limit and not asked_limit))


def _room_for_output(
    request: Request, settings: Settings, usage: Usage, cost: CacheAwareCost | None
) -> dict[str, int]:
    """How many output tokens each budget leaves, once the request's input is paid for."""
    if not (settings.max_total_tokens or settings.max_cost):
        return {}
    input_tokens = request.max_input_tokens()
    room = {}
    if settings.max_total_tokens:
        used = usage["input_tokens"] + usage["output_tokens"]
        room["max_total_tokens"] = settings.max_total_tokens - used - input_tokens
    if settings.max_cost and cost:
        input_cost = cost(input_tokens, 0)
        cost_per_token = (cost(input_tokens, 1000) - input_cost) / 1000
        dollars_left = settings.max_cost - (usage["cost_usd"] or 0) - input_cost
        if cost_per_token:
            room["max_cost"] = int(dollars_left / cost_per_token)
        elif dollars_left < 0:
            room["max_cost"] = 0
    return room
