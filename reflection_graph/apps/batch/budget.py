"""A budget for a whole batch. Each row reserves its share first, so the total always holds."""

import asyncio
from collections.abc import Mapping
from typing import Any

Amounts = dict[str, float]  # by the name of the limit, such as "max_calls"


def usage_to_amounts(usage: Mapping[str, Any]) -> Amounts:
    """Return how much of each limit a usage record has spent."""
    return {
        "max_calls": usage["calls"],
        "max_total_tokens": usage["input_tokens"] + usage["output_tokens"],
        "max_cost": usage["cost_usd"] or 0,
    }


class BatchBudget:
    """What is left of a batch's limits. Without any limits, every row gets an empty share."""

    def __init__(self, limits: Mapping[str, float]) -> None:
        self.is_exhausted = False
        self._available = dict(limits)
        self._rows_running = 0
        self._changed = asyncio.Condition()

    async def reserve(self, worst_case: Amounts) -> Amounts | None:
        """Wait for a row's share and return it, or return None if the budget is exhausted.

        The share is the row's worst case. It is less only if no running row can give anything back.
        """
        async with self._changed:
            await self._changed.wait_for(lambda: self._covers(worst_case) or not self._rows_running)
            if any(amount <= 0 for amount in self._available.values()):
                self.is_exhausted = True
            if self.is_exhausted:
                return None
            share = {}
            for name in self._available:
                share[name] = min(worst_case[name], self._available[name])
                self._available[name] -= share[name]
            self._rows_running += 1
            return share

    async def release(self, share: Amounts, spent: Amounts) -> None:
        """Give back the part of its share that a finished row did not spend."""
        async with self._changed:
            for name, available in self._available.items():
                self._available[name] = available + share[name] - spent[name]
            self._rows_running -= 1
            self._changed.notify_all()

    def _covers(self, amounts: Amounts) -> bool:
        return all(amounts[name] <= available for name, available in self._available.items())
