"""The records that every check shares: its definition, its input and its result."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from reflection_graph.checks.clues import ClueSource
from reflection_graph.documents import markup
from reflection_graph.documents.io.sql.database import Database
from reflection_graph.documents.kinds import Kind
from reflection_graph.documents.kinds.replies import Draft
from reflection_graph.documents.markup.anchors import anchors_of
from reflection_graph.documents.markup.document import Spans, overlaps
from reflection_graph.findings import Details, Finding, Source
from reflection_graph.models.base import NO_STEERING, Reply, Request, Steering
from reflection_graph.prompts import joined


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
    """A verdict with the details that only built-in checks give.

    Attributes:
        evidence: What the check observed, for the critic to read.
        details: What its finding says beside that, such as the tests that failed.
        notes: The feedback for each of `spans`, in the same order.
        protected: Those of `spans` that lie in code or a link target of a file that is being fixed.
        by_file: If the draft is a patch, the verdict on each file that fails, by its name.
        findings: What else it has found, such as on single tests. The check's name is filled in.
    """

    evidence: str = ""
    details: Details = field(default_factory=lambda: Details())
    notes: Sequence[str] = ()
    protected: frozenset[tuple[int, int]] = frozenset()
    by_file: Mapping[str, CheckResult] = field(default_factory=dict)
    findings: Sequence[Finding] = ()


PASS = CheckResult(passed=True)
_NO_PROSE = "Code and link targets must stay as they are."


class DraftFile(NamedTuple):
    """The file that a draft came from, or is meant for.

    Attributes:
        path: Its suffix says which markup the draft has.
        to_bytes: Gives the bytes that the file would hold with a draft as its text: with its own
            encoding, line endings, and white space at either end.
        leading_lines: How many blank lines the file has before the draft begins.
        in_place: The file is being fixed, so a revision must lose nothing of it.
        find_held: Gives the headings of a draft that must stay, each with the link that is the reason.
        follow_links: Raises BrokenLink if a link cannot follow the headings of a draft.
    """

    path: Path
    to_bytes: Callable[[str], bytes] | None = None
    leading_lines: int = 0
    in_place: bool = False
    find_held: Callable[[markup.Document], Mapping[markup.Span, str]] | None = None
    follow_links: Callable[[str], object] | None = None


class CheckInput(NamedTuple):
    """The draft to check and what it was written from. `ask` calls the run's model, within its budget."""

    draft: str
    task: str = ""
    documents: tuple[str, ...] = ()
    ask: Callable[[Request], Awaitable[Reply]] | None = None
    file: DraftFile | None = None

    @property
    def parsed(self) -> markup.Document:
        """The draft, parsed in the format of its file."""
        return markup.parse_file(self.draft, self.file.path if self.file else None)

    def find_protected(self, spans: Sequence[markup.Span]) -> dict[markup.Span, str]:
        """Those of the places that no rewording may touch, each with the reason."""
        document = self.parsed
        reason = "The file cannot be parsed." if document.error else _NO_PROSE
        protected = dict.fromkeys(filter(document.is_protected, spans), reason)
        if not (self.file and self.file.find_held):
            return protected
        anchors = Spans([anchor.span for anchor in anchors_of(document).all])
        for span in filter(anchors.touch, spans):
            for heading, link in self.file.find_held(document).items():
                if overlaps(span, heading):
                    protected[span] = f"The heading must stay, as {link}."
        return protected


