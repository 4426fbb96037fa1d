"""Confirmed lessons in a LangGraph store, kept apart by namespace and found by similar task."""

from collections.abc import Iterator

from langgraph.store.base import BaseStore, Item

from reflection_graph.state import FORMAT, Lesson, require_format
from reflection_graph.text import digest, terms

SIMILAR = 0.25  # share of terms that two tasks must have in common
MOST_TERMS = 200
MOST_READ = 10_000
_PAGE = 500
_GENERIC = """write create make give return returns given python function code sql query text short
    list string draft using use named called takes find check whether"""
_ANY_TASK = frozenset(_GENERIC.split())


def shelf(namespace: str) -> tuple[str, ...]:
    # Stores match namespaces by prefix or pattern; of two digests, neither can match the other.
    return "reflection_graph", "lessons", digest(namespace)[:32]


def _topic(task: str) -> list[str]:
    found = (term.removesuffix("s") for term in terms(task[:5000]) if term not in _ANY_TASK)
    return list(dict.fromkeys(found))[:MOST_TERMS]


def keep(store: BaseStore, namespace: str, task: str, lesson: Lesson) -> None:
    topic = _topic(task)
    key = digest(f"{topic}{lesson['what_failed']}")[:12]
    value = {"format": FORMAT, "task": task[:200], "topic": topic, "lesson": lesson}
    store.put(shelf(namespace), key, value, index=False)


def stored(store: BaseStore, namespace: str) -> Iterator[Item]:
    for offset in range(0, MOST_READ, _PAGE):
        page = store.search(shelf(namespace), limit=_PAGE, offset=offset)
        for item in page:
            require_format(item.value.get("format"), "The lesson store")
            yield item
        if len(page) < _PAGE:
            return


def similar(store: BaseStore, namespace: str, task: str, most: int) -> list[Lesson]:
    """Lessons of the most similar tasks, the closest last."""
    topic, scored = set(_topic(task)), []
    for item in stored(store, namespace):
        other = set(item.value["topic"])
        if (share := len(topic & other) / max(1, len(topic | other))) >= SIMILAR:
            scored.append((share, item.key, item.value["lesson"]))
    return [{**lesson, "status": "recalled"} for _, _, lesson in sorted(scored)[-most:]]  # type: ignore[typeddict-item]
