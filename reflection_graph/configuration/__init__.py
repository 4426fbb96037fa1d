"""Arguments from a configuration file, beneath those that the user gives."""

import os
from collections.abc import Callable, Collection, Mapping
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from reflection_graph.checks import AnchoredSpec, is_trusted
from reflection_graph.configuration import file, keys
from reflection_graph.errors import SetupError
from reflection_graph.io.documents import read_document

Arguments = dict[str, Any]
P = ParamSpec("P")
T = TypeVar("T")
LISTS = ("checks", "criteria", "documents")  # they add up, so that no demand is lost unseen
_IN_ENVIRONMENT = ("model", "allowed_models")


def merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> Arguments:
    both = {**under, **over}
    for key in LISTS:
        if key in under and isinstance(own := over.get(key) or [], list | tuple):
            both[key] = [*under[key], *own]
    return both


def load(path: Path, profile: str | None, *, named: bool) -> Arguments:
    """A file's values, as JSON can hold them. Documents are paths, and prompts a table."""
    table = file.table_of(path)
    profiles = table.pop("profiles", {})
    if not (isinstance(profiles, dict) and all(isinstance(x, dict) for x in profiles.values())):
        raise SetupError(f"{path}: write each profile as a table, such as [profiles.blog].")
    keys.require_valid(table, str(path))
    for name, own in profiles.items():
        keys.require_valid(own, f"{path}, profile {name}")
    if profile is not None:
        if profile not in profiles:
            raise SetupError(
                f"{path} has no profile {profile!r}. {keys.nearest(profile, profiles)}"
            )
        table = merged(table, profiles[profile])
    if not named:
        keys.require_harmless(table, path)
    beaten = [key for key in _IN_ENVIRONMENT if os.environ.get(f"REFLECTION_GRAPH_{key.upper()}")]
    values = _placed(table, path.absolute().parent)
    if isinstance(critic := values.get("critic"), bool):
        values["critic"] = None if critic else "none"
    return {key: value for key, value in values.items() if key not in beaten}


def named_or_found(name: str | None, profile: str | None) -> Arguments:
    """For the shell and Studio. The name `none` asks for no file."""
    path = None if name == "none" else Path(name) if name else file.find(Path.cwd())
    if path is None and profile:
        raise SetupError(f"There is no {file.NAME} to hold the profile {profile!r}. Name a file.")
    return load(path, profile, named=bool(name)) if path else {}


def _placed(table: Arguments, folder: Path) -> Arguments:
    """Paths start at the file."""

    def at(path: str) -> str:
        return os.fspath(folder / path)

    placed = table.copy()
    if "checks" in table:
        placed["checks"] = [
            AnchoredSpec(x, folder) if is_trusted(x) else x for x in table["checks"]
        ]
    if "documents" in table:
        placed["documents"] = [at(path) for path in table["documents"]]
    if "sources" in table:
        placed["sources"] = at(table["sources"])
    for key in table.keys() & {"model", "critic", "escalate_to"}:
        if str(table[key]).startswith("local:") and table[key].endswith(".gguf"):
            placed[key] = f"local:{at(table[key].removeprefix('local:'))}"
    return placed


def for_python(values: Arguments) -> Arguments:
    """With the documents read."""
    return values | {"documents": [read_document(Path(x)) for x in values.get("documents", [])]}


def configured(given: Mapping[str, Any], without: Collection[str] = ()) -> Arguments:
    """The arguments, over those of the file `config`. A program gets no file that it did not name."""
    own = dict(given)
    path, profile = own.pop("config", None), own.pop("profile", None)
    if path is None:
        if profile is not None:
            raise SetupError(f"Name the file that holds the profile: config={file.NAME!r}.")
        return own
    values = for_python(load(Path(path), profile, named=True))
    values = {key: value for key, value in values.items() if key not in without}
    return merged(values, {key: value for key, value in own.items() if value is not None})


def configurable(build: Callable[P, T]) -> Callable[P, T]:
    """From within a function, an argument that was given cannot be told from its default."""

    @wraps(build)
    def with_file(*args: P.args, **given: P.kwargs) -> T:
        return build(*args, **configured(given))

    return with_file
