"""The records that a run keeps. All of them are plain JSON, so any checkpointer stores them."""

from typing import Annotated, Any, Literal, NotRequired

from typing_extensions import TypedDict

from reflection_graph.documents.kinds import Kind
from reflection_graph.documents.limits import FORMAT
from reflection_graph.documents.search import Passage
from reflection_graph.findings import Finding, Severity, Source

MAX_ITERS = 3
MOST_ITERS = 100  # the highest `max_iters` that is accepted
MOST_SAMPLES = 20
MOST_PLACES = 200  # of one check in one round; the next round finds the rest
THRESHOLD = 0.5  # the probability from which a claim or a criterion passes
FAULT_THRESHOLD = 0.05  # below it, one is a fault; between the two, it is in doubt

Action = Literal[
    "initial",
    "draft",
    "repair",
    "mend",
    "shorten",
    "redefine",
    "patch",
    "extend",
    "restart",
    "resample",
    "edit",
    "feedback",
]
StopReason = Literal[
    "approved",
    "max_iters",
    "stalled",
    "budget",
    "error",
    "single_pass",
    "overridden",
    "doubted",
    "protected",
    "rejected",
]
# The critic, a check that needs a judge, or the comparison of independent drafts.
Asker = Literal["critic", "grounded", "keeps-meaning", "samples", "change", "writer", "complete"]
Update = dict[str, Any]


# These five are views of findings, for users.


class Issue(TypedDict):
    """One fault that the critic or a reviewer found."""

    criterion: str
    description: str
    severity: Severity
    quotation: NotRequired[str]  # the words of the draft that are at fault


class Place(TypedDict):
    """One fault that a check found."""

    span: list[int]  # where in the draft it starts and ends
    feedback: str
    # It lies in a document's code or link target, which `fix` reports and never rewrites.
    protected: NotRequired[bool]
    path: NotRequired[str]  # if the draft is a patch, the file that the span is in


class CheckRecord(TypedDict):
    """The verdict of one check on one draft."""

    name: str
    source: Source
    passed: bool
    feedback: str
    distance: float  # the smaller, the closer the draft is to passing
    failures: NotRequired[dict[str, str]]  # failing test -> how it failed
    tests: NotRequired[int]  # how many ran
    set_aside: NotRequired[list[str]]  # self-tests that do not count, as they are likely wrong
    places: NotRequired[list[Place]]
    query_rows: NotRequired[list[dict[str, object]]]  # the first ones
    import_failed: NotRequired[bool]  # the tests could not import the draft
    per_claim: NotRequired[bool]  # its faults are among the round's judgements


class Judgement(TypedDict):
    """The verdict on one claim, criterion, or thing that the task needs."""

    by: Asker
    about: Literal["claim", "criterion", "need"]
    text: str
    passed: bool
    probability: float | None  # that it should pass
    span: list[int] | None  # where in the draft it starts and ends
    evidence: str  # the nearest passage of the sources
    note: str  # for people
    feedback: str  # for the writer: the note, without remarks on how the judging was done
    # It did not pass, yet is no fault but a doubt: it bars approval, and calls for no new draft.
    slight: NotRequired[bool]
    # The narrow questions that a broad criterion was split into, each with its probability.
    questions: NotRequired[dict[str, float]]
    document: NotRequired[str]  # that has the evidence: its source, or else as in "documents[0]"
    field: NotRequired[str]  # of that document, if it is JSON
    is_task: NotRequired[bool]  # the criterion is that the draft does what the task asks
    is_ruling: NotRequired[bool]  # the evidence is how the judge itself would decide the case


class Doubt(TypedDict):
    """Something that could be neither passed nor refused, for a person to read."""

    text: str  # the claim, or the criterion
    span: list[int] | None  # where in the draft it starts and ends
    reason: str
    evidence: str


class Attempt(TypedDict):
    """A draft that waits to be judged."""

    round: int
    action: Action
    draft: str
    findings: list[Finding]  # so far those of its writer, such as that it was cut off
    removed: list[str]  # what the reply held beside the draft
    model: str | None  # that wrote it, unless a person did
    escalated: bool  # that was the strong model
    edited: NotRequired[int]  # the round whose draft it was made from by edits, if it was


class FaultyPart(TypedDict):
    """A sentence, heading or table cell that holds at least one fault."""

    span: list[int]
    faults: list[Finding]  # each with its span
    may_drop: bool  # it is a refused claim, which goes if the model offers no correction
    drop: bool  # it cannot be corrected, so it goes without a model call


