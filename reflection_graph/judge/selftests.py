"""Tests that the model writes for itself. They are weak evidence, and are treated so."""

import ast
from collections.abc import Sequence

import regex

from reflection_graph import policy
from reflection_graph.checks.base import Check
from reflection_graph.checks.suites.alone import Suite
from reflection_graph.checks.suites.outcomes import summarise_failures
from reflection_graph.concurrency import in_thread
from reflection_graph.documents.kinds.code import parse_python
from reflection_graph.documents.kinds.fences import find_fences
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.findings import Finding
from reflection_graph.models.base import Ask, Request
from reflection_graph.run import Run
from reflection_graph.sandbox.scratch import Sandbox
from reflection_graph.state import Round

MOST_TESTS = 12
NAME = "self-tests"
EMPTY_STUB = """\
def __getattr__(name):
    if name.startswith("__"):
        raise AttributeError(name)
    return lambda *args, **kwargs: None
"""
# Where a top-level definition or import begins, together with its decorators.
_TOP_LEVEL_START = lazy_pattern(r"(?m)(?<!^@.*\n)^(?=def |class |@|import |from )")
_ERRORS_OF_THE_TEST = ("NameError", "FixtureLookupError", "ModuleNotFoundError")


def split_tests(reply: str) -> dict[str, str]:
    """A module for each test in the reply that parses, by the test's name.

    Any solution that came along is left out, and imported from `solution` instead.
    """
    source = "\n".join(fence.body for fence in find_fences(reply)) or reply
    statements: list[ast.stmt] = []
    for unit in _TOP_LEVEL_START.split(source):  # one broken test does not spoil the others
        if tree := parse_python(unit):
            statements += tree.body
    header = ["import pytest"]
    tests = {}
    for statement in statements:
        if isinstance(statement, ast.Import | ast.ImportFrom | ast.Assign):
            header.append(ast.unparse(statement))
        elif isinstance(statement, ast.FunctionDef | ast.ClassDef):
            if statement.name.lower().startswith("test"):
                tests[statement.name] = ast.unparse(statement)
            elif statement.decorator_list:  # a fixture
                header.append(ast.unparse(statement))
            else:
                header.append(f"from solution import {statement.name}")
    top = "\n".join(dict.fromkeys(header))
    return {name: f"{top}\n\n{body}" for name, body in list(tests.items())[:MOST_TESTS]}


def _as_suite(tests: dict[str, str], sandbox: Sandbox) -> Suite:
    """Join the modules of `split_tests` again, with their shared header once."""
    modules = list(tests.values())
    header = modules[0].partition("\n\n")[0]
    bodies = [module.partition("\n\n")[2] for module in modules]
    return Suite("\n\n".join([header, *bodies]), sandbox)


async def write_self_tests(task: str, run: Run, ask: Ask) -> dict[str, str]:
    """Have tests written from the task alone, and keep those that an empty stub rightly fails."""
    messages = [("system", run.settings.prompts.self_tests), ("user", task)]
    reply = await ask(Request(messages, only_code=True, name="test-writer"))
    tests = split_tests(reply.text)
    if not tests:
        return {}
    suite = _as_suite(tests, run.settings.sandbox)
    async with run.deadline():
        on_stub = await in_thread(suite.run, EMPTY_STUB)
    useful = set()
    for event in on_stub.events:
        if event.get("outcome") == "failed" and not event["error"].startswith(_ERRORS_OF_THE_TEST):
            name = regex.split(r"\[|::", event["test"])[0]  # without its parameters or method
            useful.add(name)
    return {name: module for name, module in tests.items() if name in useful}


def as_check(tests: dict[str, str], sandbox: Sandbox) -> Check:
    suite = _as_suite(tests, sandbox)
    return Check(
        NAME, lambda check_input: suite.judge(check_input.draft), source="self_tests", kind="code"
    )


def doubtful_tests(rounds: Sequence[Round]) -> list[str]:
    """The self-tests that independent solutions all fail in the same way, and so are likely wrong."""
    return policy.always_failing(policy.independent_drafts(rounds), "self_tests")


def without_doubtful_tests(rounds: list[Round]) -> list[Round]:
    """Every round, scored again with the doubtful tests set aside."""
    doubtful = doubtful_tests(rounds)
    if not doubtful:
        return rounds
    return [
        {**round_, "findings": [_set_aside(doubtful, found) for found in round_["findings"]]}
        for round_ in rounds
    ]


def _set_aside(doubtful: list[str], check: Finding) -> Finding:
    if check.get("source") != "self_tests" or "failures" not in check:
        return check
    failures = {test: how for test, how in check["failures"].items() if test not in doubtful}
    total = check["tests"] - len(doubtful)
    check = {**check, "set_aside": doubtful, "distance": len(failures) / max(1, total)}
    if failures:
        return {**check, "message": summarise_failures(failures, total)}
    return {**check, "status": "pass" if total else "note", "message": ""}
