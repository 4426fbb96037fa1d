"""The names that a file of code defines. Python is parsed; for other languages, this only raises a question."""

import ast
from pathlib import Path

from reflection_graph.documents.kinds.python_file import PYTHON_SUFFIXES, PythonFile
from reflection_graph.documents.markup import Span
from reflection_graph.documents.patterns import lazy_pattern

_DEFINITION = lazy_pattern(
    r"(?m)^[ \t]*+(?:[\w()]++ ){0,4}?"
    r"(?:function\*?|fn|func(?: \([^()\n]*+\))?|def|sub|class|struct|enum|interface|trait|module) (?P<name>[\w.$]++)"
    r"|^(?:export |pub )?(?:const|static|type) (?P<name>[\w$]++)|^(?:module\.)?exports\.(?P<name>\w++) ="
    # A method, or a function in the manner of C.
    r"|^[ \t]*+(?:[\w<>\[\],*&:]++ ){0,6}\**+(?!(?:if|for|while|switch|catch|return|else|function)\b)"
    r"(?P<name>[\w:$]++)\([^()\n]*+\)[^;=(\n{]*+\s*+\{"
)


def find_definitions(source: str, path: Path) -> dict[str, tuple[Span, Span]]:
    """For each name, the place of its first line and that of all of it, as far as that is known."""
    if path.suffix.lower() not in PYTHON_SUFFIXES:
        return {x["name"]: (x.span(), x.span()) for x in _DEFINITION.finditer(source)}
    file = PythonFile(source)
    statements: dict[str, ast.stmt] = file.variables | file.definitions
    return {name: (file.first_line_of(x), file.lines_of(x)) for name, x in statements.items()}
