"""What the loop needs of a judge, however it is asked."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from reflection_graph.checks.base import Check
from reflection_graph.errors import ModelError
from reflection_graph.findings import COMPLETE, Finding
from reflection_graph.judge.claims import Claim
from reflection_graph.judge.needs import has_needs
from reflection_graph.judge.rewordings import Rewording
from reflection_graph.judge.sources import JudgeSources
from reflection_graph.prompts import joined, quoted
from reflection_graph.run import Run
from reflection_graph.situation import Situation
from reflection_graph.subjects.edits.loss import Loss


class Submission(NamedTuple):
    """A draft as the critic gets it."""

    draft: str
    evidence: list[str]  # what the checks have to show, such as a query's rows
    passed: list[Check]  # the checks that it is known to pass
    questions: Sequence[str] = ()  # further criteria, which checks have raised


class Judge(ABC):
    """A way of asking the critic's model. One instance serves one pass over one draft."""

    is_small = False  # its overall impression may refuse a draft, but approves none

    def __init__(self, situation: Situation, run: Run) -> None:
        self.situation = situation
        self.run = run
        self.prompts = situation.settings.prompts
        self.expected: Submission | None = None

    def expect_review(self, submission: Submission) -> None:
        """Hear that `review` may follow. A judge that can do both jobs in one call then does."""
        self.expected = submission

    def has_reviewed(self, draft: str) -> bool:
        """Whether `review` would cost nothing, as its answer came with that on the claims."""
        return False

    @abstractmethod
    async def judge_support(self, claims: list[Claim], sources: JudgeSources) -> list[Finding]:
        """For the check `grounded`: one judgement for each claim, on whether it is supported."""

    @abstractmethod
    async def judge_survival(self, rewordings: list[Rewording], draft: str) -> list[Finding]:
        """For the check `keeps-meaning`: one judgement for each, on whether the draft still says it."""

    @abstractmethod
    async def judge_needs(self, draft: str) -> list[Finding]:
        """For the check `complete`: one judgement for each thing that the task needs."""

    @abstractmethod
    async def review(self, submission: Submission) -> list[Finding]:
        """The critic's findings."""

    @abstractmethod
    async def judge_criteria(self, criteria: list[str], draft: str) -> list[Finding]:
        """One judgement for each of these criteria, and none on anything else."""

    @abstractmethod
    async def confirm_changes(self, changes: list[Loss], demand: str) -> bool:
        """Whether the demand, a task or a fault, asks for every one of these changes to a file.

        A reply that cannot be read confirms nothing.
        """

    @property
    def seeks_needs(self) -> bool:
        """Whether the critic asks unbidden if the draft holds what the task needs."""
        return has_needs(self.situation) and not self.situation.has_check(COMPLETE)

    def watches_meaning(self, draft: str) -> bool:
        """Whether the critic asks unbidden if the reworded sentences of a user's file mean the same."""
        situation = self.situation
        if not situation.fixes_one_file or situation.kind.is_code or situation.is_original(draft):
            return False
        return not situation.has_check("keeps-meaning")

    @property
    def schemas(self) -> list[str]:
        """The schemas of the databases that a query runs on."""
        return [check.prompt_context for check in self.situation.checks if check.kind == "sql"]

    @property
    def criteria(self) -> list[str]:
        """The criteria that get a verdict each. A reviewer's feedback counts as one."""
        situation = self.situation
        criteria = [] if situation.has_broad_criteria else situation.criteria
        return list(dict.fromkeys([*criteria, *situation.reviewer_feedback]))


def quote_change(change: Loss) -> str:
    """A change as a judge is shown it."""
    if not change.old:
        return quoted("added", change.new)
    removed = change.passage or change.old
    return joined(quoted("removed", removed), quoted("in-its-place", change.new or "(nothing)"))


class Judges(NamedTuple):
    """Which kind of judge does which job."""

    of_claims: type[Judge]  # for the checks that need a judge
    critic: type[Judge]
    stronger: type[Judge] | None  # for doubts, if a stronger model is at hand


@contextmanager
def blaming_the_judge() -> Iterator[None]:
    """Make a model's error within the block say that it was the judging that failed."""
    try:
        yield
    except ModelError as error:
        raise ModelError(f"The draft could not be judged. {error}", error.cause) from None
