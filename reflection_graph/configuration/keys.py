"""What a configuration file may say."""

import dataclasses
import difflib
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import regex

from reflection_graph.errors import SetupError
from reflection_graph.io.sql.passwords import passwords
from reflection_graph.prompts import Prompts

_TEXTS, _NUMBER = "a list of texts", "a number, 0 or more"
_FORMS: dict[str, tuple[type, ...]] = {
    "a text": (str,),
    "a text, true or false": (str, bool),
    "true or false": (bool,),
    "a whole number": (int,),
    _NUMBER: (int, float),
    _TEXTS: (list,),
    "two numbers, as [IN, OUT]": (list,),
    "a table of texts": (dict,),
}
KEYS = {
    key: form
    for form, names in {
        "a text": "model escalate_to kind sources sandbox namespace",
        "a text, true or false": "critic review",
        "true or false": "small_model derive_checks self_tests revise",
        "a whole number": "max_iters max_calls max_total_tokens max_output_tokens",
        _NUMBER: "threshold max_cost timeout temperature max_change_ratio",
        _TEXTS: "checks criteria documents allowed_models",
        "two numbers, as [IN, OUT]": "price",
        "a table of texts": "prompts",
    }.items()
    for key in names.split()
}
_SECRET = regex.compile(r"(?i)key$|(?:^|api.?|auth.?|access.?|hf.?)token$|secret|password")
_ADDRESS = regex.compile(r"(?i)url$|api[_-]base|endpoint")


def nearest(name: str, known: Iterable[str]) -> str:
    if match := difflib.get_close_matches(name.lower(), list(known), 1, 0):
        return f"Did you mean {match[0]!r}?"
    return "It has none."


def _has_form(value: Any, form: str) -> bool:
    if type(value) not in _FORMS[form]:
        return False
    if form == _NUMBER:
        return bool(0 <= value < math.inf)
    items = value.values() if isinstance(value, dict) else value if form == _TEXTS else ()
    return all(isinstance(item, str) for item in items) and not any("\0" in item for item in items)


def _databases(table: dict[str, Any]) -> list[str]:
    specs = (spec.partition("=") for spec in table.get("checks", []))
    return [place for name, _, place in specs if name.strip() == "sql"]


def require_valid(table: dict[str, Any], where: str) -> None:
    for key, value in table.items():
        if _SECRET.search(key):
            raise SetupError(
                f"{where}: {key} is refused, as no file may hold a key. "
                "Set a variable such as OPENAI_API_KEY."
            )
        if _ADDRESS.search(key):
            raise SetupError(f"{where}: a file cannot set {key}. Set OPENAI_BASE_URL.")
        if key not in KEYS:
            raise SetupError(f"{where}: unknown key {key!r}. {nearest(key, [*KEYS, 'profiles'])}")
        if not _has_form(value, KEYS[key]):
            raise SetupError(f"{where}: {key} must be {KEYS[key]}.")
    names = [field.name for field in dataclasses.fields(Prompts)]
    for name in table.get("prompts", {}).keys() - names:
        raise SetupError(f"{where}: unknown prompt {name!r}. {nearest(name, names)}")
    if any(map(passwords, _databases(table))):
        raise SetupError(f"{where}: no file may hold a password. Set PGPASSWORD, or use ~/.pgpass.")


def require_harmless(table: dict[str, Any], path: Path) -> None:
    """A file that was only found may have come with someone else's repository."""
    trust = f"If you trust it, name it: --config {path} (in Studio, REFLECTION_GRAPH_CONFIG)."
    if table.get("sandbox", "bubblewrap") != "bubblewrap":
        raise SetupError(
            f"{path} was found, not named, so it cannot switch the sandbox off. {trust}"
        )
    if any("://" in place for place in _databases(table)):
        raise SetupError(f"{path} was found, not named, so it cannot set a database URL. {trust}")
    folder = path.parent.resolve()
    home = next((x for x in (folder, *folder.parents) if (x / ".git").exists()), folder)
    for name in filter(
        None, [*table.get("documents", []), table.get("sources"), *_databases(table)]
    ):
        if not (folder / name).resolve().is_relative_to(home):
            raise SetupError(
                f"{path} was found, not named, so it cannot show a model {name}, which lies "
                f"outside {home}. {trust}"
            )