class Plan(TypedDict):
    """How the next draft will be written. A strategy keeps here what it has worked out."""

    action: Action
    parts: NotRequired[list[FaultyPart]]  # to mend


class Round(Attempt):
    """A draft with all its findings."""

    fixes: list[str]  # the checks that corrected the draft without a model
    repeat: bool  # an earlier round had the same draft
    resolved: list[str]  # the problems of the best earlier draft that this one is rid of
    broke: list[str]  # the problems that it brought in
    calls: int  # model calls of the run so far


class RoundRecord(Round):
    """A round as users get it, with the keys that `views.py` makes from its findings."""

    flaw: str | None  # why the draft is not whole
    rejected: str | None  # why it may never be returned
    approved: bool
    critique: str
    judged: bool  # the critic read it
    checks: list[CheckRecord]
    issues: list[Issue]
    judgements: list[Judgement]
    agreement: NotRequired[Judgement]  # whether independent drafts do the same, with `samples`


class Lesson(TypedDict):
    """Advice from one failure, for later drafts."""

    what_failed: str
    evidence: str
    cause: str
    next_time: str
    status: Literal["open", "confirmed", "refuted", "recalled"]
    round: int
    diagnosed: bool  # a model has found the cause; otherwise the lesson restates the feedback


CACHE_COUNTS = ("cached_tokens", "cache_write_tokens")


class Usage(TypedDict):
    calls: int
    input_tokens: int
    output_tokens: int
    seconds: float
    cost_usd: float | None
    estimated: bool
    # Of the input tokens, those read from a provider's prompt cache, and those written to it.
    # Records from earlier releases lack them.
    cached_tokens: NotRequired[int]
    cache_write_tokens: NotRequired[int]
    strong_tokens: NotRequired[int]  # in and out, of the model `escalate_to`


class Citable(Passage):
    """A passage with the number by which a draft cites it."""

    id: int
    cited: bool


class Search(TypedDict):
    """One step of research: what was asked, and what the model then found wanting."""

    queries: list[str]
    missing: str
    conflicts: str
    enough: bool


class Brief(TypedDict):
    """What `start` made of the input."""

    task_id: str
    documents: list[str]
    document_names: NotRequired[list[str]]  # each one's source, or ""
    criteria: list[str]
    checks: list[str]
    kind: Kind
    self_tests: dict[str, str]  # test name -> source of a module that holds it


class Result(TypedDict):
    format: int
    task: str
    draft: str
    critique: str
    iterations: int
    approved: bool
    approved_by: list[str]
    stop_reason: StopReason | None
    rounds: list[RoundRecord]
    usage: Usage
    lessons: list[Lesson]
    error: str | None
    derived_checks: list[str]
    # These three have a reducer so that they start empty in a thread from before they existed.
    derived_from: Annotated[dict[str, str], lambda old, new: new]  # the words of the task
    query_rows: Annotated[list[dict[str, Any]], lambda old, new: new]
    doubts: Annotated[list[Doubt], lambda old, new: new]  # on `draft`, the likeliest fault first
    parsed: Any
    skipped: str | None  # why the task gets one pass and no reflection
    suspect_tests: list[str]
    sources: list[Citable]
    research: list[Search]


class State(Result):
    brief: Brief
    settings: dict[str, Any]
    plan: Plan | None
    pending: Attempt | None
    reviewing: bool  # the loop is over, and a person has the last word
    escalated_after: int | None  # the last round before the strong model took over
    queries: list[str]  # what research will search for next


def own_draft(number: int, action: Action, draft: str) -> Attempt:
    """A draft that a person has given."""
    return Attempt(
        round=number,
        action=action,
        draft=draft,
        findings=[],
        removed=[],
        model=None,
        escalated=False,
    )


def new_round(attempt: Attempt) -> Round:
    return Round(**attempt, fixes=[], repeat=False, resolved=[], broke=[], calls=0)


def blank_result(task: str) -> Result:
    """The result before the first round."""
    return Result(
        format=FORMAT,
        task=task,
        draft="",
        critique="",
        iterations=0,
        approved=False,
        approved_by=[],
        stop_reason=None,
        rounds=[],
        usage=no_usage(),
        lessons=[],
        error=None,
        derived_checks=[],
        derived_from={},
        query_rows=[],
        doubts=[],
        parsed=None,
        skipped=None,
        suspect_tests=[],
        sources=[],
        research=[],
    )


def no_usage() -> Usage:
    return Usage(
        calls=0,
        input_tokens=0,
        output_tokens=0,
        seconds=0.0,
        cost_usd=0.0,
        estimated=False,
        cached_tokens=0,
        cache_write_tokens=0,
    )
