"""One self-contained page for a run or an evaluation. It has no script, and text stays text."""

import html
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from reflection_graph import policy
from reflection_graph.evaluation.summary import notes, table
from reflection_graph.io.files import write_text
from reflection_graph.state import Judgement, Round
from reflection_graph.text import counted
from reflection_graph.text.diff import word_diff

_WHY = {
    "max_iters": "Not approved: the last round was reached.",
    "stalled": "Not approved: the model keeps repeating itself.",
    "doubted": "Not approved: the judge has slight doubts about sentences of yours. Read them.",
    "budget": "Not approved: the budget is spent.",
    "error": "Not approved: the run met an error.",
    "single_pass": "One pass, not judged.",
    "overridden": "Accepted by a person over a failed check.",
    None: "Waiting for review.",
}


def verdict_line(result: Mapping[str, Any]) -> str:
    """Why the run stopped, in words."""
    if result["approved"]:
        drafts = counted(result["iterations"], "draft")
        by = " and ".join(result["approved_by"]).replace("_", " ")
        return f"Approved by {by}, after {drafts}."
    return f"{_WHY[result['stop_reason']]} {result['error'] or result['skipped'] or ''}".strip()


def _marked(round_: Round) -> Iterator[tuple[str, Judgement | None]]:
    """The draft in pieces, each with the judgement that doubts it, if one does."""
    draft, place = round_["draft"], 0
    claims = [x for x in round_.get("judgements", []) if x["about"] == "claim" and not x["passed"]]
    for doubted in sorted(claims, key=lambda found: found["span"] or []):
        start, end = doubted["span"] or (place, place)
        yield draft[place:start], None
        yield draft[max(place, start) : end], doubted
        place = max(place, end)
    yield draft[place:], None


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
            return page.render(result, table=table(result), notes=notes(result))
        rounds = result["rounds"]
        drafts = [round_["draft"] for round_ in rounds]
        diffs = list(map(word_diff, drafts[:1] + drafts, drafts))
        returned = policy.best(rounds) if rounds else None
        page = pages.get_template("run.html", globals={"marked": _marked, "policy": policy})
        return page.render(result, verdict=verdict_line(result), diffs=diffs, returned=returned)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_text(Path(path), self.html())

    def _repr_html_(self) -> str:
        frame = 'sandbox="" title="Report" style="width:100%;height:36rem;border:0"'
        return f'<iframe {frame} srcdoc="{html.escape(self.html())}"></iframe>'
