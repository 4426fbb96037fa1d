"""The research subgraph: gather, assess what is missing, search for that, within a bound."""

from itertools import chain, zip_longest
from typing import Any, Literal

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from reflection_graph.checks.phrases import phrase_pattern, plain
from reflection_graph.errors import BudgetError, ModelError, ReflectionError
from reflection_graph.kinds.replies import STRING, json_objects, strict_object
from reflection_graph.models.base import Request
from reflection_graph.nodes.node import Node
from reflection_graph.prompts import joined
from reflection_graph.run import Run
from reflection_graph.settings import Context, Settings
from reflection_graph.situation import Situation
from reflection_graph.state import Citable, Passage, Search, State, Update
from reflection_graph.text import clip

TOTALS = (3, 5, 6)  # passages in hand after each search
_TWO = {"type": "array", "items": STRING, "maxItems": 2}
_SCHEMA = strict_object(missing=STRING, queries=_TWO, conflicts=_TWO, enough={"type": "boolean"})


def pick(
    held: list[Citable], rankings: list[list[Passage]], task: str, total: int
) -> list[Citable]:
    """Add the best hits of each search in turn; first those whose title is named already."""
    known = plain(" ".join([task[:10_000], *(source["text"] for source in held)]))
    titles = {source["title"] for source in held}

    def named(hit: Passage) -> bool:
        title = hit["title"].partition(" (")[0].strip()
        return bool(title and hit["title"] not in titles and phrase_pattern(title).search(known))

    hits = [hit for hit in chain(*zip_longest(*rankings)) if hit]
    sources = list(held)
    for hit in sorted(hits, key=named, reverse=True) if held else hits:
        if len(sources) < total and all(hit["text"] != source["text"] for source in sources):
            sources.append(Citable(**hit, id=len(sources) + 1, cited=False))
    return sources


async def gather(state: State, run: Run) -> Update:
    retrieve, steps, held = run.settings.retrieve, state["research"], state["sources"]
    assert retrieve
    if not steps:
        await retrieve.refresh()
    try:
        async with run.deadline():
            rankings = [await retrieve.search(query) for query in state["queries"]]
    except ReflectionError:
        if not (held or state["pending"]):
            raise
        return {"queries": []}
    # The last search fills what room is left. Calls for the answer are never spent on looking.
    enough = bool(steps) and steps[-1]["enough"]
    reserved = 2 if run.settings.has_critic else 1
    last = enough or len(steps) + 1 == len(TOTALS) or run.calls_left <= reserved
    sources = pick(held, rankings, state["task"], TOTALS[-1 if last else len(steps)])
    asked = [clip(query, 300) for query in state["queries"]]
    step = Search(queries=asked, missing="", conflicts="", enough=enough)
    done = last or (bool(steps) and len(sources) == len(held))
    queries = [] if done else state["queries"]
    return {"sources": sources, "research": [*steps, step], "queries": queries}


def _strings(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [clip(item, 300) for item in items if isinstance(item, str) and item.strip()][:2]


async def assess(state: State, run: Run) -> Update:
    # It begins as the writer's prompt will, so that a server reads each source only once.
    now = Situation.of(state, run)
    question = joined(now.background, f"Question: {state['task']}", run.settings.prompts.assess)
    try:
        messages = [("system", now.system_prompt), ("user", question)]
        reply = await run.ask(Request(messages, _SCHEMA, 0.0, name="researcher"), "critic")
    except (ModelError, BudgetError):
        return {"queries": []}  # what is in hand may do; if the fault lasts, `generate` says so
    found: dict[str, Any] = next(iter(json_objects(reply.text)), {})
    *steps, last = state["research"]
    last = Search(
        queries=last["queries"],
        missing=clip(str(found.get("missing") or ""), 300),
        conflicts=" ".join(_strings(found.get("conflicts"))),
        enough=found.get("enough") is True,
    )
    queries = _strings(found.get("queries")) or [last["missing"]]
    return {"research": [*steps, last], "queries": [*filter(None, queries), state["task"]]}


def research_graph(settings: Settings) -> CompiledStateGraph[State, Context, State, State]:
    builder = StateGraph(State, Context)
    builder.add_node("gather", Node(gather, settings))
    builder.add_node("assess", Node(assess, settings))
    builder.add_edge(START, "gather")
    for here, there in (("gather", "assess"), ("assess", "gather")):
        builder.add_conditional_edges(here, _has_queries, {"look": there, "write": END})
    return builder.compile(name="research")


def _has_queries(state: State) -> Literal["look", "write"]:
    return "look" if state["queries"] else "write"
