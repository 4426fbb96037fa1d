"""The one path from a draft to its findings. It needs no graph, and no model unless a reviewer does."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from reflection_graph.errors import ReflectionError
from reflection_graph.findings import Finding, finding
from reflection_graph.verdict import Verdict


class Reviewer(NamedTuple):
    """A guard, a check, the critic or a stronger judge."""

    name: str
    # It gets the draft, and the verdict of the reviewers before it.
    judge: Callable[[str, Verdict], Awaitable[list[Finding]]]


Stage = Sequence[Reviewer]


class Review(NamedTuple):
    findings: list[Finding]
    error: ReflectionError | None = None  # that kept a reviewer from judging

    @property
    def verdict(self) -> Verdict:
        return Verdict(self.findings)

    def verdict_or_raise(self) -> Verdict:
        if self.error:
            raise self.error
        return self.verdict


async def review(draft: str, stages: Sequence[Stage], earlier: Sequence[Finding] = ()) -> Review:
    """Run the stages in their order, the cheapest first, until one finds something to cure.

    Whatever is left out is on record as `unjudged`, so a review that ends early approves nothing.
    With `earlier`, it goes on from such a review.
    """
    findings = [found for found in earlier if found["status"] != "unjudged"]
    for stage in filter(None, stages):
        so_far = Verdict(findings)
        if so_far.problems or so_far.rejection:
            return Review([*findings, _unjudged(stage[0])])
        for reviewer in stage:
            try:
                new = await reviewer.judge(draft, Verdict(findings))
            except ReflectionError as error:
                return Review([*findings, _unjudged(reviewer, str(error))], error)
            findings = _merged(findings, new)
    return Review(findings)


def _unjudged(reviewer: Reviewer, reason: str = "") -> Finding:
    return finding(reviewer.name, "change", "unjudged", reason)


def _merged(findings: list[Finding], new: list[Finding]) -> list[Finding]:
    """A finding takes the place of an earlier doubt or note about the same thing."""

    def subject(found: Finding) -> tuple[object, ...]:
        return found["by"], found["about"], found["text"], tuple(found["span"] or ())

    open_places = {
        subject(x): n for n, x in enumerate(findings) if x["status"] in ("doubt", "note")
    }
    merged = list(findings)
    for found in new:
        if subject(found) in open_places:
            merged[open_places.pop(subject(found))] = found
        else:
            merged.append(found)
    return merged
