"""Confirmed lessons in a LangGraph store, kept apart by namespace and found by similar task."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from langgraph.store.base import BaseStore, Item

from reflection_graph.documents.limits import FORMAT, require_format
from reflection_graph.documents.text import clip, digest, terms
from reflection_graph.errors import SetupError
from reflection_graph.migrations import upgrade_lesson
from reflection_graph.state import Lesson

logger = logging.getLogger("reflection_graph")

SIMILAR = 0.25  # the share of terms that two tasks must have in common
MOST_TERMS = 200
MOST_READ = 10_000
_PAGE = 500
_MAX_ERROR_CHARS = 200
_GENERIC = """write create make give return returns given python function code sql query text short
    list string draft using use named called takes find check whether"""
_GENERIC_TERMS = frozenset(_GENERIC.split())


def store_namespace(namespace: str) -> tuple[str, ...]:
    """Where in the store the lessons of the user's namespace lie."""
    # Stores match namespaces by prefix or pattern; of two digests, neither can match the other.
    return "reflection_graph", "lessons", digest(namespace)[:32]


def _topic(task: str) -> list[str]:
    """The distinct terms that set this task apart from others, in the singular."""
    specific = (term for term in terms(task[:5000]) if term not in _GENERIC_TERMS)
    return list(dict.fromkeys(term.removesuffix("s") for term in specific))[:MOST_TERMS]


@contextmanager
def _warn_on_failure(consequence: str) -> Iterator[None]:
    """Turn a failure of the store into a warning, because no lesson is worth losing a draft."""
    try:
        yield
    except SetupError:
        raise  # The store was written by a later release, which the user must install.
    except Exception as error:
        reason = clip(f"{type(error).__name__}: {error}", _MAX_ERROR_CHARS)
        logger.warning("The lesson store failed (%s), so %s.", reason, consequence)


def keep(store: BaseStore, namespace: str, task: str, lesson: Lesson) -> None:
    """Store a lesson, in place of any earlier one on the same topic and problem."""
    topic = _topic(task)
    key = digest(f"{topic}{lesson['what_failed']}")[:12]
    value = {"format": FORMAT, "task": task[:200], "topic": topic, "lesson": lesson}
    with _warn_on_failure("a lesson was not kept"):
        store.put(store_namespace(namespace), key, value, index=False)


def stored(store: BaseStore, namespace: str) -> Iterator[Item]:
    """The namespace's items, up to MOST_READ of them."""
    for offset in range(0, MOST_READ, _PAGE):
        page = store.search(store_namespace(namespace), limit=_PAGE, offset=offset)
        for item in page:
            require_format(item.value.get("format"), "The lesson store")
            yield item
        if len(page) < _PAGE:
            return


def similar(store: BaseStore, namespace: str, task: str, most: int) -> list[Lesson]:
    """Lessons of the most similar tasks, the closest last."""
    topic = set(_topic(task))
    scored: list[tuple[float, str, Lesson]] = []
    with _warn_on_failure("earlier lessons may be missing"):
        for item in stored(store, namespace):
            other_topic = set(item.value["topic"])
            similarity = len(topic & other_topic) / max(1, len(topic | other_topic))
            if similarity >= SIMILAR:
                scored.append((similarity, item.key, upgrade_lesson(item.value["lesson"])))
    return [{**lesson, "status": "recalled"} for _, _, lesson in sorted(scored)[-most:]]
