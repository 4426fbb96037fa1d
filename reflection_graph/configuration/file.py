"""Find a configuration file, and read its table."""

import tomllib
from pathlib import Path
from typing import Any

from reflection_graph.errors import SetupError
from reflection_graph.io.files import read_text

NAME, PROJECT, TOOL = "reflection-graph.toml", "pyproject.toml", "reflection-graph"


def find(start: Path) -> Path | None:
    """The nearest, upward. A project's file that does not name us may be as broken as it likes."""
    for folder in (start, *start.parents):
        if (own := folder / NAME).is_file():
            return own
        project = folder / PROJECT
        names_us = project.is_file() and TOOL.encode() in project.read_bytes()
        if names_us and _ours(_parsed(project)) is not None:
            return project
    return None


def table_of(path: Path) -> dict[str, Any]:
    whole = _parsed(path)
    ours = _ours(whole)
    if ours is None and path.name == PROJECT:
        raise SetupError(f"{path} has no table [tool.{TOOL}]. Add one.")
    return whole if ours is None else ours


def _parsed(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SetupError(
            f"{path} is not TOML: {error}. Put texts in straight quotes, and 'single' ones if they "
            "hold a backslash."
        ) from None


def _ours(whole: dict[str, Any]) -> dict[str, Any] | None:
    tools = whole.get("tool")
    ours = tools.get(TOOL) if isinstance(tools, dict) else None
    return ours if isinstance(ours, dict) else None
