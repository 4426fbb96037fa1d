"""The vote among independent drafts: which of them goes on, and whether the others confirm it."""

from typing import Any, NamedTuple

from reflection_graph.documents.text import format_count
from reflection_graph.findings import SAMPLES, Finding, as_doubt
from reflection_graph.judge.behaviour import Comparer
from reflection_graph.judge.judgements import on_criterion
from reflection_graph.state import Attempt

CRITERION = "Independent drafts do the same"
# In a trial on SQL, four of five that agreed were nearly always right, and fewer showed nothing.
AGREEING_SHARE = 0.8


class Sample(NamedTuple):
    draft: Attempt
    behaviour: Any  # None if it could not be seen


class Vote:
    """Only drafts that pass the checks are added."""

    def __init__(self, comparer: Comparer[Any], most_samples: int) -> None:
        self.comparer = comparer
        self.quorum = max(2, int(AGREEING_SHARE * most_samples))
        self.groups: list[list[Sample]] = []  # of those that do the same, the largest first
        self.unseen: list[Attempt] = []

    async def add(self, draft: Attempt) -> None:
        self.unseen.append(draft)  # where it stays if the next line raises
        behaviour = await self.comparer.observe(draft["draft"])
        if behaviour is None:
            return
        sample = Sample(self.unseen.pop(), behaviour)
        for group in self.groups:
            if not self.comparer.difference(group[0].behaviour, behaviour):
                group.append(sample)
                break
        else:
            self.groups.append([sample])
        self.groups.sort(key=self._strength, reverse=True)

    def _strength(self, group: list[Sample]) -> tuple[bool, int]:
        return not self.comparer.is_blank(group[0].behaviour), len(group)

    @property
    def winner(self) -> Attempt | None:
        if self.groups:
            return self.groups[0][0].draft
        return self.unseen[0] if self.unseen else None

    def is_settled(self, samples_left: int) -> bool:
        """Whether the winner is confirmed; or can no longer be, and cannot be overtaken either."""
        if not self.groups or self.comparer.is_blank(self.groups[0][0].behaviour):
            return False
        sizes = [*map(len, self.groups), 0]
        if self._is_confirmed(sizes[0], sum(sizes)):
            return True
        may_be_confirmed = self._is_confirmed(sizes[0] + samples_left, sum(sizes) + samples_left)
        may_be_overtaken = sizes[1] + samples_left > sizes[0]
        return not may_be_confirmed and not may_be_overtaken

    def _is_confirmed(self, supporters: int, voters: int) -> bool:
        return supporters >= self.quorum and supporters >= AGREEING_SHARE * voters

    def judgement(self, drawn: int) -> Finding:
        judgement = on_criterion(CRITERION, passed=True)
        judgement["by"] = SAMPLES
        if not self.groups:
            return as_doubt(
                judgement, "What the drafts do could not be seen, so none is confirmed."
            )
        winners, *others = self.groups
        behaviour = winners[0].behaviour
        tally = f"{len(winners)} of {format_count(drawn, 'draft')} gave this result."
        if self.comparer.is_blank(behaviour):
            return as_doubt(judgement, f"{tally} But it is empty, as that of a wrong one often is.")
        if self._is_confirmed(len(winners), sum(map(len, self.groups))):
            judgement["remark"] = tally
            return judgement
        if not others:
            return as_doubt(judgement, f"{tally} Too few passed the checks to confirm it.")
        rival = others[0][0]
        difference = self.comparer.difference(behaviour, rival.behaviour)
        judgement["evidence"] = rival.draft["draft"]
        return as_doubt(judgement, f"{tally} They differ: {difference}.")
