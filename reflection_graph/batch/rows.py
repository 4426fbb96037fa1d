"""One row of a batch through the graph, here or on a worker."""

from typing import Any

from reflection_graph.errors import FATAL, ModelError, ReflectionError
from reflection_graph.graph import Graph
from reflection_graph.policy import halted
from reflection_graph.run import watching
from reflection_graph.state import FORMAT, no_usage

Outcome = dict[str, Any]


def failure(message: str) -> Outcome:
    blank = {"draft": "", "approved": False, "iterations": 0, "critique": "", **no_usage()}
    return {"format": FORMAT, **blank, "stop_reason": "error", "error": message, "fatal": False}


async def solve(graph: Graph, given: dict[str, Any], context: Any) -> Outcome:
    with watching() as watch:
        try:
            result = await graph.ainvoke(given, context=context)
            keys = ("draft", "approved", "stop_reason", "iterations", "critique", "error")
            outcome = {"format": FORMAT, **{key: result[key] for key in keys}}
        except ReflectionError as error:
            outcome = failure(str(error)) | halted(error)
    fatal = isinstance(watch.fault, ModelError) and watch.fault.cause in FATAL
    return outcome | watch.usage | {"fatal": fatal}
