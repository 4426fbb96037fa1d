"""`--dry-run`: what a batch would ask, and roughly what it would cost. No model is called."""

from dataclasses import dataclass, field
from typing import NamedTuple

from reflection_graph.apps.batch.definition import Batch, PreparedRow
from reflection_graph.documents.text import clip
from reflection_graph.models.clients import find_cost_by_name
from reflection_graph.models.names import default_spec, is_local
from reflection_graph.settings.resolved import Settings

ROWS_SHOWN = 3
TASK_CHARS_SHOWN = 500
DETAIL_CHARS_SHOWN = 200
# The estimate assumes these sizes.
CHARS_PER_TOKEN = 4
PROMPT_TOKENS = 150
DRAFT_TOKENS = 300
VERDICT_TOKENS = 80


class _Speed(NamedTuple):
    """How many tokens a model reads and writes in a second."""

    reading: int
    writing: int


LOCAL_SPEED = _Speed(reading=23, writing=9)
HOSTED_SPEED = _Speed(reading=5000, writing=60)


class _Workload(NamedTuple):
    """What the writer or the critic reads and writes in one round of all the rows."""

    model: str
    input_tokens: int
    output_tokens: int


@dataclass
class _Survey:
    """What one pass over the rows found."""

    tasks: int = 0
    input_tokens: int = 0
    preview_lines: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def describe_dry_run(batch: Batch, concurrency: int) -> list[str]:
    """Return lines that show the models, the first tasks and errors, and an estimate."""
    settings = batch.settings
    survey = _survey_rows(batch)
    writer = str(settings.model or default_spec())
    workloads = [_Workload(writer, survey.input_tokens, survey.tasks * DRAFT_TOKENS)]
    critic = "none"
    if settings.critic is not False:
        critic = str(settings.critic or writer)
        critic_input_tokens = survey.input_tokens + survey.tasks * DRAFT_TOKENS
        workloads.append(_Workload(critic, critic_input_tokens, survey.tasks * VERDICT_TOKENS))

    rounds = settings.max_iters
    dollars = _estimate_dollars(workloads, survey.tasks, settings)
    seconds = _estimate_seconds(workloads, survey.tasks, settings, concurrency)
    cost_range = "unknown (give --price)"
    if dollars is not None:
        cost_range = f"${dollars:.2f} to ${dollars * rounds:.2f}"

    lines = [
        f"Model: {writer}; critic: {critic}",
        *survey.preview_lines,
        f"{survey.tasks} rows to run, {len(survey.errors)} with an error.",
        *survey.errors[:ROWS_SHOWN],
        f"Estimate for 1 to {rounds} rounds of {DRAFT_TOKENS}-token drafts: cost {cost_range}, "
        f"time {seconds / 60:.1f} to {seconds * rounds / 60:.1f} minutes.",
    ]
    if settings.escalate_to:
        lines.append(f"A row that {settings.escalate_to} takes over comes on top, at its price.")
    return lines


def _survey_rows(batch: Batch) -> _Survey:
    survey = _Survey()
    for prepared in batch.prepare_rows():
        if prepared.row.error:
            first_line = prepared.row.error.partition("\n")[0]
            survey.errors.append(first_line)
            continue
        survey.tasks += 1
        input_chars = len(str(batch.add_shared_documents(prepared.row_input)))
        survey.input_tokens += input_chars // CHARS_PER_TOKEN + PROMPT_TOKENS
        if survey.tasks <= ROWS_SHOWN:
            survey.preview_lines += _format_preview(prepared)
    return survey


def _format_preview(prepared: PreparedRow) -> list[str]:
    """Return a line for the row's task, and one for each of its documents, checks and criteria."""
    task = clip(prepared.row_input["task"], TASK_CHARS_SHOWN)
    lines = [f"Row {prepared.row.number}: {task}"]
    for key in ("documents", "checks", "criteria"):
        for text in prepared.row_input.get(key, []):
            one_line = " ".join(text.split())
            lines.append(f"  {clip(one_line, DETAIL_CHARS_SHOWN)}")
    return lines


def _estimate_dollars(workloads: list[_Workload], tasks: int, settings: Settings) -> float | None:
    """Return the cost of one round of all the rows, or None if a price is unknown."""
    calls = max(1, tasks)
    dollars = 0.0
    for workload in workloads:
        cost = find_cost_by_name(workload.model, settings.price)
        if cost is None:
            return None
        # A price may rise with the size of a call, so the average call is priced, not the total.
        dollars += calls * cost(workload.input_tokens // calls, workload.output_tokens // calls)
    return dollars


def _estimate_seconds(
    workloads: list[_Workload], tasks: int, settings: Settings, concurrency: int
) -> float:
    """Return the time for one round of all the rows, within the rate limit if there is one."""
    seconds = 0.0
    for workload in workloads:
        if is_local(workload.model):
            speed = LOCAL_SPEED
            parallel_calls = 1
        else:
            speed = HOSTED_SPEED
            parallel_calls = min(concurrency, max(1, tasks))
        reading_seconds = workload.input_tokens / speed.reading
        writing_seconds = workload.output_tokens / speed.writing
        seconds += (reading_seconds + writing_seconds) / parallel_calls

    calls_per_second = getattr(settings.rate_limiter, "requests_per_second", None)
    if calls_per_second:
        seconds = max(seconds, tasks * len(workloads) / calls_per_second)
    return seconds
