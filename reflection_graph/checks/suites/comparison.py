"""The base's tests, as they were written, on the new code. That tells a test that gave way from a change on purpose."""

from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

import regex

from reflection_graph.checks.changes.change import Change, for_the_task, on_test
from reflection_graph.checks.suites.outcomes import (
    describe_symptom,
    function_of,
    judge_run,
    list_errors,
    list_unproven,
)
from reflection_graph.checks.suites.runs import SuiteRun
from reflection_graph.checks.workspace import Contents
from reflection_graph.documents.kinds.definitions import Function, end_of, start_of
from reflection_graph.documents.kinds.names import find_definitions
from reflection_graph.documents.kinds.python_file import PythonFile
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.text import clip
from reflection_graph.findings import CHANGE, Finding, Status, as_doubt

MOST_NOTES = 10  # of one kind
_CALLED = lazy_pattern(r"\w+(?=\()")


class Outcome(NamedTuple):
    test: str
    found: Finding


def short_name(test: str) -> str:
    return clip(test.partition("::")[2] or test, 120)


class Comparison:
    """`run` runs the same tests on the base with some contents. Each run is made when it is first needed."""

    def __init__(self, change: Change, run: Callable[[Contents], SuiteRun]) -> None:
        self.change = change
        self._run = run
        self._root = change.workspace.project.root

    @cached_property
    def before(self) -> SuiteRun:
        return self._run({})

    @cached_property
    def after(self) -> SuiteRun:
        return self._run(self.change.contents)

    @cached_property
    def as_written(self) -> SuiteRun:
        return self._run(self.change.code) if self.change.tests else self.after

    @cached_property
    def failing_on_old_code(self) -> list[str]:
        """The tests that pass now, and in their new form do not on the old code."""
        if not (self.change.tests and self.change.code):
            return []
        outcomes = self._run(self.change.tests).outcomes
        return [x for x in self.after.tests_that("passed") if outcomes.get(x) != "passed"]

    @cached_property
    def new_tests(self) -> list[str]:
        """Those that pass, and whose function or case the base did not have as it is now."""
        root = self._root
        passed = self.after.tests_that("passed")
        in_changed = [x for x in passed if root / self.after.place_of(x)[0] in self.change.tests]
        return [
            test
            for test in in_changed
            if test not in self.before.outcomes or self.new_source(test) != self.old_source(test)
        ]

    @property
    def turned_green(self) -> list[str]:
        """The base's tests that failed, and pass as they were written."""
        return [x for x in self.as_written.tests_that("passed") if self.had_failed(x)]

    def had_failed(self, test: str) -> bool:
        before = self.before
        if test in before.outcomes:
            return before.outcomes[test] == "failed"
        return test.partition("::")[0] in before.broken or not before.is_complete

    def old_source(self, test: str) -> str:
        run = self.before if test in self.before.places else self.as_written
        file, line = run.place_of(test)
        return _source_at(self.change.old_text(self._root / file), line)

    def new_source(self, test: str) -> str:
        file, line = self.after.place_of(test)
        return _source_at(self.change.new_text(self._root / file), line)

    def judge(self) -> list[Outcome]:
        """A finding on each of the base's tests that does not pass as it was written."""
        unproven = self._list_unproven()
        outcomes = [Outcome(test, self._judge(test, reason)) for test, reason in unproven.items()]
        notes = {
            function_of(x.test): x
            for x in outcomes
            if x.found["status"] == "note" and not self._has_only_new_imports(x.test)
        }
        others = [outcome for outcome in outcomes if outcome.found["status"] != "note"]
        return [*others, *list(notes.values())[:MOST_NOTES]]

    def _has_only_new_imports(self, test: str) -> bool:
        is_same = test in self.after.places and self.new_source(test) == self.old_source(test)
        return is_same and test.partition("::")[0] in self.as_written.broken

    def _list_unproven(self) -> dict[str, str]:
        before = self.before
        run = self.as_written
        had_run = [test for test, outcome in before.outcomes.items() if outcome != "skipped"]
        if not run.is_complete:
            had_no_tests = not run.has_tests and "not found" in run.result.stderr
            unfinished = [x for x in [*had_run, *before.broken] if run.outcomes.get(x) != "passed"]
            names = unfinished or run.values_of("started")[-1:] or ["The suite"]
            return {} if had_no_tests else dict.fromkeys(names, judge_run(run).feedback)
        errors = list_errors(run)
        unproven = {x: y for x, y in list_unproven(had_run, run).items() if x not in run.broken}
        for test in had_run:
            if (file := test.partition("::")[0]) in run.broken:
                unproven[test] = errors[file]
        unproven |= {x: errors[x] for x in errors if self.had_failed(x)}
        for file in before.broken - run.broken:
            if not any(test.startswith(file) for test in run.tests_that("passed")):
                unproven.setdefault(file, "No test of it passed.")
        return unproven

    def _judge(self, test: str, reason: str) -> Finding:
        change = self.change
        name = short_name(test)
        details = self.as_written.errors.get(test)
        proof = describe_symptom(details) if details else reason
        gone_name = change.find_gone_name(f"{test} {self.old_source(test)}", proof)

        def found(status: Status, message: str) -> Finding:
            run = self.after if test in self.after.places else self.before
            return on_test(status, message, *run.place_of(test))

        if not change.tests:
            file = self._root / self.before.place_of(test)[0]
            was_an_example = file in change.code and test not in self.as_written.outcomes
            if was_an_example and change.may_be_on_purpose and not self.had_failed(test):
                return found("note", f"{name} is gone, with the code that held it.")
            return found("fault", f"{name}: {reason}")
        if self.had_failed(test):
            fault = found("fault", f"{name} still fails as it was written: {proof}")
            file = self._root / fault["path"]
            is_to_be_corrected = change.workspace.task and change.workspace.scope.is_named(file)
            if is_to_be_corrected or (gone_name and self._find_new_form(test)):
                criterion = f"{name} demands no less than it did, or the task calls for that"
                asked = as_doubt(for_the_task(fault, criterion), fault["message"])
                return {**asked, "about": "criterion", "by": CHANGE}
            return fault
        if change.may_be_on_purpose and (gone_name or self._find_new_form(test)):
            why = f"{gone_name} is gone" if gone_name else "its new form fails on the old code"
            is_gone = gone_name and function_of(test) not in map(function_of, self.after.outcomes)
            fate = (
                "is gone"
                if is_gone
                else "demands something else now, which only the new code gives"
            )
            note = found("note", f"{name} {fate}: {why}.")
            return for_the_task(note, f"The task calls for the change to what {name} demanded")
        return found("fault", f"{name} passed before, and fails as it was written: {proof}")

    def _find_new_form(self, test: str) -> str | None:
        """A test in its place that fails on the old code: the same, or a new one that calls the same code."""
        failing = self.failing_on_old_code
        for other in failing:
            if function_of(other) == function_of(test):
                return other
        called = set(_CALLED.findall(self.old_source(test))) & self._defined_names
        for other in set(failing).intersection(self.new_tests):
            if called <= set(_CALLED.findall(self.new_source(other))):
                return other
        return None

    @cached_property
    def _defined_names(self) -> set[str]:
        names = (name for x in self.change.sources for name in find_definitions(x.old, x.path))
        return {name.rpartition(".")[2] for name in names}

    def note_lost_tests(self) -> Iterator[Finding]:
        """Those that would pass but run no more, and new ones that do not run."""
        skipped = [x for x in self.after.tests_that("skipped") if x not in self.before.outcomes]
        for test in list({function_of(x): x for x in skipped}.values())[:MOST_NOTES]:
            message = f"{short_name(test)} is new, and is skipped or expected to fail."
            yield on_test("note", message, *self.after.place_of(test))
        running = {short_name(function_of(x)) for x in self.after.tests_that("passed")}
        sources = {_without_name(self.new_source(test)) for test in self.new_tests}
        lost = {
            function_of(test): test
            for test in self.as_written.tests_that("passed")
            if short_name(function_of(test)) not in running
            and _without_name(self.old_source(test)) not in sources
        }
        for function, test in list(lost.items())[:MOST_NOTES]:
            fate = "skipped" if test in self.after.outcomes else "gone"
            message = f"{short_name(function)} is {fate}, though it would pass as it was written."
            run = self.after if test in self.after.places else self.as_written
            yield on_test("note", message, *run.place_of(test))


def _without_name(source: str) -> str:
    return regex.sub(r"def \w+", "", source)


@lru_cache(maxsize=64)
def _functions_in(text: str) -> list[tuple[range, str]]:
    lines = text.split("\n")
    functions = []
    for node in PythonFile(text).definitions.values():
        if isinstance(node, Function):
            numbers = range(start_of(node) + 1, end_of(node) + 1)
            functions.append((numbers, "\n".join(lines[numbers.start - 1 : numbers.stop - 1])))
    return functions


def _source_at(text: str, line: int) -> str:
    """The function that has this line, with its decorators."""
    return next((source for numbers, source in _functions_in(text) if line in numbers), "")
