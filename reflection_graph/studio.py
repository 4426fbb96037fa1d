"""The graphs of `langgraph.json`. Their configuration is the server's environment."""

import os
from typing import Any

from reflection_graph.errors import SetupError
from reflection_graph.graph import build_graph


def _no_sources(query: str) -> list[str]:
    raise SetupError("Set REFLECTION_GRAPH_SOURCES to a folder of documents; restart the server.")


def _variable(name: str) -> Any:
    return os.environ.get(f"REFLECTION_GRAPH_{name.upper()}") or None


_options = {name: _variable(name) for name in ("review", "small_model", "namespace")}
reflection = build_graph(**_options)
research = build_graph(sources=_variable("sources") or _no_sources, **_options)
