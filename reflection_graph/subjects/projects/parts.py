"""A source file in the parts that are ranked and shown: functions, other statements, or runs of lines."""

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from reflection_graph.documents.kinds.code import parse_python
from reflection_graph.documents.kinds.definitions import Function, end_of, start_of
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.text import whole_lines

LONGEST_PART = 80  # lines; a longer one is cut into runs
RUN_LINES = 30
_DEFINED_NAME = lazy_pattern(
    r"(?m)^\s*+(?:(?:export|default|pub|public|private|static|async)\s++)*+"
    r"(?:def|class|function|func|fn|struct|interface|type|enum|const)\s++(?:\([^)]*+\)\s*+)?(\w++)"
)


class Part(NamedTuple):
    path: Path
    lines: range  # of indexes, from 0
    names: tuple[str, ...] = ()  # that it defines
    is_data: bool = False  # it runs on import, so no test is seen to run it
    class_line: int | None = None  # the index of the line on which its class begins


def split_parts(path: Path, text: str) -> list[Part]:
    tree = parse_python(text) if path.suffix == ".py" else None
    if tree:
        return list(_split_body(path, tree.body, None))
    lines = whole_lines(text)
    return [
        Part(path, run, tuple(_DEFINED_NAME.findall("".join(lines[run.start : run.stop]))))
        for run in _split_runs(range(len(lines)))
    ]


def _split_body(path: Path, body: list[ast.stmt], owner: ast.ClassDef | None) -> Iterator[Part]:
    class_line = owner.lineno - 1 if owner else None
    for statement in body:
        lines = range(start_of(statement), end_of(statement))
        if isinstance(statement, ast.ClassDef):
            header = range(lines.start, max(statement.lineno, start_of(statement.body[0])))
            shown = lines if len(lines) <= RUN_LINES else header
            yield Part(path, shown, (statement.name,), is_data=True)
            yield from _split_body(path, statement.body, statement)
        elif not _is_import_or_docstring(statement):
            is_function = isinstance(statement, Function)
            runs = [lines] if len(lines) <= LONGEST_PART else _split_runs(lines)
            for run in runs:
                names = _names_defined_by(statement)
                yield Part(path, run, names, not is_function, class_line)


def _split_runs(lines: range) -> list[range]:
    return [lines[start : start + RUN_LINES] for start in range(0, len(lines), RUN_LINES)]


def _is_import_or_docstring(statement: ast.stmt) -> bool:
    is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_docstring or isinstance(statement, ast.Import | ast.ImportFrom)


def _names_defined_by(statement: ast.stmt) -> tuple[str, ...]:
    if isinstance(statement, Function):
        return (statement.name,)
    nodes = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
    return tuple(dict.fromkeys(node.id for node in nodes if isinstance(node.ctx, ast.Store)))


def import_lines(path: Path, text: str) -> set[int]:
    """The indexes of the lines that a Python file imports with."""
    tree = parse_python(text) if path.suffix == ".py" else None
    imports = [x for x in tree.body if isinstance(x, ast.Import | ast.ImportFrom)] if tree else []
    return {
        index for statement in imports for index in range(start_of(statement), end_of(statement))
    }
