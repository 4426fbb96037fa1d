"""The graphs of `langgraph.json`. They are set by the server's environment and configuration file."""

import os
from typing import Any

from reflection_graph.apps.chat.graph import build_chat_graph
from reflection_graph.errors import SetupError
from reflection_graph.graph import build_graph
from reflection_graph.settings import merge, named_or_found, with_documents_read


def _no_sources(query: str) -> list[str]:
    raise SetupError("Set REFLECTION_GRAPH_SOURCES to a folder of documents; restart the server.")


def _variable(name: str) -> Any:
    return os.environ.get(f"REFLECTION_GRAPH_{name.upper()}") or None


def _read_options() -> dict[str, Any]:
    """The arguments of the configuration file, with those of the environment laid over them."""
    from_file = with_documents_read(named_or_found(_variable("config"), _variable("profile")))
    names = ("review", "small_model", "namespace", "sources")
    from_environment = {name: _variable(name) for name in names if _variable(name)}
    return merge(from_file, from_environment)


_options = _read_options()
_sources = _options.pop("sources", _no_sources)
reflection = build_graph(**_options)
research = build_graph(sources=_sources, **_options)
research.name = "research"  # MCP calls a tool by its graph's name
chat = build_chat_graph(**_options)
