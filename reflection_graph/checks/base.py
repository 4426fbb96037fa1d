"""What a check is, and what it answers."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from reflection_graph.kinds.replies import Draft
from reflection_graph.models.base import FREE, Reply, Request, Steering
from reflection_graph.prompts import joined
from reflection_graph.state import Judgement, Kind, Source


@dataclass(frozen=True)
class CheckResult:
    """A check's verdict. `distance` ranks failing drafts: the smaller, the closer to passing.

    `spans` are the start and end of each fault in the draft. Only those sentences are then rewritten.
    """

    passed: bool
    feedback: str = ""
    distance: float = 1.0
    spans: Sequence[tuple[int, int]] = field(default=(), kw_only=True)


@dataclass(frozen=True)
class DetailedResult(CheckResult):
    """A verdict with more to say, to the critic or about single tests."""

    evidence: str = ""
    failures: dict[str, str] | None = None
    tests: int = 0
    judgements: Sequence[Judgement] = ()
    notes: Sequence[str] = ()  # one for each span
    query_rows: list[dict[str, Any]] | None = None
    import_failed: bool = False  # the tests could not import the draft


PASS = CheckResult(True)


class CheckInput(NamedTuple):
    draft: str
    task: str = ""
    documents: tuple[str, ...] = ()
    ask: Callable[[Request], Awaitable[Reply]] | None = None  # the run's model, within its budget


@dataclass(frozen=True)
class Check:
    name: str
    run: Callable[[CheckInput], CheckResult | Awaitable[CheckResult]]
    demand: str = ""  # what it wants, in words for the generator
    spec: str = ""  # that it was parsed from; a function or a class has none
    source: Source = "checks"
    stated: bool = False  # the task already says it, so the first prompt need not
    quick: bool = False  # linear in the draft, and free of I/O
    plain: bool = False  # it reads the draft alone, so a strategy may try it at will
    kind: Kind | None = None
    dialect: str = ""  # of SQL
    context: str = ""  # what the generator must see to pass: a schema, the tests
    hints: str = ""  # the same, but free to change without making it another check
    steering: Steering = FREE
    trusted: bool = False  # it reads paths or runs code
    paths: tuple[str, ...] = ()  # files whose change makes it another check
    runs_tests: bool = False
    needs_judge: bool = False  # `judging` gives it its `run`
    any_language: bool = False  # the code need not be Python
    parse: Callable[[str], Any] | None = field(default=None, repr=False)  # a passing draft
    fix: Callable[[str], Draft] | None = field(default=None, repr=False)

    @property
    def shown(self) -> str:
        return joined(self.context, self.hints)


def verdict(passed: bool, feedback: str, distance: float = 1.0) -> CheckResult:
    return PASS if passed else CheckResult(False, feedback, distance)


def text_check(name: str, demand: str, judge: Callable[[str], CheckResult], **traits: Any) -> Check:
    return Check(name, lambda it: judge(it.draft), demand, quick=True, plain=True, **traits)
