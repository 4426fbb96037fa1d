"""What a batch is to do: its rows, what identifies each, and what each may cost."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from reflection_graph.batch.budget import Amounts
from reflection_graph.batch.inputs import graph_input, index_fields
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

ROW_DIGEST_CHARS = 32
# A row's worst case assumes these.
CALLS_PER_DRAFT = 3
EXTRA_CALLS = 4
PROMPT_OVERHEAD_TOKENS = 2000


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
    *,
    task_template: str | None,
    document_template: str | None,
    sheet: str | None,
    encoding: str | None,
    options: dict[str, Any],
) -> tuple[Table, Templates]:
    """Open the input, and return it with the templates that its rows will fill.

    Checks and criteria that name a column are removed from `options`, and become templates.
    """
    templates = Templates(task_template or "{task}", document_template or "")
    table = open_table(source, templates.required_columns, sheet, encoding)
    return table, templates.taking(options, table.columns)


class PreparedRow(NamedTuple):
    digest: str  # of the settings, the row's id and its input
    row: Row  # with its error, if it cannot be run
    row_input: dict[str, Any]  # for the graph, without the shared documents


@dataclass(kw_only=True)
class Batch:
    """A table of tasks, and how they are to be run."""

    source: Path
    table: Table
    templates: Templates
    settings: Settings
    documents: list[str]  # shared by all rows
    budget: Amounts  # for all rows together
    redo_unapproved: bool
    row_limit: int | None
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

    def prepare_rows(self) -> Iterator[PreparedRow]:
        """Yield each row with its input. A faulty row carries its error, and stops no other."""
        for row in islice(self.table.rows(), self.row_limit):
            row_input: dict[str, Any] = {}
            try:
                row_input = graph_input(row, self.templates, documents=[])
                validate(row_input)
            except SetupError as error:
                row = row._replace(error=f"Row {row.number}: {error}")
            row_id = index_fields(row).get("id")
            identity = json.dumps([self._digest, row_id, row_input], sort_keys=True)
            yield PreparedRow(digest(identity)[:ROW_DIGEST_CHARS], row, row_input)

    def add_shared_documents(self, row_input: dict[str, Any]) -> dict[str, Any]:
        """Return a copy of a row's input with the batch's documents before the row's own."""
        return row_input | {"documents": [*self.documents, *row_input.get("documents", [])]}

    def estimate_worst_case(self, row_input: dict[str, Any], cost: Cost | None) -> Amounts:
        """Return the most that a row may need: the user's limit for a row, or a generous guess."""
        calls = CALLS_PER_DRAFT * self.settings.most_drafts + EXTRA_CALLS
        output_tokens = self.settings.max_output_tokens or USUAL_OUTPUT
        request = Request([("user", json.dumps(row_input, ensure_ascii=False))])
        # A prompt may quote a whole draft, which can be as long as a reply.
        input_tokens = request.tokens_at_most() + output_tokens + PROMPT_OVERHEAD_TOKENS
        dollars = calls * cost(input_tokens, output_tokens) if cost else 0
        guesses = {
            "max_calls": calls,
            "max_total_tokens": calls * (input_tokens + output_tokens),
            # Without a price there is no guess, and 0 is not a valid limit.
            "max_cost": dollars or float("inf"),
        }
        return {name: self.settings.limits.get(name, guess) for name, guess in guesses.items()}
