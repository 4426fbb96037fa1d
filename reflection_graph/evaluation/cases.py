"""Read a suite: one task a line, with its visible and its hidden checks."""

from contextlib import chdir
from pathlib import Path

from reflection_graph.batch.inputs import check_specs, fields_of, graph_input
from reflection_graph.batch.templates import Templates
from reflection_graph.checks import build_checks, is_trusted
from reflection_graph.errors import SetupError
from reflection_graph.evaluation.trial import Case
from reflection_graph.io.sql.passwords import without_password
from reflection_graph.io.tables import open_table
from reflection_graph.nodes.start import validate
from reflection_graph.sandbox.scratch import Sandbox


def read_cases(
    path: Path,
    sandbox: Sandbox | None,
    documents: list[str],
    limit: int | None,
    encoding: str | None,
) -> list[Case]:
    """Without a `sandbox`, a trusted check refuses the file. Its paths start at the file."""
    cases: dict[str, Case] = {}
    for row in open_table(path, ["task"], encoding=encoding).rows():
        if len(cases) == limit:
            break
        fields = fields_of(row)
        name = str(fields.get("id", "")) or f"row {row.number}"
        name = f"{name} (row {row.number})" if name in cases else name
        try:
            given = graph_input(row, Templates(), documents)
            specs = given.pop("checks", []), check_specs(fields, "hidden_checks")
            validate(given)
            trusted = [spec for part in specs for spec in part if is_trusted(spec)]
            if trusted and sandbox is None:
                raise PermissionError(without_password(trusted[0]))
            with chdir(path.parent):
                visible, hidden = (build_checks(part, sandbox) for part in specs)
            cases[name] = Case(name, given, visible, hidden)
        except SetupError as error:
            cases[name] = Case(name, {}, error=f"Row {row.number}: {error}")
        except PermissionError as spec:
            raise SetupError(
                f"Row {row.number} of {path} has the check {spec}, which reads files or runs code. "
                "If you trust the file, pass --trust-checks."
            ) from None
    if not cases:
        raise SetupError(f"{path} has no tasks.")
    return list(cases.values())
