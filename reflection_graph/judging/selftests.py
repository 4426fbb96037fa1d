"""Tests that the model writes for itself. They are weak evidence, and are treated so."""

import ast

import regex

from reflection_graph import policy
from reflection_graph.checks.base import Check
from reflection_graph.checks.pytest_events import events_of, summary
from reflection_graph.checks.suite import Suite
from reflection_graph.concurrency import in_thread
from reflection_graph.kinds.code import parse_python
from reflection_graph.kinds.markdown import blocks
from reflection_graph.models.base import Request
from reflection_graph.run import Run
from reflection_graph.sandbox.scratch import Sandbox
from reflection_graph.state import CheckRecord, Round

MOST_TESTS = 12
NAME = "self-tests"
EMPTY_STUB = """\
def __getattr__(name):
    if name.startswith("__"):
        raise AttributeError(name)
    return lambda *args, **kwargs: None
"""


def split_tests(reply: str) -> dict[str, str]:
    """Each test that parses, with the imports. Any solution that came along is left out."""
    source = "\n".join(block.body for block in blocks(reply)) or reply
    units = regex.split(r"(?m)(?<!^@.*\n)^(?=def |class |@|import |from )", source)
    nodes = [node for unit in units if (tree := parse_python(unit)) for node in tree.body]
    header, tests = ["import pytest"], {}
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom | ast.Assign):
            header.append(ast.unparse(node))
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            if node.name.lower().startswith("test"):
                tests[node.name] = ast.unparse(node)
            elif node.decorator_list:
                header.append(ast.unparse(node))
            else:
                header.append(f"from solution import {node.name}")
    top = "\n".join(dict.fromkeys(header))
    return {name: f"{top}\n\n{body}" for name, body in list(tests.items())[:MOST_TESTS]}


def _suite(tests: dict[str, str], sandbox: Sandbox) -> Suite:
    parts = [source.partition("\n\n") for source in tests.values()]
    return Suite("\n\n".join([parts[0][0], *(body for _, _, body in parts)]), sandbox)


async def write_self_tests(task: str, run: Run) -> dict[str, str]:
    """Tests from the task alone, without those that an empty stub passes."""
    messages = [("system", run.settings.prompts.self_tests), ("user", task)]
    reply = await run.ask(Request(messages, only_code=True, name="test-writer"))
    if not (tests := split_tests(reply.text)):
        return {}
    async with run.deadline():
        events = events_of(await in_thread(_suite(tests, run.settings.sandbox).run, EMPTY_STUB))
    failing = [event for event in events if event.get("outcome") == "failed"]
    broken = ("NameError", "FixtureLookupError", "ModuleNotFoundError")
    sound = {
        regex.split(r"\[|::", e["test"])[0] for e in failing if not e["error"].startswith(broken)
    }
    return {name: source for name, source in tests.items() if name in sound}


def as_check(tests: dict[str, str], sandbox: Sandbox) -> Check:
    suite = _suite(tests, sandbox)
    return Check(NAME, lambda it: suite.judge(it.draft), source="self_tests", kind="code")


def doubtful(rounds: list[Round]) -> list[str]:
    """Tests that independent solutions all fail in the same way."""
    return policy.always_failing(policy.independent(rounds), "self_tests")


def without_doubtful(rounds: list[Round]) -> list[Round]:
    """Every round, scored again without the doubtful tests."""
    if not (doubted := doubtful(rounds)):
        return rounds

    def rescored(check: CheckRecord) -> CheckRecord:
        if check["source"] != "self_tests" or "failures" not in check:
            return check
        left = {test: how for test, how in check["failures"].items() if test not in doubted}
        total = check["tests"] - len(doubted)
        check = {**check, "set_aside": doubted, "feedback": summary(left, total) if left else ""}
        return {**check, "passed": not left, "distance": len(left) / max(1, total)}

    return [policy.with_critique({**r, "checks": [*map(rescored, r["checks"])]}) for r in rounds]
