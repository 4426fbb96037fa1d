"""Turn a row of a table into the graph's input."""

import json
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any, get_args

from reflection_graph.apps.batch.templates import Templates, fill_template
from reflection_graph.checks import TEXT_CHECKS, TRUSTED_CHECKS, counts
from reflection_graph.documents.io.documents import with_sources
from reflection_graph.documents.io.tables import Row, column_key
from reflection_graph.documents.io.workbooks import EXCEL_ERRORS, UNCALCULATED
from reflection_graph.documents.kinds import Kind
from reflection_graph.documents.limits import text_list
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.errors import SetupError
from reflection_graph.settings.stray import DEMANDS, demand_meant_by

Fields = dict[str, Any]  # a row's values, by `column_key`

# This matches what may be a second check on a line. The first group is a name with a value, as in
# "json max-words=5", and the second is a bare name in a list, as in "max-words=5, json".
_LATER_CHECK_NAME = lazy_pattern(r"[\s;,|&/]([\w-]++)\s*=|[;,]\s*([\w-]++)\s*(?=$|[;,])")
_HYPHENATED_WORD = lazy_pattern(r"[\w-]+")


def index_fields(row: Row) -> Fields:
    """Return a row's values by `column_key`, without those that are None."""
    return {column_key(name): value for name, value in row.values.items() if value is not None}


def build_graph_input(row: Row, templates: Templates, documents: list[str]) -> dict[str, Any]:
    """Build the graph's input from the templates and the row's special columns, such as `checks`.

    The row's documents follow `documents`. A fault in the row raises SetupError.
    """
    if row.error:
        raise SetupError(f"{row.error[0].upper()}{row.error[1:]}.")
    fields = index_fields(row)

    read_column = partial(_read_required_text, fields)
    task = fill_template(templates.task, read_column)
    document = fill_template(templates.document, read_column)
    if document:
        documents = [*documents, document]
    criteria = [templates.fill_criterion(template, read_column) for template in templates.criteria]
    checks = [templates.check(template, read_column) for template in templates.checks]

    fields = _drop_template_data(fields, templates)
    row_documents = _read_list_or_text(fields, "documents")
    if isinstance(row_documents, str):
        row_documents = [row_documents]
    row_input = {
        "task": task,
        "initial_draft": _read_cell(fields, "initial_draft"),
        "documents": [*documents, *text_list("documents", row_documents)],
        "criteria": [*criteria, *_split_items(_read_list_or_text(fields, "criteria"))],
        "checks": [*checks, *read_check_specs(fields, "checks")],
        "kind": str(_read_cell(fields, "kind") or "").strip().lower(),
    }
    return {key: value for key, value in row_input.items() if value}


def refuse_stray_columns(columns: Iterable[str], templates: Templates) -> None:
    """Refuse a column such as `criterion`, unless a template reads it."""
    known = {*DEMANDS, *_template_keys(templates)}
    for column in columns:
        demand = demand_meant_by(column)
        if demand and column_key(column) not in known:
            raise SetupError(
                f"The column {column!r} would be ignored. Name it {demand!r}; if it is meant for "
                "something else, rename it."
            )


def _template_keys(templates: Templates) -> set[str]:
    return {*map(column_key, templates.required_columns), *templates.columns}


def read_check_specs(fields: Fields, column: str) -> list[str]:
    """Return the checks in a column, which holds a list or one check on each line.

    Two checks on one line are refused: they would be read as one, which might always pass.
    """
    cell = _read_list_or_text(fields, column)
    specs = _split_items(cell)
    if isinstance(cell, str) and any(_has_second_check(line) for line in specs):
        raise SetupError(
            f"The column {column!r} seems to have two checks on one line. Separate them "
            'with a line break, or write a JSON list: ["exclude=a", "max-words=5"].'
        )
    return specs


def _has_second_check(line: str) -> bool:
    for name_with_value, bare_name in _LATER_CHECK_NAME.findall(line):
        if _is_check_name(name_with_value) or _is_check_without_value(bare_name):
            return True
    return False


def _is_check_name(word: str) -> bool:
    name = word.lower()
    return name in TEXT_CHECKS or name in TRUSTED_CHECKS or bool(counts.split_name(name))


def _is_check_without_value(name: str) -> bool:
    return name in TEXT_CHECKS and not TEXT_CHECKS[name].usage


def _drop_template_data(fields: Fields, templates: Templates) -> Fields:
    """Leave out the columns that fill a template and have a special name only by chance.

    For example, a shop's column `kind` may hold "kettle", which is not a kind of draft.
    """
    template_keys = _template_keys(templates)
    return {
        key: value
        for key, value in fields.items()
        if not (key in template_keys and _is_special_by_chance(key, value))
    }


def _is_special_by_chance(column: str, value: Any) -> bool:
    """Tell whether a column has a special name, but a value that does not suit that name."""
    if column == "kind":
        return str(value).strip().lower() not in get_args(Kind)
    if column == "checks":
        first_word = _HYPHENATED_WORD.search(str(value))
        return first_word is None or not _is_check_name(first_word[0])
    if column == "documents":
        return not isinstance(value, list)
    return False


def _read_cell(fields: Fields, column: str) -> Any:
    """Return the value in a column, or raise SetupError if a spreadsheet left an error there."""
    value = fields.get(column_key(column))
    if value == UNCALCULATED:
        raise SetupError(
            f"The column {column!r} has a formula that was never calculated. "
            "Open the file in Excel or LibreOffice, and save it."
        )
    if isinstance(value, str) and value.strip() in EXCEL_ERRORS:
        raise SetupError(f"The column {column!r} is {value.strip()}. Fill it in.")
    return value


def _read_required_text(fields: Fields, column: str) -> str:
    """Return the value in a column as text for a template, or raise SetupError if it is empty."""
    value = _read_cell(fields, column)
    if value is None or not str(value).strip():
        raise SetupError(f"The column {column!r} is empty. Fill it in.")
    if isinstance(value, str):
        return value.strip()
    return json.dumps(value, ensure_ascii=False)


def _read_list_or_text(fields: Fields, column: str) -> list[str] | str:
    """Return the list in a column, which may be written as JSON, or else the column's text."""
    if fields.get(f"{column} (2)"):  # That is how a table names a second column of the same name.
        raise SetupError(f"Two columns are named {column!r}. Put their items in one.")
    value = _read_cell(fields, column)
    if not isinstance(value, str):
        return text_list(column, with_sources(value) if column == "documents" else value)
    if value.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):
            return text_list(column, json.loads(value))
    return value


def _split_items(cell: list[str] | str) -> list[str]:
    """Return a list as it is, and of a text the lines that are not blank."""
    if isinstance(cell, list):
        return cell
    return [line.strip() for line in cell.splitlines() if line.strip()]
