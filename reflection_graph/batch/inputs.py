"""From a row of a table to the graph's input."""

import json
from contextlib import suppress
from typing import Any

import regex

from reflection_graph.errors import SetupError
from reflection_graph.io.tables import Row, column_key
from reflection_graph.io.workbooks import ERRORS
from reflection_graph.state import texts

_FIELD = regex.compile(r"\{\{|\}\}|\{([^{}]+)\}")


def placeholders(template: str) -> list[str]:
    if not (names := [name for name in _FIELD.findall(template) if name]):
        raise SetupError("The template names no column. Write one in braces, as in {name}.")
    return names


def fields_of(row: Row) -> dict[str, Any]:
    return {column_key(name): value for name, value in row.values.items() if value is not None}


def listing(name: str, value: Any) -> list[str]:
    """A list, given as one, as JSON, or as one item on each line of a cell."""
    if isinstance(value, str):
        with suppress(ValueError):
            if value.lstrip().startswith("["):
                return texts(name, json.loads(value))
        return [line.strip() for line in value.splitlines() if line.strip()]
    return texts(name, value)


def graph_input(row: Row, template: str | None, documents: list[str]) -> dict[str, Any]:
    if row.error:
        raise SetupError(f"{row.error[0].upper()}{row.error[1:]}.")
    fields = fields_of(row)

    def cell(name: str) -> str:
        value = fields.get(column_key(name), "")
        text = value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        if not text or text in ERRORS:
            raise SetupError(f"The column {name!r} is {text or 'empty'}. Fill it in.")
        return text

    task = _FIELD.sub(lambda m: cell(m[1]) if m[1] else m[0][0], template or "{task}")
    own = fields.get("documents")
    given = {
        "task": task,
        "initial_draft": fields.get("initial_draft"),
        "documents": [*documents, *(texts("documents", own) if isinstance(own, list) else [])],
        "criteria": listing("criteria", fields.get("criteria")),
        "checks": listing("checks", fields.get("checks")),
        "kind": str(fields.get("kind", "")).strip().lower(),
    }
    return {key: value for key, value in given.items() if value}
