"""What a draft does, so that two can be compared: a query's rows, a program's results, JSON's values."""

import ast
import json
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from reflection_graph.checks.sql import QUERY_SECONDS
from reflection_graph.concurrency import in_thread
from reflection_graph.documents.io.sql.comparing import ROWS_COMPARED, have_same_rows
from reflection_graph.documents.io.sql.database import Database, QueryRefused, QueryResult
from reflection_graph.documents.kinds.code import parse_python
from reflection_graph.documents.text import clip, format_count
from reflection_graph.errors import SetupError
from reflection_graph.judge import call_runner
from reflection_graph.judge.calls import find_calls, with_neighbours
from reflection_graph.models.base import Request
from reflection_graph.prompts import joined, quoted
from reflection_graph.run import Run
from reflection_graph.sandbox.scratch import declare_utf8
from reflection_graph.sandbox.visibility import PYTHON
from reflection_graph.situation import Situation

T = TypeVar("T")
SHOWN_CHARS = 180  # of each of two results
CALLS_TOKENS = 300
_RUNNER = Path(call_runner.__file__)
_ABSENT = object()


class Comparer(ABC, Generic[T]):
    @abstractmethod
    async def observe(self, draft: str) -> T | None:
        """What the draft does, or None if that cannot be seen."""

    @abstractmethod
    def difference(self, this: T, other: T) -> str:
        """Both results, for a person to read; or "" if they are the same."""

    def is_blank(self, behaviour: T) -> bool:
        """Whether any number of wrong drafts would do the same, so that agreement shows nothing."""
        return False


def comparer_for(situation: Situation, run: Run) -> Comparer[Any]:
    databases = [check.database for check in situation.checks if check.database]
    is_python = situation.state["brief"]["kind"] == "code" and not situation.any_language
    if situation.subject.is_patch:
        raise SetupError("samples compares single drafts, and not changes to several files.")
    if databases:
        return _Rows(databases[0])
    if any(check.parse for check in situation.checks):
        return _Values()
    if is_python:
        return _Results(situation, run)
    raise SetupError(
        "samples compares what drafts do, so it needs the check sql=DB, a check of JSON, or Python "
        "code (kind='code'). For prose, leave it out."
    )


def _both(this: str, other: str) -> str:
    return (
        f"this draft gives {clip(this, SHOWN_CHARS)}, and another gives {clip(other, SHOWN_CHARS)}"
    )


class _Answer(NamedTuple):
    query: str
    result: QueryResult
    is_ordered: bool


class _Rows(Comparer[_Answer]):
    def __init__(self, database: Database) -> None:
        self.database = database

    async def observe(self, draft: str) -> _Answer | None:
        return await in_thread(self._run, draft)

    def _run(self, query: str) -> _Answer | None:
        from reflection_graph.checks.sql_probes import parse_query  # the parser is slow to load

        try:
            result = self.database.read(query, ROWS_COMPARED, QUERY_SECONDS)
        except QueryRefused:
            return None
        tree = parse_query(query, self.database)
        return _Answer(query, result, is_ordered=bool(tree and tree.args.get("order")))

    def difference(self, this: _Answer, other: _Answer) -> str:
        in_order = this.is_ordered and other.is_ordered
        if have_same_rows(this.result, other.result, in_order=in_order):
            return ""
        return _both(*_describe_rows([this, other], self.database))

    def is_blank(self, behaviour: _Answer) -> bool:
        return all(cell is None for row in behaviour.result.first_rows for cell in row)


def _describe_rows(answers: list[_Answer], database: Database) -> list[str]:
    """Each result's size and columns, and its rows from the first on which the results part."""
    from reflection_graph.checks.sql_rows import format_rows  # the parser is slow to load

    alike = 0
    for rows in zip(*(answer.result.first_rows for answer in answers), strict=False):
        if len(set(map(repr, rows))) > 1:
            break
        alike += 1
    descriptions = []
    for query, result, _ in answers:
        differing = result._replace(first_rows=result.first_rows[alike:])
        header, *rows = format_rows(differing, query, database)
        listed = "; ".join(["…", *rows] if alike else rows)
        descriptions.append(f"{format_count(result.row_count, 'row')} ({header}) {listed}".strip())
    return descriptions


