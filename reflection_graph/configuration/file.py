"""Find a configuration file, and read its table."""

import tomllib
from pathlib import Path
from typing import Any

import regex

from reflection_graph.configuration.keys import KEYS
from reflection_graph.errors import SetupError
from reflection_graph.io.files import read_text

NAME, PROJECT, TOOL = "reflection-graph.toml", "pyproject.toml", "reflection-graph"


def find(start: Path) -> Path | None:
    """The nearest, upward. A project's file that does not name us may be as broken as it likes."""
    for folder in (start, *start.parents):
        if (own := folder / NAME).is_file():
            return own
        project = folder / PROJECT
        names_us = project.is_file() and regex.search(rb"reflection[-_]graph", project.read_bytes())
        if names_us and _ours(_parsed(project), project) is not None:
            return project
    return None


def table_of(path: Path) -> dict[str, Any]:
    whole = _parsed(path)
    ours = _ours(whole, path)
    if ours is None and path.name == PROJECT:
        raise SetupError(f"{path} has no table [tool.{TOOL}]. Add one.")
    if ours is not None and path.name != PROJECT and (beside := whole.keys() & {*KEYS, "profiles"}):
        raise SetupError(
            f"{path} has {min(beside)} outside [tool.{TOOL}]. Drop that prefix everywhere."
        )
    return whole if ours is None else ours


def _parsed(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SetupError(
            f"{path} is not TOML: {error}. Put texts in straight quotes, and 'single' ones if they "
            "hold a backslash."
        ) from None


def _ours(whole: dict[str, Any], path: Path) -> dict[str, Any] | None:
    tools = whole["tool"] if isinstance(whole.get("tool"), dict) else {}
    if "reflection_graph" in tools:
        raise SetupError(f"{path}: write [tool.{TOOL}], with a hyphen.")
    return tools[TOOL] if isinstance(tools.get(TOOL), dict) else None
