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
_IN_DEMAND = regex.compile(r"\{\{[^{}]*\}\}|\\[pPNx]?\{|\{[\d,\s]*\}|\{([^{}]+)\}")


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

    def demand(self, template: str, value: Value) -> str:
        def fill(found: regex.Match[str]) -> str:
            return (
                value(found[1]) if found[1] and column_key(found[1]) in self.columns else found[0]
            )

        return _IN_DEMAND.sub(fill, template)

    def check(self, template: str, value: Value) -> str:
        """A value stays literal text, whatever its characters mean to the check."""
        name, _, argument = template.partition("=")

        def literal(column: str) -> str:
            text = value(column)
            if name.strip() == "one-of" and "|" in text:
                raise SetupError(f"The column {column!r} holds a |, which one-of would split.")
            return regex.escape(text, literal_spaces=True) if name.strip() == "regex" else text

        return f"{name}={self.demand(argument, literal)}"


def _columns_in(demand: str, keys: set[str], is_check: bool) -> set[str]:
    text = demand.partition("=")[2] if is_check else demand
    names = {column_key(name) for name in _IN_DEMAND.findall(text) if name}
    if is_check and is_trusted(demand):
        if names & keys:
            raise SetupError(
                f"The check {demand.partition('=')[0]} reads files or runs code, so it cannot "
                f"take the column {min(names & keys)!r}. Only text checks can."
            )
    elif unknown := [name for name in sorted(names - keys) if regex.fullmatch(r"[\w ]+", name)]:
        logger.warning("There is no column %r, so %s is taken as it stands.", unknown[0], demand)
    return names & keys
