"""What a batch is to do: its rows, what identifies each, and what each may cost."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from reflection_graph.batch.budget import Amounts
from reflection_graph.batch.inputs import fields_of, graph_input
from reflection_graph.batch.templates import Templates
from reflection_graph.checks.base import Check
from reflection_graph.errors import SetupError
from reflection_graph.io.tables import Row, Table, open_table
from reflection_graph.models.base import USUAL_OUTPUT, Request
from reflection_graph.models.clients import default_spec
from reflection_graph.models.prices import Cost
from reflection_graph.nodes.start import validate
from reflection_graph.research.index import FolderIndex
from reflection_graph.settings import Settings
from reflection_graph.state import THRESHOLD
from reflection_graph.text import digest


def _identity(thing: object) -> object:
    for name in ("model_name", "model", "__qualname__"):
        if isinstance(value := getattr(thing, name, None), str):
            return value
    return thing if isinstance(thing, str | bool | None) else type(thing).__name__


def _contents(check: Check) -> list[str]:
    """Digests of the files that a check names: a changed test is a changed setting."""
    digests = []
    for path in check.paths:
        with suppress(OSError):
            digests.append(hashlib.sha256(Path(path).read_bytes()).hexdigest())
    return digests


def open_rows(
    source: Path,
    task: str | None,
    document: str | None,
    sheet: str | None,
    encoding: str | None,
    options: dict[str, Any],
) -> tuple[Table, Templates]:
    """The checks and criteria that name a column move from `options` to the templates."""
    templates = Templates(task or "{task}", document or "")
    table = open_table(source, templates.needed, sheet, encoding)
    return table, templates.taking(options, table.columns)


@dataclass
class Plan:
    source: Path
    settings: Settings
    documents: list[str]
    budget: Amounts  # for all rows together
    redo: bool  # rows that were not approved
    table: Table
    templates: Templates
    limit: int | None
    concurrency: int | None

    @cached_property
    def _digest(self) -> str:
        """Of the settings. Progress files hold it, so a new one counts only where it is set."""
        own = self.settings
        sources = own.retrieve.sources if own.retrieve else None
        parts = [
            _identity(own.model or default_spec()),
            _identity(own.critic),
            [(check.name, check.demand, check.context, _contents(check)) for check in own.checks],
            sources.fingerprint() if isinstance(sources, FolderIndex) else _identity(sources),
            {k: v for k, v in asdict(own.prompts).items() if v != getattr(type(own.prompts), k)},
            (own.limits, own.criteria, own.kind, own.derive_checks, own.self_tests),
            (own.temperature, own.max_output_tokens, own.max_change_ratio, self.documents),
        ]
        if own.small_model is not None:
            parts.append(own.small_model)
        if own.revise or own.threshold != THRESHOLD:
            parts.append((own.revise, own.threshold))
        if own.escalate_to:
            parts.append({"escalate_to": _identity(own.escalate_to)})
        return digest(json.dumps(parts, sort_keys=True))

    def rows(self) -> Iterator[tuple[str, Row, dict[str, Any]]]:
        """Each row's digest, the row with its error if it has one, and its input."""
        for row in islice(self.table.rows(), self.limit):
            given: dict[str, Any] = {}
            try:
                given = graph_input(row, self.templates, [])
                validate(given)
            except SetupError as error:
                row = row._replace(error=f"Row {row.number}: {error}")
            what = json.dumps([self._digest, fields_of(row).get("id"), given], sort_keys=True)
            yield digest(what)[:32], row, given

    def complete(self, given: dict[str, Any]) -> dict[str, Any]:
        return given | {"documents": [*self.documents, *given.get("documents", [])]}

    def worst_case(self, given: dict[str, Any], cost: Cost | None) -> Amounts:
        """Generous limits for one row, within those that the user set for every row."""
        calls = 3 * self.settings.most_drafts + 4
        written = self.settings.max_output_tokens or USUAL_OUTPUT
        asked = Request([("user", json.dumps(given, ensure_ascii=False))])
        read = asked.tokens_at_most() + written + 2000
        worst = {
            "max_calls": calls,
            "max_total_tokens": calls * (read + written),
            "max_cost": (calls * cost(read, written) if cost else 0) or float("inf"),
        }
        return {name: self.settings.limits.get(name, most) for name, most in worst.items()}
