"""A document that is data, such as a tool's result: its values without their escapes, and their paths."""

import ast
import json
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

import regex

from reflection_graph.documents.patterns import lazy_pattern

_ESCAPE = lazy_pattern(r"""(?:\\u[0-9a-fA-F]{4})++|\\[nrt"'\\/]""")


class Field(NamedTuple):
    path: str  # such as "lines[2].note"
    line: str  # its last key and its value


def unescaped(text: str) -> str:
    def read(escape: regex.Match[str]) -> str:
        value: str = "'" if escape[0] == "\\'" else json.loads(f'"{escape[0]}"')
        return value.encode(errors="replace").decode()  # half of a surrogate pair cannot be sent

    return _ESCAPE.sub(read, text)


@lru_cache(maxsize=256)
def fields_of(document: str) -> tuple[Field, ...]:
    """None, unless it is data. That may follow a heading, which names a tool."""
    data = _parse(document) or _parse(document.partition("\n")[2])
    return tuple(_leaves(data, "", "")) if data else ()


def parts_of(document: str) -> list[str]:
    """Its fields, or else all of it."""
    return [field.line for field in fields_of(document)] or [document]


def _parse(text: str) -> list[Any] | dict[str, Any] | None:
    """A list or an object, in JSON or as Python prints it. An object of a class counts as its keywords."""
    if not text.lstrip().startswith(("{", "[", "(")):
        return None
    try:
        try:
            data = json.loads(text, parse_float=Decimal)  # 4.90 stays as it is written
        except ValueError:
            data = _value_of(ast.parse(text.strip(), mode="eval").body)
    except (ValueError, SyntaxError, RecursionError, MemoryError):
        return None
    return data if isinstance(data, list | dict) else None


def _value_of(node: ast.expr | None) -> Any:
    match node:
        case ast.Constant(value=value):
            return value
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return list(map(_value_of, items))
        case ast.Dict(keys=keys, values=values):
            return {str(_value_of(x)): _value_of(y) for x, y in zip(keys, values, strict=True)}
        case ast.Call(args=[], keywords=[_, *_] as keywords):
            return {str(keyword.arg): _value_of(keyword.value) for keyword in keywords}
        case ast.Call() | ast.UnaryOp() | ast.Set() | ast.Name(id="nan" | "inf"):
            return ast.unparse(node)
    raise ValueError("It is no data.")


def _leaves(data: Any, path: str, name: str) -> Iterator[Field]:
    if isinstance(data, dict) and data:
        for key, value in data.items():
            yield from _leaves(value, f"{path}.{key}" if path else key, key)
    elif isinstance(data, list) and data:
        for index, value in enumerate(data):
            yield from _leaves(value, f"{path}[{index}]", name)
    else:
        # In its quotation marks, a secret is known as one wherever the line is shown.
        spelled = f'"{data}"' if isinstance(data, str) else json.dumps(data, default=str).strip('"')
        yield Field(path, f"{name}: {spelled}" if name else spelled)
