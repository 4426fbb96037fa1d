"""From a row of a table to the graph's input."""

import json
from contextlib import suppress
from typing import Any, get_args

import regex

from reflection_graph.batch.templates import Templates, filled
from reflection_graph.checks import TEXT, TRUSTED, counts
from reflection_graph.errors import SetupError
from reflection_graph.io.tables import Row, column_key
from reflection_graph.io.workbooks import ERRORS, UNCALCULATED
from reflection_graph.state import Kind, texts

# What may be a second check on a line: a name with its value, or a bare name in a list.
_LATER_NAME = regex.compile(r"[\s;,|&/]([\w-]++)\s*=|[;,]\s*([\w-]++)\s*(?=$|[;,])")


def fields_of(row: Row) -> dict[str, Any]:
    return {column_key(name): value for name, value in row.values.items() if value is not None}


def _cell(fields: dict[str, Any], name: str) -> Any:
    """The value in a column, unless a spreadsheet left a fault in its place."""
    value = fields.get(column_key(name))
    if value == UNCALCULATED:
        raise SetupError(
            f"The column {name!r} has a formula that was never calculated. "
            "Open the file in Excel or LibreOffice, and save it."
        )
    if isinstance(value, str) and value.strip() in ERRORS:
        raise SetupError(f"The column {name!r} is {value.strip()}. Fill it in.")
    return value


def _listing(fields: dict[str, Any], name: str) -> list[str] | str:
    """A column's list, given as one or as JSON, or else its text."""
    if fields.get(f"{name} (2)"):
        raise SetupError(f"Two columns are named {name!r}. Put their items in one.")
    value = _cell(fields, name)
    if not isinstance(value, str):
        return texts(name, value)
    with suppress(ValueError, RecursionError):
        if value.lstrip().startswith("["):
            return texts(name, json.loads(value))
    return value


def _lines(cell: list[str] | str) -> list[str]:
    if isinstance(cell, list):
        return cell
    return [line.strip() for line in cell.splitlines() if line.strip()]


def _names_check(spec: str) -> bool:
    name = spec.partition("=")[0].strip().lower()
    return name in TEXT or name in TRUSTED or bool(counts.split_name(name))


def check_specs(fields: dict[str, Any], name: str) -> list[str]:
    """The checks in a column. Two on one line would read as one, which may always pass."""
    cell = _listing(fields, name)
    if isinstance(cell, str):
        for line in _lines(cell):
            for valued, bare in _LATER_NAME.findall(line):
                if _names_check(valued) or (bare in TEXT and not TEXT[bare][0]):
                    raise SetupError(
                        f"The column {name!r} seems to have two checks on one line. Separate them "
                        'with a line break, or write a JSON list: ["exclude=a", "max-words=5"].'
                    )
    return _lines(cell)


def graph_input(row: Row, templates: Templates, documents: list[str]) -> dict[str, Any]:
    if row.error:
        raise SetupError(f"{row.error[0].upper()}{row.error[1:]}.")
    fields = fields_of(row)

    def text(name: str) -> str:
        value = _cell(fields, name)
        if value is None or not str(value).strip():
            raise SetupError(f"The column {name!r} is empty. Fill it in.")
        return value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    task = filled(templates.task, text)
    documents = [*documents, *filter(None, [filled(templates.document, text)])]
    criteria = [templates.demand(criterion, text) for criterion in templates.criteria]
    checks = [templates.check(spec, text) for spec in templates.checks]
    used = {*map(column_key, templates.needed), *templates.columns}
    fields = {k: v for k, v in fields.items() if not (k in used and _is_data(k, v))}
    own = _listing(fields, "documents")
    given = {
        "task": task,
        "initial_draft": _cell(fields, "initial_draft"),
        "documents": [*documents, *texts("documents", [own] if isinstance(own, str) else own)],
        "criteria": [*criteria, *_lines(_listing(fields, "criteria"))],
        "checks": [*checks, *check_specs(fields, "checks")],
        "kind": str(_cell(fields, "kind") or "").strip().lower(),
    }
    return {key: value for key, value in given.items() if value}


def _is_data(column: str, value: Any) -> bool:
    """In a column that the template uses: whether its name is one of ours only by chance."""
    if column == "kind":
        return str(value).strip().lower() not in get_args(Kind)
    if column == "checks":
        return not any(map(_names_check, regex.findall(r"[\w-]+", str(value))[:1]))
    return column == "documents" and not isinstance(value, list)