@dataclass(frozen=True)
class Check:
    """A test that a draft must pass, with what the loop needs to know about it.

    Attributes:
        name: The name in results and messages. It is unique within a run.
        run: Tests a draft. It may be async.
        demand: What the check wants, as an instruction to the writer.
        spec: The text that the check was parsed from, without any password. It stays the same
            when the check is renamed, and is empty for a function or a class.
        source: Where the check came from, as its record reports it.
        is_in_task: The task already states the demand, so the first prompt need not repeat it.
        quick: `run` takes linear time and does no I/O, so a short draft needs no thread.
        needs_only_draft: `run` needs only the draft, so a strategy may try it on any number of candidates.
        kind: The kind of draft that the check implies, if any.
        dialect: The dialect of SQL that the draft must be written in.
        database: The database that a query is run on.
        context: What the writer must see in order to pass, such as a schema or the tests.
        hints: More for the writer to see. Unlike `context`, it may change between two runs
            without making this a different check.
        steering: What is known of a passing draft before it is written.
        trusted: The check reads paths or runs code.
        paths: The files that it reads. If one of them changes, this is a different check.
        runs_tests: The check runs a test suite.
        needs_judge: `run` is a placeholder: the judge reviews the draft in its place.
        encoder: The repository or folder of the classifier that does so for the judge.
        any_language: The code in the draft need not be Python.
        flags_sentences: Its places are whole sentences, and not unwanted words.
        is_about_wording: A sentence with one of its phrases is to be reworded, and not removed.
        json_schema: The schema that the draft must fit, for a provider's structured output.
        parse: Turns a passing draft into the result's `parsed` value.
        fix: Tries to correct a failing draft without a model.
        find_secrets: Gives the secrets of the project that it runs in, which it may print.
        clues: What its failures in a workspace show of where the fault lies.
        function: The user's own function, if the check is one.
        asks_a_model: That function takes `ask`.
    """

    name: str
    run: Callable[[CheckInput], CheckResult | Awaitable[CheckResult]]
    demand: str = ""
    spec: str = ""
    source: Source = "checks"
    is_in_task: bool = False
    quick: bool = False
    needs_only_draft: bool = False
    kind: Kind | None = None
    dialect: str = ""
    database: Database | None = field(default=None, repr=False, compare=False)
    context: str = ""
    hints: str = ""
    steering: Steering = NO_STEERING
    trusted: bool = False
    paths: tuple[str, ...] = ()
    runs_tests: bool = False
    needs_judge: bool = False
    encoder: str = ""
    any_language: bool = False
    flags_sentences: bool = False
    is_about_wording: bool = False
    json_schema: dict[str, Any] | None = field(default=None, repr=False, hash=False)
    parse: Callable[[str], Any] | None = field(default=None, repr=False)
    fix: Callable[[CheckInput], Draft] | None = field(default=None, repr=False)
    find_secrets: Callable[[], frozenset[str]] | None = field(default=None, repr=False)
    clues: ClueSource | None = field(default=None, repr=False)
    function: Callable[..., Any] | None = field(default=None, repr=False)
    asks_a_model: bool = False

    @property
    def prompt_context(self) -> str:
        """The context and the hints together, as the writer's prompt shows them."""
        return joined(self.context, self.hints)


def verdict(passed: bool, feedback: str, distance: float = 1.0) -> CheckResult:
    """Return `PASS`, or else a failure with this feedback and distance."""
    if passed:
        return PASS
    return CheckResult(passed=False, feedback=feedback, distance=distance)


def with_findings(
    result: CheckResult, findings: Sequence[Finding], evidence: str = ""
) -> DetailedResult:
    return replace(DetailedResult(**vars(result)), findings=findings, evidence=evidence)


def fault_distance(fault_count: int) -> float:
    """Return a distance that is 0 for no faults, and rises towards 1 with each fault."""
    return fault_count / (fault_count + 1)


def text_check(
    name: str, demand: str, check_draft: Callable[[str], CheckResult], **fields: Any
) -> Check:
    """Build a check from a fast function of the draft alone. `fields` are passed on to `Check`."""

    def run(subject: CheckInput) -> CheckResult:
        return check_draft(subject.draft)

    return Check(name, run, demand, quick=True, needs_only_draft=True, **fields)


def prose_check(
    name: str, demand: str, check_document: Callable[[markup.Document], CheckResult], **fields: Any
) -> Check:
    """Like `text_check`, for a function of the parsed draft.

    If the user may switch it off for a passage, it asks `Document.is_switched_off`.
    """

    def run(subject: CheckInput) -> CheckResult:
        result = check_document(subject.parsed)
        fixes_one_file = subject.file is not None and subject.file.in_place
        if fixes_one_file and not check.flags_sentences:
            return _mark_protected(result, subject.find_protected(result.spans))
        return result

    check = Check(name, run, demand, quick=True, needs_only_draft=True, **fields)
    return check


def _mark_protected(result: CheckResult, protected: Mapping[markup.Span, str]) -> CheckResult:
    """Mark the places that `fix` may not rewrite. They go last, since a record keeps only the first."""
    if not protected:
        return result
    detailed = DetailedResult(**vars(result))
    notes = detailed.notes or [result.feedback] * len(result.spans)
    places = sorted(zip(result.spans, notes, strict=True), key=lambda x: x[0] in protected)
    return replace(
        detailed,
        feedback=f"{result.feedback} {next(iter(protected.values()))}",
        spans=[span for span, _ in places],
        notes=[f"{note} {protected[x]}" if x in protected else note for x, note in places],
        protected=frozenset(protected),
    )
