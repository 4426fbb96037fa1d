"""The graphs of `langgraph.json`. Their configuration is the server's environment."""

import os
from typing import Any

from reflection_graph.errors import SetupError
from reflection_graph.graph import build_graph

_REVIEW: dict[str, Any] = {"always": True, "unapproved": "unapproved", "": False}


def _no_sources(query: str) -> list[str]:
    raise SetupError(
        "Set REFLECTION_GRAPH_SOURCES to a folder of documents, and restart the server."
    )


_asked = os.environ.get("REFLECTION_GRAPH_REVIEW", "")
_review = _REVIEW.get(_asked, _asked)
reflection = build_graph(review=_review)
research = build_graph(
    review=_review, sources=os.environ.get("REFLECTION_GRAPH_SOURCES") or _no_sources
)
