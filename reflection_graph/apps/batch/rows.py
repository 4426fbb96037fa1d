"""Run one row of a batch through the graph, here or on a worker, and say how it ended."""

from typing import Any

from reflection_graph.documents.limits import FORMAT
from reflection_graph.errors import FATAL, ModelError, ReflectionError
from reflection_graph.graph import Graph
from reflection_graph.policy import halted
from reflection_graph.run import watching
from reflection_graph.state import no_usage

# An outcome holds a row's results and usage, as the progress file stores them. `fatal` marks an
# error that every other row would meet too, and `cut_short` a row that is to be run again.
# `logic` is the digest of the functions that checked it.
Outcome = dict[str, Any]
STATUSES = ("approved", "single_pass", "unapproved", "failed", "unfinished")
_RESULT_KEYS = ("draft", "approved", "stop_reason", "iterations", "critique", "error", "doubts")


async def run_row(graph: Graph, row_input: dict[str, Any], context: Any) -> Outcome:
    """Run the graph on one row. A ReflectionError is not raised, but becomes the outcome."""
    with watching() as watch:
        try:
            result = await graph.ainvoke(row_input, context=context)
            outcome = {"format": FORMAT, **{key: result[key] for key in _RESULT_KEYS}}
        except ReflectionError as error:
            outcome = build_failure(str(error)) | halted(error)
    is_fatal = isinstance(watch.fault, ModelError) and watch.fault.cause in FATAL
    return outcome | watch.usage | {"fatal": is_fatal}


def build_failure(message: str) -> Outcome:
    """Return the outcome of a row that failed without a draft."""
    return {
        "format": FORMAT,
        "draft": "",
        "approved": False,
        "iterations": 0,
        "critique": "",
        "doubts": [],
        **no_usage(),
        "stop_reason": "error",
        "error": message,
        "fatal": False,
    }


def classify_outcome(outcome: Outcome | None) -> str:
    """Return one of `STATUSES`. None stands for a row that has not been run."""
    if outcome is None or outcome.get("cut_short"):
        return "unfinished"
    if outcome["stop_reason"] == "error":
        return "failed"
    if outcome["approved"]:
        return "approved"
    if outcome["stop_reason"] == "single_pass":
        return "single_pass"
    return "unapproved"
