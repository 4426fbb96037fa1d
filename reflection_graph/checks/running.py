"""Run checks on a draft, and apply the fixes that they offer without a model."""

import inspect
from collections.abc import Sequence
from typing import NamedTuple

from reflection_graph.checks.base import Check, CheckInput, CheckResult, DetailedResult, DraftFile
from reflection_graph.concurrency import in_thread, in_thread_if_long
from reflection_graph.errors import CheckError, ReflectionError
from reflection_graph.io.activity import doing
from reflection_graph.kinds.replies import Draft
from reflection_graph.state import MOST_PLACES, CheckRecord, Place
from reflection_graph.text import clip

MAX_FEEDBACK_CHARS = 1500
MAX_NOTE_CHARS = 300
MAX_ERROR_CHARS = 300


class CheckedDraft(NamedTuple):
    """A draft after any fixes, with the result of each check on it."""

    draft: Draft
    fixed_by: list[str]  # These are the names of the checks whose fixes were kept.
    results: list[CheckResult]


async def run_check(check: Check, subject: CheckInput) -> CheckResult:
    """Run one check without blocking the event loop. An error in it is raised as a CheckError."""
    try:
        if check.quick:
            result = await in_thread_if_long(len(subject.draft), check.run, subject)
        else:
            with doing(f"running {clip(check.name, 40)}"):
                result = await in_thread(check.run, subject)
        return await result if inspect.isawaitable(result) else result
    except ReflectionError:
        raise
    except Exception as error:
        reason = clip(f"{type(error).__name__}: {error}", MAX_ERROR_CHARS)
        raise CheckError(f"The check {check.name} raised {reason}. Correct the check.") from error


def to_record(check: Check, result: CheckResult) -> CheckRecord:
    """Convert a check's result to the plain data that a round stores."""
    feedback = result.feedback or check.demand or f"The check {check.name} failed."
    entry = CheckRecord(
        name=check.name,
        source=check.source,
        passed=result.passed,
        feedback="" if result.passed else clip(str(feedback), MAX_FEEDBACK_CHARS),
        distance=0.0 if result.passed else float(result.distance),
    )
    if isinstance(result, DetailedResult):
        if result.failures is not None:
            entry["failures"] = result.failures
            entry["tests"] = result.tests
        if result.query_rows is not None:
            entry["query_rows"] = result.query_rows
        if result.import_failed:
            entry["import_failed"] = True
    if check.needs_judge:
        entry["per_claim"] = True
    if result.spans and not result.passed:
        entry["places"] = _build_places(result, entry["feedback"])
    return entry


def _build_places(result: CheckResult, feedback: str) -> list[Place]:
    """Pair each span with its note, or with the check's `feedback` if the result has no notes."""
    spans = result.spans[:MOST_PLACES]
    notes = getattr(result, "notes", ())
    if not notes:
        notes = [clip(feedback, MAX_NOTE_CHARS)] * len(spans)
    places = []
    for (start, end), note in zip(spans, notes, strict=False):
        places.append(Place(span=[int(start), int(end)], feedback=note))
        if (start, end) in getattr(result, "protected", ()):
            places[-1]["protected"] = True
    return places


async def run_checks(checks: Sequence[Check], subject: CheckInput) -> list[CheckRecord]:
    """Run the checks one after another, and return their records. No fix is applied."""
    return [to_record(check, await run_check(check, subject)) for check in checks]


async def run_with_fixes(checks: Sequence[Check], subject: CheckInput) -> CheckedDraft:
    """Run the checks, and try the fix of each one that fails.

    A fix is kept if it brings its own check closer to passing and breaks no check that passed.
    """
    results = [await run_check(check, subject) for check in checks]
    fixed_by: list[str] = []
    removed: list[str] = []
    for index, check in enumerate(checks):
        if results[index].passed or check.fix is None:
            continue
        fixed = await in_thread(check.fix, subject)
        if fixed.text == subject.draft:
            continue
        fixed_subject = subject._replace(draft=fixed.text)
        new_results = [await run_check(other, fixed_subject) for other in checks]
        helps = new_results[index].passed or new_results[index].distance < results[index].distance
        if helps and not _breaks_a_check(results, new_results):
            subject = fixed_subject
            results = new_results
            removed.extend(fixed.removed)
            fixed_by.append(check.name)
    return CheckedDraft(Draft(subject.draft, removed=tuple(removed)), fixed_by, results)


def _breaks_a_check(before: Sequence[CheckResult], after: Sequence[CheckResult]) -> bool:
    return any(old.passed and not new.passed for old, new in zip(before, after, strict=True))


def find_failures(checks: Sequence[Check], draft: str, file: DraftFile | None) -> list[CheckResult]:
    """Run checks that need only the draft, without an event loop, and return their failures."""
    results = (check.run(CheckInput(draft, file=file)) for check in checks)
    return [result for result in results if isinstance(result, CheckResult) and not result.passed]