class _Values(Comparer[list[Any]]):
    """The value is held in a list, as it may be null."""

    async def observe(self, draft: str) -> list[Any] | None:
        try:
            return [json.loads(draft)]
        except ValueError:
            return None

    def difference(self, this: list[Any], other: list[Any]) -> str:
        return _first_difference(this[0], other[0], "$")


def _first_difference(this: Any, other: Any, path: str) -> str:
    if isinstance(this, dict) and isinstance(other, dict):
        keys = this | other
        parts = [(this.get(x, _ABSENT), other.get(x, _ABSENT), f"{path}.{x}") for x in keys]
    elif isinstance(this, list) and isinstance(other, list) and len(this) == len(other):
        parts = [(this[x], other[x], f"{path}[{x}]") for x in range(len(this))]
    elif this == other and isinstance(this, bool) == isinstance(other, bool):
        return ""
    else:
        return f"at {path}, {_both(_spell(this), _spell(other))}"
    return next(filter(None, (_first_difference(*part) for part in parts)), "")


def _spell(value: Any) -> str:
    return "nothing" if value is _ABSENT else json.dumps(value, ensure_ascii=False)


class _Results(Comparer[dict[str, str]]):
    """Every program gets the calls that were chosen for the first."""

    def __init__(self, situation: Situation, run: Run) -> None:
        self.situation = situation
        self.run = run
        self.calls: list[str] = []

    async def observe(self, draft: str) -> dict[str, str] | None:
        if not self.calls:
            await in_thread(self.situation.settings.sandbox.require)
            self.calls = await self._choose_calls(draft)
        return await in_thread(self._call, draft) if self.calls else None

    async def _choose_calls(self, draft: str) -> list[str]:
        """Calls like those of the tests and the task; or, if these have none, like some that the model writes."""
        situation = self.situation
        tree = parse_python(draft)
        functions = [x for x in (tree.body if tree else []) if isinstance(x, ast.FunctionDef)]
        names = {function.name for function in functions}
        tests = [check.context for check in situation.checks]
        tests += situation.state["brief"]["self_tests"].values()
        examples = find_calls(joined(*tests, situation.state["task"]), names)
        if functions and not examples:
            headers = "\n".join(f"def {x.name}({ast.unparse(x.args)})" for x in functions)
            prompt = joined(quoted("task", situation.state["task"]), quoted("functions", headers))
            messages = [("system", situation.settings.prompts.calls), ("user", prompt)]
            reply = await self.run.ask(
                Request(messages, max_tokens=CALLS_TOKENS, name="test-writer")
            )
            examples = find_calls(reply.text, names)
        return with_neighbours(examples)

    def _call(self, draft: str) -> dict[str, str] | None:
        files = {"solution.py": declare_utf8(draft), _RUNNER.name: _RUNNER.read_text("utf-8")}
        sandbox = self.situation.settings.sandbox
        done = sandbox.run([PYTHON, _RUNNER.name], files, stdin=json.dumps(self.calls))
        try:
            outcomes = zip(self.calls, json.loads(done.stdout.splitlines()[-1]), strict=True)
            return {call: str(outcome) for call, outcome in outcomes if outcome is not None}
        except (IndexError, TypeError, ValueError):  # it could not be imported, or has crashed
            return None

    def difference(self, this: dict[str, str], other: dict[str, str]) -> str:
        for call in this:
            if other.get(call, this[call]) != this[call]:
                return f"for {clip(call, SHOWN_CHARS)}, {_both(this[call], other[call])}"
        return ""

    def is_blank(self, behaviour: dict[str, str]) -> bool:
        return all(outcome == call_runner.RAISED for outcome in behaviour.values())
