"""The records that a run keeps. All of them are plain JSON, so any checkpointer stores them."""

from typing import Annotated, Any, Literal, NotRequired

from typing_extensions import TypedDict

from reflection_graph.errors import SetupError

MAX_ITERS = 3
MOST_ITERS = 100
MAX_CHARS = 2_000_000  # of a task, of a draft, and of all documents together
MOST_PLACES = 200  # of one check in one round; the next round finds the rest
THRESHOLD = 0.5  # the probability from which a claim or a criterion passes
FORMAT = 1
APPROVE = "APPROVE"

Kind = Literal["text", "code", "sql", "email", "report", "analysis", "factual", "tool-args"]
Severity = Literal["critical", "moderate", "minor"]
Source = Literal["checks", "derived_checks", "self_tests"]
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
    "approved", "max_iters", "stalled", "budget", "error", "single_pass", "overridden", "doubted"
]
Update = dict[str, Any]


class Issue(TypedDict):
    criterion: str
    description: str
    severity: Severity


class Place(TypedDict):
    """One fault that a check found."""

    span: list[int]  # where in the draft it starts and ends
    feedback: str


class CheckRecord(TypedDict):
    name: str
    source: Source
    passed: bool
    feedback: str
    distance: float
    failures: NotRequired[dict[str, str]]  # failing test -> how it failed
    tests: NotRequired[int]  # how many ran
    set_aside: NotRequired[list[str]]
    places: NotRequired[list[Place]]
    query_rows: NotRequired[list[dict[str, object]]]  # the first ones
    import_failed: NotRequired[bool]  # the tests could not import the draft
    per_claim: NotRequired[bool]  # its faults are among the round's judgements


class Judgement(TypedDict):
    """The verdict on one claim or one criterion."""

    by: Literal["grounded", "critic"]
    about: Literal["claim", "criterion"]
    text: str
    passed: bool
    probability: float | None  # that it should pass
    span: list[int] | None  # where in the draft it starts and ends
    evidence: str  # the nearest passage of the sources
    note: str
    slight: NotRequired[
        bool
    ]  # a doubt that bars approval, yet is too weak to change the user's words
    questions: NotRequired[dict[str, float]]  # that it was split into, each with its probability


class Attempt(TypedDict):
    """A draft that waits to be judged."""

    round: int
    action: Action
    draft: str
    flaw: str | None  # why the draft is not whole
    removed: NotRequired[list[str]]  # what the reply held beside the draft
    model: NotRequired[str | None]  # that wrote it, unless a person did
    escalated: NotRequired[bool]  # that was the strong model


class Plan(TypedDict):
    """How the next draft is to be got."""

    action: Action
    part: NotRequired[str]  # of the best draft, if no more is written again
    needs: NotRequired[dict[str, int]]  # phrases, and how often each is lacking


class Round(Attempt):
    critique: str
    checks: list[CheckRecord]
    judged: bool  # the critic read it
    issues: list[Issue]
    judgements: NotRequired[list[Judgement]]
    approved: bool
    fixes: list[str]
    rejected: str | None  # why it may never be returned
    repeat: bool
    resolved: list[str]
    broke: list[str]
    calls: int  # model calls of the run so far


class Lesson(TypedDict):
    what_failed: str
    evidence: str
    cause: str
    next_time: str
    status: Literal["open", "confirmed", "refuted", "recalled"]
    round: int


class Usage(TypedDict):
    calls: int
    input_tokens: int
    output_tokens: int
    seconds: float
    cost_usd: float | None
    estimated: bool
    strong_tokens: NotRequired[int]  # in and out, of the model `escalate_to`


class Passage(TypedDict):
    file: str
    passage: int
    title: str
    text: str


class Citable(Passage):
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
    rounds: list[Round]
    usage: Usage
    lessons: list[Lesson]
    error: str | None
    derived_checks: list[str]
    # Each with the task's words for it. A key with a reducer starts empty, also in older threads.
    derived_from: Annotated[dict[str, str], lambda old, new: new]
    query_rows: Annotated[list[dict[str, Any]], lambda old, new: new]
    parsed: Any
    skipped: str | None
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


def no_usage() -> Usage:
    return Usage(
        calls=0, input_tokens=0, output_tokens=0, seconds=0.0, cost_usd=0.0, estimated=False
    )


def require_size(what: str, size: int) -> None:
    if size > MAX_CHARS:
        raise SetupError(f"{what} is too long: the limit is {MAX_CHARS:,} characters. Split it up.")


def texts(name: str, value: object) -> list[str]:
    if value is None:
        return []
    if not isinstance(value, list | tuple) or not all(isinstance(item, str) for item in value):
        raise SetupError(f"{name} must be a list of strings.")
    return [item for item in value if item.strip()]


def require_format(found: object, what: str) -> None:
    if found != FORMAT:
        raise SetupError(
            f"{what} has format {found}, and this release reads format {FORMAT}. "
            "It was left untouched; upgrade reflection-graph to open it."
        )
