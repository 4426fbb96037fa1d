"""Checks as reviewers of a draft, and the corrections that they offer without a model."""

import inspect
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from reflection_graph.checks.base import Check, CheckInput, CheckResult, DetailedResult, DraftFile
from reflection_graph.concurrency import in_thread, in_thread_if_long
from reflection_graph.documents.io.activity import doing
from reflection_graph.documents.text import clip
from reflection_graph.errors import CheckError, ReflectionError
from reflection_graph.findings import Finding, finding
from reflection_graph.review import Reviewer
from reflection_graph.state import MOST_PLACES
from reflection_graph.verdict import Verdict
from reflection_graph.views import MAX_FEEDBACK_CHARS

MAX_NOTE_CHARS = 300
MAX_ERROR_CHARS = 300


class Corrected(NamedTuple):
    draft: str
    fixes: list[str]  # the names of the checks whose corrections were kept
    removed: list[str]


class Checking:
    """Some checks at work. `subject` says what they know beside the draft. None runs twice on one text.

    With `may_block`, nothing else waits on the event loop, so checks of text need no thread.
    """

    def __init__(
        self, checks: Sequence[Check], subject: CheckInput, *, may_block: bool = False
    ) -> None:
        self._may_block = may_block
        self._checks = checks
        self._subject = subject
        self._results: dict[tuple[str, str], CheckResult | ReflectionError] = {}

    @property
    def reviewers(self) -> list[Reviewer]:
        return [Reviewer(check.name, partial(self._judge, check)) for check in self._checks]

    async def _judge(self, check: Check, draft: str, so_far: Verdict) -> list[Finding]:
        return to_findings(check, await self._run(check, draft))

    async def _run(self, check: Check, draft: str) -> CheckResult:
        key = check.name, draft
        if key not in self._results:
            try:
                self._results[key] = await run_check(
                    check, self._subject._replace(draft=draft), may_block=self._may_block
                )
            except ReflectionError as error:
                self._results[key] = error
        result = self._results[key]
        if isinstance(result, ReflectionError):
            raise result
        return result

    async def corrected(self, draft: str) -> Corrected:
        """The draft with each correction that brings its check closer to passing, and breaks no other."""
        fixes = []
        removed: list[str] = []
        for check in self._checks:
            if check.fix is None or (await self._run(check, draft)).passed:
                continue
            subject = self._subject._replace(draft=draft)
            is_brief = self._may_block and check.quick
            fixed = check.fix(subject) if is_brief else await in_thread(check.fix, subject)
            if fixed.text != draft and await self._is_better(fixed.text, draft, check):
                draft = fixed.text
                fixes.append(check.name)
                removed += fixed.removed
        return Corrected(draft, fixes, removed)

    async def _is_better(self, new: str, old: str, fixer: Check) -> bool:
        before = await self._run(fixer, old)
        after = await self._run(fixer, new)
        if not (after.passed or after.distance < before.distance):
            return False
        for check in self._checks:
            if not (await self._run(check, new)).passed and (await self._run(check, old)).passed:
                return False
        return True


async def run_check(check: Check, subject: CheckInput, *, may_block: bool = False) -> CheckResult:
    """Run one check without blocking the event loop. An error in it is raised as a CheckError."""
    try:
        if may_block and (check.quick or check.needs_only_draft):
            result = check.run(subject)
        elif check.quick:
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


def to_findings(check: Check, result: CheckResult) -> list[Finding]:
    """One finding on the whole draft, and one for each of the first places at which it fails."""
    found = finding(check.name, "check", "pass", source=check.source)
    if isinstance(result, DetailedResult):
        found["evidence"] = result.evidence
        found.update(result.details)  # type: ignore[typeddict-item]
    given = result.findings[:MOST_PLACES] if isinstance(result, DetailedResult) else ()
    others: list[Finding] = [{**x, "by": x["by"] or check.name} for x in given]
    if result.passed:
        return [found, *others]
    feedback = result.feedback or check.demand or f"The check {check.name} failed."
    found["status"] = "fault"
    found["message"] = clip(str(feedback), MAX_FEEDBACK_CHARS)
    found["distance"] = float(result.distance)
    places = _places(check, result, found["message"])
    for name, of_file in getattr(result, "by_file", {}).items():
        places += [{**x, "path": name} for x in _places(check, of_file, of_file.feedback)]
    places.sort(key=lambda place: "protected" in place)
    return [found, *places[:MOST_PLACES], *others]


def _places(check: Check, result: CheckResult, feedback: str) -> list[Finding]:
    spans = result.spans[:MOST_PLACES]
    notes = getattr(result, "notes", ()) or [clip(feedback, MAX_NOTE_CHARS)] * len(spans)
    places = []
    for (start, end), note in zip(spans, notes, strict=False):
        places.append(finding(check.name, "place", "fault", note, span=[int(start), int(end)]))
        if (start, end) in getattr(result, "protected", ()):
            places[-1]["protected"] = True
    return places


def find_failures(checks: Sequence[Check], draft: str, file: DraftFile | None) -> list[CheckResult]:
    """Run checks that need only the draft, without an event loop, and return their failures."""
    results = (check.run(CheckInput(draft, file=file)) for check in checks)
    return [result for result in results if isinstance(result, CheckResult) and not result.passed]
