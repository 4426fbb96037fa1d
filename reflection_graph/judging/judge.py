"""What the loop needs of a judge, however it is asked."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import Literal

from reflection_graph.errors import CheckError
from reflection_graph.judging.claims import Claim
from reflection_graph.judging.grounds import EXCERPTS, JudgeSources
from reflection_graph.judging.verdict import Verdict
from reflection_graph.run import Run
from reflection_graph.situation import Situation
from reflection_graph.state import Issue, Judgement
from reflection_graph.text import clip

Asker = Literal["grounded", "critic"]
MOST_CLAIMS = 5000
THE_TASK = "Does what the task asks"
STILL_THE_ORIGINAL = "This is still the original. Rewrite it as the task asks."
AGREES = "Agrees with the sources"


class Judge(ABC):
    """For one pass over one draft."""

    def __init__(self, now: Situation, run: Run) -> None:
        self.now, self.run, self.prompts = now, run, now.settings.prompts

    @abstractmethod
    async def supported(self, claims: list[Claim], grounds: JudgeSources) -> list[Judgement]:
        """For `grounded`: one judgement for each claim."""

    @abstractmethod
    async def review(self, draft: str, results: list[str]) -> Verdict:
        """The critic's verdict. `results` is what the checks have to show, such as rows."""

    @property
    def schemas(self) -> list[str]:
        """Of the databases that a query is judged against."""
        return [check.shown for check in self.now.checks if check.kind == "sql"]

    @property
    def criteria(self) -> list[str]:
        """Those that get a verdict each, beside the task. Plain text's usual ones are too broad."""
        now = self.now
        return list(
            dict.fromkeys([*([] if now.has_broad_criteria else now.criteria), *now.feedback])
        )


def on_claim(
    by: Asker, claim: Claim, grounds: JudgeSources, passed: bool, note: str = ""
) -> Judgement:
    return Judgement(
        by=by,
        about="claim",
        text=claim.text,
        passed=passed,
        probability=None,
        span=[claim.start, claim.end],
        evidence=grounds.nearest(claim.text),
        note=f"{note} {EXCERPTS if grounds.excerpted else ''}".strip(),
    )


def on_criterion(criterion: str, passed: bool, note: str = "") -> Judgement:
    return Judgement(
        by="critic",
        about="criterion",
        text=criterion,
        passed=passed,
        probability=None,
        span=None,
        evidence="",
        note=note,
    )


def judged_before(now: Situation, by: Asker) -> dict[str, Judgement]:
    """By their text."""
    rounds = (round_ for round_ in now.judged_alike if round_["action"] != "feedback")
    earlier = (found for round_ in rounds for found in round_.get("judgements", []))
    return {x["text"]: x for x in earlier if (x["by"], x["about"]) == (by, "claim")}


def moved(found: Judgement, claim: Claim) -> Judgement:
    return {**found, "span": [claim.start, claim.end]}


async def each_once(
    now: Situation,
    by: Asker,
    stated: list[Claim],
    judge: Callable[[list[Claim]], Awaitable[list[Judgement]]],
) -> list[Judgement]:
    """A judgement for each claim, at its present place. One that was judged before keeps its own."""
    if len(stated) > MOST_CLAIMS:
        raise CheckError(
            f"The draft makes {len(stated):,} claims, and the judge takes {MOST_CLAIMS:,}. Split it up."
        )
    known = judged_before(now, by)
    if fresh := {claim.text: claim for claim in stated if claim.text not in known}:
        known.update(zip(fresh, await judge([*fresh.values()]), strict=True))
    return [moved(known[claim.text], claim) for claim in stated]


def complaint(doubted: Judgement) -> str:
    """What the writer is told."""
    text, note = clip(doubted["text"], 300), doubted["note"].replace(EXCERPTS, "").strip()
    if doubted["about"] == "criterion":
        return f"Not met: {text.rstrip('.')}. {note}".strip()
    fault = "is not supported" if doubted["by"] == "grounded" else "disagrees with the source"
    says = f'The source says: "{clip(doubted["evidence"], 300)}"' if doubted["evidence"] else ""
    return " ".join(filter(None, [f'"{text}" {fault}.', note, says]))


def issues_of(judgements: list[Judgement]) -> list[Issue]:
    return [
        Issue(
            criterion=AGREES if found["about"] == "claim" else found["text"],
            description=complaint(found),
            severity="critical"
            if found["about"] == "claim" or found["text"] == THE_TASK
            else "moderate",
        )
        for found in judgements
        if not found["passed"]
    ]
