"""Hold a model call to the run's budgets before it is made."""

from reflection_graph.errors import BudgetError
from reflection_graph.models.base import CachedTokens, Request, tightest_limit
from reflection_graph.models.clients import LoadedModel
from reflection_graph.settings.resolved import Settings
from reflection_graph.state import Usage

LEAST_OUTPUT = 16  # tokens; with room for fewer, a call is not worth starting


def fit_to_budget(
    request: Request, settings: Settings, usage: Usage, loaded: LoadedModel
) -> Request:
    """The request with an output limit that the budgets can bear, or else a `BudgetError`."""
    if settings.max_calls and usage["calls"] >= settings.max_calls:
        raise BudgetError(f"All {settings.max_calls} calls are used. Raise max_calls.")
    asked_limit = tightest_limit(request.max_tokens, settings.max_output_tokens)
    limit = asked_limit
    for budget, room in _room_for_output(request, settings, usage, loaded).items():
        if room < LEAST_OUTPUT:
            amount = settings.limits[budget]
            raise BudgetError(f"The next call does not fit {budget}={amount:g}. Raise it.")
        limit = tightest_limit(limit, room)
    return request._replace(
        max_tokens=limit,
        budgeted=bool(limit and not asked_limit),
        fitted_limit=bool(request.max_tokens),
    )


def _room_for_output(
    request: Request, settings: Settings, usage: Usage, loaded: LoadedModel
) -> dict[str, int]:
    """How many output tokens each budget leaves, once the request's input is paid for."""
    if not (settings.max_total_tokens or settings.max_cost):
        return {}
    input_tokens = request.max_input_tokens()
    room = {}
    if settings.max_total_tokens:
        used = usage["input_tokens"] + usage["output_tokens"]
        room["max_total_tokens"] = settings.max_total_tokens - used - input_tokens
    cost = loaded.cost
    if settings.max_cost and cost:
        plain_cost = cost(input_tokens, 0)
        cost_per_token = (cost(input_tokens, 1000) - plain_cost) / 1000
        # The whole prompt may be written to the provider's cache, which costs more than reading it.
        for_an_hour = input_tokens if loaded.model.unwrapped.caches_for_an_hour else 0
        all_written = CachedTokens(read=0, written=input_tokens, written_for_an_hour=for_an_hour)
        input_cost = max(plain_cost, cost(input_tokens, 0, all_written))
        dollars_left = settings.max_cost - (usage["cost_usd"] or 0) - input_cost
        if cost_per_token:
            room["max_cost"] = int(dollars_left / cost_per_token)
        elif dollars_left < 0:
            room["max_cost"] = 0
    return room
