"""Find a configuration file, and read its table."""

import tomllib
from pathlib import Path
from typing import Any

import regex

from reflection_graph.documents.io.files import read_text
from reflection_graph.errors import SetupError
from reflection_graph.settings.keys import FILE_KEYS, KEYS

NAME = "reflection-graph.toml"
PYPROJECT = "pyproject.toml"
TOOL = "reflection-graph"


def find(start: Path) -> Path | None:
    """The nearest configuration file, in `start` or a folder above it."""
    for folder in (start, *start.parents):
        if (folder / NAME).is_file():
            return folder / NAME
        if _has_tool_table(folder / PYPROJECT):
            return folder / PYPROJECT
    return None


def _has_tool_table(pyproject: Path) -> bool:
    # A file that never mentions us is not parsed, so its syntax errors are not our concern.
    if not pyproject.is_file() or not regex.search(rb"reflection[-_]graph", pyproject.read_bytes()):
        return False
    return _tool_table(_parse(pyproject), pyproject) is not None


def read_table(path: Path) -> dict[str, Any]:
    """The file's settings: its table [tool.reflection-graph], or else its top level."""
    document = _parse(path)
    tool_table = _tool_table(document, path)
    if tool_table is None:
        if path.name == PYPROJECT:
            raise SetupError(f"{path} has no table [tool.{TOOL}]. Add one.")
        return document
    stray_keys = document.keys() & {*KEYS, *FILE_KEYS, "profiles"}
    if stray_keys and path.name != PYPROJECT:
        raise SetupError(
            f"{path} has {min(stray_keys)} outside [tool.{TOOL}]. Drop that prefix everywhere."
        )
    return tool_table


def _parse(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SetupError(
            f"{path} is not TOML: {error}. Put texts in straight quotes, and 'single' ones if they "
            "hold a backslash."
        ) from None


def _tool_table(document: dict[str, Any], path: Path) -> dict[str, Any] | None:
    tools = document.get("tool")
    if not isinstance(tools, dict):
        return None
    if "reflection_graph" in tools:
        raise SetupError(f"{path}: write [tool.{TOOL}], with a hyphen.")
    table = tools.get(TOOL)
    return table if isinstance(table, dict) else None
