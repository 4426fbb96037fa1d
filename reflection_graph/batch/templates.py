"""Texts in which `{column}` stands for a row's value."""

import logging
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import regex

from reflection_graph.checks import is_trusted
from reflection_graph.errors import SetupError
from reflection_graph.io.tables import column_key

logger = logging.getLogger("reflection_graph")
Value = Callable[[str], str]  # of a column, by its name
_FIELD = regex.compile(r"\{\{|\}\}|\{([^{}]+)\}")
# Checks and criteria have braces of their own: {{Jinja}}, \d{3} and \p{L}.
_IN_DEMAND = regex.compile(r"\{\{[^{}]*\}\}|\{([^{}]+)\}")
_IN_PATTERN = regex.compile(r"\\[pPNx]\{|\\.|\{[\d,\s]*\}|" + _IN_DEMAND.pattern)


def placeholders(template: str) -> list[str]:
    if not (names := [name for name in _FIELD.findall(template) if name]):
        raise SetupError("The template names no column. Write one in braces, as in {name}.")
    return names


def filled(template: str, value: Value) -> str:
    return _FIELD.sub(lambda found: value(found[1]) if found[1] else found[0][0], template)


class Templates(NamedTuple):
    task: str = "{task}"
    document: str = ""
    checks: Sequence[str] = ()
    criteria: Sequence[str] = ()
    columns: Collection[str] = ()  # the keys of those that the checks and criteria name

    @property
    def needed(self) -> list[str]:
        return placeholders(self.task) + (placeholders(self.document) if self.document else [])

    def taking(self, options: dict[str, Any], columns: list[str]) -> "Templates":
        """With the checks and criteria that name a column, which leave `options`."""
        keys, named = set(map(column_key, columns)), set[str]()
        own: dict[str, list[str]] = {"checks": [], "criteria": []}
        for part, taken in own.items():
            if not isinstance(demands := options.get(part), list | tuple):
                continue
            for demand in (x for x in demands if isinstance(x, str)):
                if used := _columns_in(demand, keys, is_check=part == "checks"):
                    taken.append(demand)
                    named |= used
            options[part] = [demand for demand in demands if demand not in taken]
        return self._replace(checks=own["checks"], criteria=own["criteria"], columns=named)

    def demand(self, template: str, value: Value, braces: regex.Pattern[str] = _IN_DEMAND) -> str:
        def fill(found: regex.Match[str]) -> str:
            return (
                value(found[1]) if found[1] and column_key(found[1]) in self.columns else found[0]
            )

        return braces.sub(fill, template)

    def check(self, template: str, value: Value) -> str:
        """A value stays literal text, whatever its characters mean to the check."""
        name, _, argument = template.partition("=")

        def literal(column: str) -> str:
            text = value(column)
            if name.strip() == "one-of" and "|" in text:
                raise SetupError(f"The column {column!r} holds a |, which one-of would split.")
            return regex.escape(text, literal_spaces=True) if name.strip() == "regex" else text

        return f"{name}={self.demand(argument, literal, _braces(template))}"


def _braces(spec: str) -> regex.Pattern[str]:
    return _IN_PATTERN if spec.partition("=")[0].strip() == "regex" else _IN_DEMAND


def _columns_in(demand: str, keys: set[str], is_check: bool) -> set[str]:
    name, _, argument = demand.partition("=")
    found = _braces(demand).findall(argument) if is_check else _IN_DEMAND.findall(demand)
    names = set(map(column_key, filter(None, found)))
    if is_check and is_trusted(demand):
        if names & keys:
            logger.warning("Only text checks take a column, so %s keeps its braces.", name)
        return set()
    if unknown := [x for x in sorted(names - keys) if regex.fullmatch(r"[\w ]+", x)]:
        logger.warning("There is no column %r, so %s is taken as it stands.", unknown[0], demand)
    return names & keys
