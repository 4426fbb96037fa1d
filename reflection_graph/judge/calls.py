"""Calls on which two programs for the same task should give the same results."""

import ast
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple

import regex

from reflection_graph.documents.kinds.code import parse_python
from reflection_graph.documents.patterns import lazy_pattern

MOST_CALLS = 24
MOST_EXAMPLES = 8
MAX_CALL_CHARS = 1000
# A name and what its brackets hold. Brackets within strings do not count.
_CALL = lazy_pattern(
    r"""\b(?P<name>\w++)(?P<group>\((?:[^()'"]++|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|(?&group))*+\))"""
)


class Call(NamedTuple):
    name: str
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]

    def __str__(self) -> str:
        keywords = [f"{name}={value!r}" for name, value in self.keywords.items()]
        return f"{self.name}({', '.join([*map(repr, self.arguments), *keywords])})"


def find_calls(text: str, names: set[str]) -> list[Call]:
    """The text's first calls of these functions whose arguments are all literals."""
    starts = regex.finditer(r"\b\L<names>\(", text, names=names) if names else ()
    matches = (_CALL.match(text, x.start(), x.start() + MAX_CALL_CHARS) for x in starts)
    calls = (_read_call(match[0]) for match in matches if match)
    return list(islice(filter(None, calls), MOST_EXAMPLES))


def _read_call(source: str) -> Call | None:
    tree = parse_python(source)
    match tree.body if tree else None:
        case [ast.Expr(ast.Call(ast.Name(name), arguments, keywords))]:
            try:
                by_name = {str(x.arg): ast.literal_eval(x.value) for x in keywords}
                return Call(name, tuple(map(ast.literal_eval, arguments)), by_name)
            except (ValueError, TypeError):
                return None
    return None


def with_neighbours(examples: list[Call]) -> list[str]:
    """The examples, and calls that differ from one of them a little, in one argument."""
    in_turns = chain.from_iterable(zip_longest(*map(_neighbours, examples)))
    calls = dict.fromkeys(str(call) for call in [*examples, *in_turns] if call)
    return list(calls)[:MOST_CALLS]


def _neighbours(call: Call) -> Iterator[Call]:
    """An argument that gives the length of another stays that length."""
    arguments = call.arguments
    lengths = {len(value) for value in arguments if isinstance(value, list | tuple | str)}
    is_length = [type(value) is int and value in lengths for value in arguments]
    options = [[] if fixed else _similar(x) for x, fixed in zip(arguments, is_length, strict=True)]
    for turn in zip_longest(*options):
        for position, new in enumerate(turn):
            if new is None:
                continue
            changed = list(arguments)
            changed[position] = new
            for index, value in enumerate(arguments):
                if (
                    is_length[index]
                    and hasattr(new, "__len__")
                    and value == len(arguments[position])
                ):
                    changed[index] = len(new)
            yield call._replace(arguments=tuple(changed))


def _similar(value: Any) -> list[Any]:
    """Values of the same type that are likely as valid: of the same sign, not empty, and sorted if it is."""
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int | float):
        step = -1 if value < 0 else 1
        nearby = [value + step, value + 2 * step, value - step, value + 5 * step, value * 2]
        return [number for number in nearby if number * step > 0]
    if isinstance(value, dict):
        return [dict(items) for items in _parts(list(value.items()))]
    if isinstance(value, str):
        return [*_parts(value), value[::-1], value + value]
    if isinstance(value, list | tuple) and value:
        return [*_parts(value), *_rearranged(value)]
    return []


def _parts(sequence: Any) -> list[Any]:
    if len(sequence) < 3:  # a pair is more often a record than a collection
        return []
    middle = len(sequence) // 2
    return [sequence[1:], sequence[:-1], sequence[:middle] + sequence[middle + 1 :]]


def _rearranged(sequence: Any) -> list[Any]:
    rebuild = type(sequence)
    last = sequence[-1]
    with_other_last = [rebuild([*sequence[:-1], new]) for new in _similar(last)[:2]]
    are_numbers = all(isinstance(item, int | float) for item in sequence)
    is_sorted = are_numbers and list(sequence) == sorted(sequence)
    if is_sorted or len(set(map(type, sequence))) > 1:
        return with_other_last
    return [sequence[::-1], *with_other_last, sequence[1:] + sequence[:1]]
