"""Run checks on a draft, and make the mechanical fixes that they offer."""

import inspect
from collections.abc import Sequence
from functools import partial

from reflection_graph.checks.base import Check, CheckInput, CheckResult, DetailedResult
from reflection_graph.concurrency import in_thread, sized
from reflection_graph.errors import CheckError, ReflectionError
from reflection_graph.kinds.replies import Draft
from reflection_graph.state import MOST_PLACES, CheckRecord, Place
from reflection_graph.text import clip

MAX_FEEDBACK = 1500
NOTE_CHARS = 300


async def run_check(check: Check, subject: CheckInput) -> CheckResult:
    try:
        calling = partial(sized, len(subject.draft)) if check.quick else in_thread
        result = await calling(check.run, subject)
        return await result if inspect.isawaitable(result) else result
    except ReflectionError:
        raise
    except Exception as error:
        reason = clip(f"{type(error).__name__}: {error}", 300)
        raise CheckError(f"The check {check.name} raised {reason}. Correct the check.") from error


def record(check: Check, result: CheckResult) -> CheckRecord:
    feedback = result.feedback or check.demand or f"The check {check.name} failed."
    entry = CheckRecord(
        name=check.name,
        source=check.source,
        passed=result.passed,
        feedback="" if result.passed else clip(str(feedback), MAX_FEEDBACK),
        distance=0.0 if result.passed else float(result.distance),
    )
    if isinstance(result, DetailedResult) and result.failures is not None:
        entry["failures"], entry["tests"] = result.failures, result.tests
    if isinstance(result, DetailedResult) and result.query_rows is not None:
        entry["query_rows"] = result.query_rows
    if isinstance(result, DetailedResult) and result.import_failed:
        entry["import_failed"] = True
    if check.needs_judge:
        entry["per_claim"] = True
    if result.spans and not result.passed:
        notes = getattr(result, "notes", ()) or [clip(entry["feedback"], NOTE_CHARS)] * MOST_PLACES
        entry["places"] = [
            Place(span=[int(start), int(end)], feedback=note)
            for (start, end), note in zip(result.spans[:MOST_PLACES], notes, strict=False)
        ]
    return entry


async def run_checks(checks: Sequence[Check], subject: CheckInput) -> list[CheckRecord]:
    return [record(check, await run_check(check, subject)) for check in checks]


async def run_with_fixes(
    checks: Sequence[Check], subject: CheckInput
) -> tuple[Draft, list[str], list[CheckResult]]:
    """The draft, the checks that fixed it, and its results. A fix may break no other check."""
    results, fixes = [await run_check(check, subject) for check in checks], []
    removed: tuple[str, ...] = ()
    for place, check in enumerate(checks):
        if results[place].passed or check.fix is None:
            continue
        mended = await in_thread(check.fix, subject.draft)
        fixed = subject._replace(draft=mended.text)
        if fixed == subject:
            continue
        after = [await run_check(other, fixed) for other in checks]
        harmless = all(new.passed >= old.passed for old, new in zip(results, after, strict=True))
        if harmless and (after[place].passed or after[place].distance < results[place].distance):
            subject, results, removed = fixed, after, (*removed, *mended.removed)
            fixes.append(check.name)
    return Draft(subject.draft, None, removed), fixes, results


def failing(checks: Sequence[Check], draft: str) -> list[CheckResult]:
    """The failures of `plain` checks, which need neither the run nor its event loop."""
    results = (check.run(CheckInput(draft)) for check in checks)
    return [result for result in results if isinstance(result, CheckResult) and not result.passed]
