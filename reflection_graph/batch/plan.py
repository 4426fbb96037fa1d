"""What a batch is to do: its rows, what identifies each, and what each may cost."""

import hashlib
import json
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from reflection_graph.batch.purse import Amounts
from reflection_graph.errors import SetupError
from reflection_graph.inputs import fields_of, graph_input, placeholders
from reflection_graph.models import default_spec
from reflection_graph.models.base import Request
from reflection_graph.models.prices import Cost
from reflection_graph.research.index import FolderIndex
from reflection_graph.run import BUDGETED_OUTPUT
from reflection_graph.settings import Setup
from reflection_graph.start import validate
from reflection_graph.tables import Row, Table, open_table


def _identity(thing: object) -> object:
    for name in ("model_name", "model", "__qualname__"):
        if isinstance(value := getattr(thing, name, None), str):
            return value
    return thing if isinstance(thing, str | bool | None) else type(thing).__name__


def _contents(spec: str) -> list[str]:
    """Digests of the files that a trusted check names: a changed test is a changed setting."""
    name, _, value = spec.partition("=")
    paths = (
        shlex.split(value) if name == "command" else [value] * (name in ("pytest", "json-schema"))
    )
    digests = []
    for path in paths:
        with suppress(OSError):
            digests.append(hashlib.sha256(Path(path).read_bytes()).hexdigest())
    return digests


@dataclass
class Plan:
    source: Path
    setup: Setup
    template: str | None = None
    sheet: str | None = None
    limit: int | None = None
    documents: list[str] = field(default_factory=list)

    @cached_property
    def table(self) -> Table:
        return open_table(self.source, placeholders(self.template or "{task}"), self.sheet)

    @cached_property
    def _settings(self) -> str:
        setup = self.setup
        sources = setup.retrieve.sources if setup.retrieve else None
        settings = [
            _identity(setup.model or default_spec()),
            _identity(setup.critic),
            [
                (check.name, check.demand, check.context, _contents(check.name))
                for check in setup.checks
            ],
            sources.fingerprint() if isinstance(sources, FolderIndex) else _identity(sources),
            {
                name: text
                for name, text in asdict(setup.prompts).items()
                if text != getattr(type(setup.prompts), name)
            },
            (setup.limits, setup.criteria, setup.kind, setup.derive_checks, setup.self_tests),
            (setup.temperature, setup.max_output_tokens, setup.max_change_ratio, self.documents),
        ]
        return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()

    def rows(self) -> Iterator[tuple[str, Row, dict[str, Any]]]:
        """Each row's digest, the row with its error if it has one, and its input."""
        for row in islice(self.table.rows(), self.limit):
            given: dict[str, Any] = {}
            try:
                given = graph_input(row, self.template, [])
                validate(given)
            except SetupError as error:
                row = row._replace(error=f"Row {row.number}: {error}")
            what = json.dumps([self._settings, fields_of(row).get("id"), given], sort_keys=True)
            yield hashlib.sha256(what.encode()).hexdigest()[:32], row, given

    def complete(self, given: dict[str, Any]) -> dict[str, Any]:
        return given | {"documents": [*self.documents, *given.get("documents", [])]}

    def worst_case(self, given: dict[str, Any], cost: Cost | None) -> Amounts:
        """Generous limits for one row, within those that the user set for every row."""
        calls = 3 * self.setup.limits["max_iters"] + 4
        written = self.setup.max_output_tokens or BUDGETED_OUTPUT
        read = (
            Request([("user", json.dumps(given, ensure_ascii=False))]).tokens_at_most()
            + written
            + 2000
        )
        worst = {
            "max_calls": calls,
            "max_total_tokens": calls * (read + written),
            "max_cost": calls * cost(read, written) if cost else float("inf"),
        }
        worst["max_cost"] = worst["max_cost"] or float("inf")
        return {name: self.setup.limits.get(name, most) for name, most in worst.items()}
