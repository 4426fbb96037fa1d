"""The research subgraph: gather, assess what is missing, search for that, within a bound."""

from itertools import chain, zip_longest
from typing import Any, Literal

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from reflection_graph import briefing
from reflection_graph.checks.phrases import normalise, phrase_pattern
from reflection_graph.documents.kinds.replies import STRING_SCHEMA, find_json_objects, object_schema
from reflection_graph.documents.search import Passage
from reflection_graph.documents.text import clip
from reflection_graph.errors import BudgetError, ModelError, ReflectionError
from reflection_graph.loop.node import Node
from reflection_graph.models.base import Request
from reflection_graph.prompts import joined
from reflection_graph.run import Run
from reflection_graph.settings.resolved import Context, Settings
from reflection_graph.situation import Situation
from reflection_graph.state import Citable, Search, State, Update

TOTALS = (3, 5, 6)  # how many passages are in hand after each search
QUERY_CHARS = 300
_TWO_STRINGS = {"type": "array", "items": STRING_SCHEMA, "maxItems": 2}
_SCHEMA = object_schema(
    missing=STRING_SCHEMA, queries=_TWO_STRINGS, conflicts=_TWO_STRINGS, enough={"type": "boolean"}
)


def pick(
    in_hand: list[Citable], rankings: list[list[Passage]], task: str, total: int
) -> list[Citable]:
    """Fill up the passages in hand to `total`, taking the best hits of each search in turn.

    After the first search, a hit comes first if the task or a passage in hand mentions its title:
    that is usually the second hop of a question.
    """
    known_text = normalise(" ".join([task[:10_000], *(source["text"] for source in in_hand)]))
    known_titles = {source["title"] for source in in_hand}

    def is_mentioned(hit: Passage) -> bool:
        title = hit["title"].partition(" (")[0].strip()  # "Mercury (planet)" is called "Mercury"
        if not title or hit["title"] in known_titles:
            return False
        return bool(phrase_pattern(title).search(known_text))

    hits = [hit for hit in chain(*zip_longest(*rankings)) if hit]
    if in_hand:
        hits.sort(key=is_mentioned, reverse=True)
    sources = list(in_hand)
    for hit in hits:
        is_new = all(hit["text"] != source["text"] for source in sources)
        if is_new and len(sources) < total:
            sources.append(Citable(**hit, id=len(sources) + 1, cited=False))
    return sources


async def gather(state: State, run: Run) -> Update:
    """Run the waiting queries, and add the best passages to the sources."""
    retrieve = run.settings.retrieve
    assert retrieve
    searches = state["research"]
    in_hand = state["sources"]
    if not searches:
        await retrieve.refresh()
    try:
        async with run.deadline():
            rankings = [await retrieve.search(query) for query in state["queries"]]
    except ReflectionError:
        if not (in_hand or state["pending"]):
            raise
        return {"queries": []}  # go on with what there is

    enough = bool(searches) and searches[-1]["enough"]
    calls_for_answer = 2 if run.settings.has_critic else 1
    is_last = enough or len(searches) + 1 == len(TOTALS) or run.calls_left <= calls_for_answer
    total = TOTALS[-1] if is_last else TOTALS[len(searches)]
    sources = pick(in_hand, rankings, state["task"], total)
    queries = [clip(query, QUERY_CHARS) for query in state["queries"]]
    search = Search(queries=queries, missing="", conflicts="", enough=enough)
    found_nothing_new = bool(searches) and len(sources) == len(in_hand)
    return {
        "sources": sources,
        "research": [*searches, search],
        "queries": [] if is_last or found_nothing_new else state["queries"],
    }


def _two_strings(value: object) -> list[str]:
    """The first two texts of a reply's field, which may be a list, one text or anything else."""
    items = value if isinstance(value, list) else [value]
    return [clip(item, QUERY_CHARS) for item in items if isinstance(item, str) and item.strip()][:2]


async def assess(state: State, run: Run) -> Update:
    """Ask the critic's model what the sources lack, and what to search for next."""
    situation = Situation.of(state, run.settings)
    # The prompt begins as the writer's will, so that a server reads each source only once.
    question = joined(
        briefing.background(situation), f"Question: {state['task']}", run.settings.prompts.assess
    )
    messages = [("system", briefing.system_prompt(situation)), ("user", question)]
    try:
        request = Request(messages, _SCHEMA, temperature=0.0, name="researcher")
        reply = await run.ask(request, "critic")
    except (ModelError, BudgetError):
        return {"queries": []}  # what is in hand may do; if the fault lasts, `generate` says so
    assessment: dict[str, Any] = next(iter(find_json_objects(reply.text)), {})
    *earlier, last = state["research"]
    last = Search(
        queries=last["queries"],
        missing=clip(str(assessment.get("missing") or ""), QUERY_CHARS),
        conflicts=" ".join(_two_strings(assessment.get("conflicts"))),
        enough=assessment.get("enough") is True,
    )
    queries = _two_strings(assessment.get("queries"))
    if not queries and last["missing"]:
        queries = [last["missing"]]
    return {"research": [*earlier, last], "queries": [*queries, state["task"]]}


def research_graph(settings: Settings) -> CompiledStateGraph[State, Context, State, State]:
    builder = StateGraph(State, Context)
    builder.add_node("gather", Node(gather, settings))
    builder.add_node("assess", Node(assess, settings))
    builder.add_edge(START, "gather")
    builder.add_conditional_edges("gather", _has_queries, {"look": "assess", "write": END})
    builder.add_conditional_edges("assess", _has_queries, {"look": "gather", "write": END})
    return builder.compile(name="research")


def _has_queries(state: State) -> Literal["look", "write"]:
    return "look" if state["queries"] else "write"
