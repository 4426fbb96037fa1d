"""The ways to get the next draft. The first in the table that applies is taken."""

from collections.abc import Sequence

from reflection_graph.concurrency import sized
from reflection_graph.situation import Situation
from reflection_graph.state import Action, Plan
from reflection_graph.strategies import (
    draft,
    extend,
    mend,
    patch,
    redefine,
    repair,
    resample,
    restart,
    shorten,
)
from reflection_graph.strategies.base import Strategy

Table = Sequence[Strategy]
STRATEGIES: Table = (
    draft.FirstDraft(),
    mend.Mend(),
    shorten.Shorten(),
    patch.Patch(),
    extend.Extend(),
    resample.SecondOpinion(),
    redefine.Redefine(),
    restart.Restart(),
    repair.Repair(),
)


async def choose(table: Table, now: Situation) -> Plan:
    plans = filter(None, (strategy.plan(now) for strategy in table))
    return await sized(len(now.state["draft"]), next, plans)


def taking(table: Table, action: Action) -> Strategy | None:
    """The strategy of an action. A person's actions have none."""
    return next((strategy for strategy in table if strategy.action == action), None)
