"""Python source, one definition at a time: where each stands, and an outline without their bodies."""

import ast
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from reflection_graph.documents.kinds.code import parse_python
from reflection_graph.documents.text import whole_lines

Function = ast.FunctionDef | ast.AsyncFunctionDef


class LineEdit(NamedTuple):
    """New lines in place of those from the index `start` up to `end`."""

    start: int
    end: int
    lines: list[str]


class SourceLines:
    """The lines of a source, as its statements lie on them."""

    def __init__(self, source: str) -> None:
        self.lines = whole_lines(source.rstrip("\n") + "\n")

    def of(self, statement: ast.stmt) -> list[str]:
        return self.lines[start_of(statement) : end_of(statement)]

    def margin_of(self, statement: ast.stmt) -> str:
        return margin_of(self.lines[start_of(statement)])

    def begins_its_line(self, statement: ast.stmt) -> bool:
        return len(self.margin_of(statement)) == statement.col_offset

    def edited(self, edits: Iterable[LineEdit]) -> str:
        lines = self.lines.copy()
        in_order = sorted(edits, key=lambda edit: (edit.start, edit.end))
        for edit in reversed(in_order):
            lines[edit.start : edit.end] = edit.lines
        return "".join(lines).rstrip("\n")


def margin_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def start_of(statement: ast.stmt) -> int:
    """The index of the statement's first line, which may be that of a decorator."""
    decorators = getattr(statement, "decorator_list", ())
    return min(part.lineno for part in (statement, *decorators)) - 1


def end_of(statement: ast.stmt) -> int:
    """The index of the line after the statement."""
    return statement.end_lineno or statement.lineno


def functions(source: str) -> list[Function]:
    """The functions of the module, and the methods of its classes."""
    tree = parse_python(source)
    return list(functions_in(tree.body)) if tree else []


def functions_in(body: list[ast.stmt]) -> Iterator[Function]:
    for statement in body:
        if isinstance(statement, Function):
            yield statement
        elif isinstance(statement, ast.ClassDef):
            yield from functions_in(statement.body)


def outline(source: str, shown: Container[str]) -> str:
    """The source with "..." for the body of each function that is not `shown`. Docstrings stay."""
    lines = SourceLines(source)
    edits = []
    for function in functions(source):
        body = function.body[1:] if ast.get_docstring(function) else function.body
        if function.name not in shown and body and lines.begins_its_line(body[0]):
            ellipsis = f"{lines.margin_of(body[0])}...\n"
            edits.append(LineEdit(start_of(body[0]), end_of(function), [ellipsis]))
    return lines.edited(edits)
