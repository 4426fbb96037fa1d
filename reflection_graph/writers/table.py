"""The ways to get the next draft. The first in the table that applies is taken.

A new one is a `Strategy` that is named here, with its `action` in `state.Action`. A small model
has a table of its own, in `small/table.py`, so name it there too if that should use it.
"""

from collections.abc import Sequence

from reflection_graph.concurrency import in_thread_if_long
from reflection_graph.situation import Situation
from reflection_graph.state import Action, Plan
from reflection_graph.writers.base import Strategy
from reflection_graph.writers.draft import FirstDraftOrEdits
from reflection_graph.writers.project import EditProject
from reflection_graph.writers.repair import Repair
from reflection_graph.writers.resample import SecondOpinion
from reflection_graph.writers.restart import Restart
from reflection_graph.writers.shorten import Shorten

STRATEGIES: Sequence[Strategy] = (
    FirstDraftOrEdits(),
    Shorten(),
    SecondOpinion(),
    Restart(),
    Repair(),
)
PROJECT_STRATEGIES: Sequence[Strategy] = (EditProject(),)


async def choose_plan(strategies: Sequence[Strategy], situation: Situation) -> Plan:
    """The plan of the first strategy that applies. The last in a table always does."""

    def first_plan() -> Plan:
        plans = (strategy.plan(situation) for strategy in strategies)
        return next(plan for plan in plans if plan)

    return await in_thread_if_long(len(situation.state["draft"]), first_plan)


def strategy_for(strategies: Sequence[Strategy], action: Action) -> Strategy | None:
    """The strategy that takes an action. A person's actions have none."""
    return next((strategy for strategy in strategies if strategy.action == action), None)
