"""One self-contained page for a run or an evaluation. It has no script, and text stays text."""

import html
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from reflection_graph import policy
from reflection_graph.apps.evaluation.summary import format_notes, format_table
from reflection_graph.documents.io.files import write_text
from reflection_graph.documents.text import format_count
from reflection_graph.documents.text.diff import word_diff
from reflection_graph.findings import Finding, note_on
from reflection_graph.migrations import upgrade_state
from reflection_graph.state import Round
from reflection_graph.verdict import Verdict

_STOP_REASONS = {
    "max_iters": "Not approved: the last round was reached.",
    "stalled": "Not approved: the model keeps repeating itself.",
    "doubted": "Not approved: no fault was found, but there are doubts. Read them.",
    "protected": "Not approved: what is left lies where fix may not rewrite it, and is for you to change.",
    "budget": "Not approved: the budget is spent.",
    "error": "Not approved: the run met an error.",
    "single_pass": "One pass, not judged.",
    "overridden": "Accepted by a person over a failed check.",
    "rejected": "Not approved: the reviewer has rejected it.",
    None: "Waiting for review.",
}


def verdict_line(result: Mapping[str, Any]) -> str:
    """Why the run stopped, in words."""
    if result["approved"]:
        drafts = format_count(result["iterations"], "draft")
        approvers = " and ".join(result["approved_by"]).replace("_", " ")
        return f"Approved by {approvers}, after {drafts}."
    return f"{_STOP_REASONS[result['stop_reason']]} {result['error'] or result['skipped'] or ''}".strip()


def _split_at_failures(round_: Round) -> Iterator[tuple[str, Finding | None]]:
    """The draft in pieces, each with the judgement that refuses or doubts it, if one does."""
    draft = round_["draft"]
    failures = [x for x in round_["findings"] if x["about"] == "claim" and x["status"] != "pass"]
    offset = 0
    for failed in sorted(failures, key=lambda failed: failed["span"] or []):
        start, end = failed["span"] or (offset, offset)
        yield draft[offset:start], None
        yield draft[max(offset, start) : end], failed
        offset = max(offset, end)
    yield draft[offset:], None


class Report:
    """The page for a graph's result, or for the JSON of `eval`. A notebook displays it."""

    def __init__(self, result: Mapping[str, Any]) -> None:
        self._result = dict(result)

    def html(self) -> str:
        import jinja2

        loader = jinja2.PackageLoader(__name__, "")
        pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
        result = self._result
        if "arms" in result:
            page = pages.get_template("eval.html")
            return page.render(result, table=format_table(result), notes=format_notes(result))
        result = upgrade_state(result)
        rounds = result["rounds"]
        drafts = [round_["draft"] for round_ in rounds]
        previous_drafts = drafts[:1] + drafts  # the first is compared with itself
        diffs = list(map(word_diff, previous_drafts, drafts))
        # `fix` returns the user's own text where the best attempt does no better.
        as_returned = [round_ for round_ in rounds if round_["draft"] == result["draft"]]
        returned = policy.best(as_returned or rounds) if rounds else None
        helpers = {
            "split_at_failures": _split_at_failures,
            "verdict_of": Verdict.of,
            "note_on": note_on,
        }
        page = pages.get_template("run.html", globals=helpers)
        return page.render(result, verdict=verdict_line(result), diffs=diffs, returned=returned)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_text(Path(path), self.html())

    def _repr_html_(self) -> str:
        frame = 'sandbox="" title="Report" style="width:100%;height:36rem;border:0"'
        return f'<iframe {frame} srcdoc="{html.escape(self.html())}"></iframe>'
