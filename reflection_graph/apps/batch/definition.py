"""What a batch is to do: its rows, what identifies each, and what each may cost."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from reflection_graph.apps.batch.budget import Amounts
from reflection_graph.apps.batch.identity import settings_digest
from reflection_graph.apps.batch.inputs import build_graph_input, index_fields, refuse_stray_columns
from reflection_graph.apps.batch.templates import Templates
from reflection_graph.documents.io.tables import Row, Table, open_table
from reflection_graph.documents.text import digest
from reflection_graph.errors import SetupError
from reflection_graph.loop.start import validate
from reflection_graph.models.base import USUAL_OUTPUT_TOKENS, Request
from reflection_graph.models.prices import Cost
from reflection_graph.settings.resolved import Settings

ROW_DIGEST_CHARS = 32
# A row's worst case assumes these.
CALLS_PER_DRAFT = 3
EXTRA_CALLS = 4
PROMPT_OVERHEAD_TOKENS = 2000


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
    templates = templates.take_from_options(options, table.columns)
    refuse_stray_columns(table.columns, templates)
    return table, templates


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
        return settings_digest(self.settings, self.documents)

    def prepare_rows(self) -> Iterator[PreparedRow]:
        """Yield each row with its input. A faulty row carries its error, and stops no other."""
        for row in islice(self.table.rows(), self.row_limit):
            row_input: dict[str, Any] = {}
            try:
                row_input = build_graph_input(row, self.templates, documents=[])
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
        output_tokens = self.settings.max_output_tokens or USUAL_OUTPUT_TOKENS
        request = Request([("user", json.dumps(row_input, ensure_ascii=False))])
        # A prompt may quote a whole draft, which can be as long as a reply.
        input_tokens = request.max_input_tokens() + output_tokens + PROMPT_OVERHEAD_TOKENS
        dollars = calls * cost(input_tokens, output_tokens) if cost else 0
        guesses = {
            "max_calls": calls,
            "max_total_tokens": calls * (input_tokens + output_tokens),
            # Without a price there is no guess, and 0 is not a valid limit.
            "max_cost": dollars or float("inf"),
        }
        return {name: self.settings.limits.get(name, guess) for name, guess in guesses.items()}
