"""A budget for a whole batch. Each row sets its share aside first, so the total always holds."""

import asyncio
from collections.abc import Mapping
from typing import Any

Amounts = dict[str, float]  # by the name of the limit


def spent(usage: Mapping[str, Any]) -> Amounts:
    return {
        "max_calls": usage["calls"],
        "max_total_tokens": usage["input_tokens"] + usage["output_tokens"],
        "max_cost": usage["cost_usd"] or 0,
    }


class BatchBudget:
    def __init__(self, limits: Mapping[str, float]) -> None:
        self.free, self.lent, self.empty = dict(limits), 0, False
        self._changed = asyncio.Condition()

    async def borrow(self, wanted: Amounts) -> Amounts | None:
        """What the row may spend: its worst case, or the remainder once no other row is out."""
        async with self._changed:
            await self._changed.wait_for(
                lambda: not self.lent or all(wanted[k] <= left for k, left in self.free.items())
            )
            if self.empty or any(left <= 0 for left in self.free.values()):
                self.empty = True
                return None
            share = {name: min(wanted[name], left) for name, left in self.free.items()}
            self.free = {name: left - share[name] for name, left in self.free.items()}
            self.lent += 1
            return share

    async def repay(self, share: Amounts, used: Amounts) -> None:
        async with self._changed:
            self.free = {name: left + share[name] - used[name] for name, left in self.free.items()}
            self.lent -= 1
            self._changed.notify_all()
