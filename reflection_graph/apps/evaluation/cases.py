"""Read a suite: one task a line, with its visible and its hidden checks."""

from dataclasses import replace
from pathlib import Path

from reflection_graph.apps.batch.inputs import (
    build_graph_input,
    index_fields,
    read_check_specs,
    refuse_stray_columns,
)
from reflection_graph.apps.batch.templates import Templates
from reflection_graph.apps.evaluation.trial import Case
from reflection_graph.checks import build_checks, is_trusted
from reflection_graph.documents.io.sql.passwords import without_password
from reflection_graph.documents.io.tables import Row, open_table
from reflection_graph.errors import SetupError
from reflection_graph.loop.start import validate
from reflection_graph.sandbox.scratch import Sandbox


def read_cases(
    path: Path,
    sandbox: Sandbox | None,
    documents: list[str],
    limit: int | None,
    encoding: str | None,
) -> list[Case]:
    """Read up to `limit` cases, each with a distinct id. A faulty row becomes a case with an error.

    Without a `sandbox`, the whole file is refused if one of its checks reads files or runs code.
    """
    cases: dict[str, Case] = {}
    table = open_table(path, ["task"], encoding=encoding)
    refuse_stray_columns(table.columns, Templates())
    for row in table.rows():
        if len(cases) == limit:
            break
        case_id = str(index_fields(row).get("id", "")) or f"row {row.number}"
        if case_id in cases:
            case_id = f"{case_id} (row {row.number})"
        try:
            cases[case_id] = _build_case(case_id, row, path.parent, sandbox, documents)
        except SetupError as error:
            cases[case_id] = Case(case_id, {}, error=f"Row {row.number}: {error}")
        except PermissionError as refused_check:
            raise SetupError(
                f"Row {row.number} of {path} has the check {refused_check}, which reads files or "
                "runs code. If you trust the file, pass --trust-checks."
            ) from None
    if not cases:
        raise SetupError(f"{path} has no tasks.")
    return list(cases.values())


def _build_case(
    case_id: str, row: Row, folder: Path, sandbox: Sandbox | None, documents: list[str]
) -> Case:
    """Build a row's case. The paths in its checks are relative to `folder`.

    A check that needs the missing `sandbox` raises PermissionError, with its spec as the message.
    """
    row_input = build_graph_input(row, Templates(), documents)
    visible_specs = row_input.pop("checks", [])
    hidden_specs = read_check_specs(index_fields(row), "hidden_checks")
    validate(row_input)
    for spec in [*visible_specs, *hidden_specs]:
        if is_trusted(spec) and sandbox is None:
            raise PermissionError(without_password(spec))
    sandbox = sandbox and replace(sandbox, folder=folder)
    visible_checks = build_checks(visible_specs, sandbox)
    hidden_checks = build_checks(hidden_specs, sandbox)
    return Case(case_id, row_input, visible_checks, hidden_checks)
