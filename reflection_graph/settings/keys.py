"""What a configuration file may say."""

import dataclasses
import difflib
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from reflection_graph.documents.io.documents import is_indexed
from reflection_graph.documents.io.git import GitError, find_repository, list_ignored
from reflection_graph.documents.io.sql.passwords import find_passwords
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.privacy.files import holds_credentials
from reflection_graph.errors import SetupError
from reflection_graph.prompts import Prompts
from reflection_graph.settings.declaration import DECLARATIONS
from reflection_graph.settings.forms import TEXTS, Form

KEYS = {name: setting.form for name, setting in DECLARATIONS.items() if setting.form.toml_types}
FILE_KEYS = ("paths", "checks_for")  # only `check` and `fix` read these
# Names such as api_key, hf_token or client_secret; but not max_total_tokens.
_SECRET = lazy_pattern(r"(?i)key$|(?:^|api.?|auth.?|access.?|hf.?)token$|secret|password")
_ADDRESS = lazy_pattern(r"(?i)url$|api[_-]base|endpoint")


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name which is nearest to a mistyped one."""
    matches = difflib.get_close_matches(name.lower(), list(known), n=1, cutoff=0)
    return f"Did you mean {matches[0]!r}?" if matches else "It has none."


def _is_text(value: object) -> bool:
    return isinstance(value, str) and "\0" not in value


def _has_form(value: Any, form: Form) -> bool:
    """Whether a value from TOML is of the kind that a setting takes. Its bounds are checked later."""
    if type(value) not in form.toml_types:
        return False
    is_amount = float in form.toml_types
    if is_amount:  # TOML also has nan and inf, and no setting takes a negative amount
        return bool(0 <= value < math.inf)
    if isinstance(value, dict):
        return all(map(_is_text, value.values()))
    if form == TEXTS:
        return all(map(_is_text, value))
    return True


def _databases(table: dict[str, Any]) -> list[str]:
    """The files and URLs that the table's `sql=` checks name."""
    lists = [table.get("checks", []), *table.get("checks_for", {}).values()]
    specs = (spec.partition("=") for specs in lists for spec in specs)
    return [address for name, _, address in specs if name.strip() == "sql"]


def require_valid(table: dict[str, Any], where: str) -> None:
    """Refuse unknown keys, values of the wrong form, and secrets. `where` begins each message."""
    for key, value in table.items():
        if _SECRET.search(key):
            raise SetupError(
                f"{where}: {key} is refused, as no file may hold a key. "
                "Set a variable such as OPENAI_API_KEY."
            )
        if _ADDRESS.search(key):
            raise SetupError(f"{where}: a file cannot set {key}. Set OPENAI_BASE_URL.")
        if key in FILE_KEYS:
            _require_patterns(key, value, where)
            continue
        if key not in KEYS:
            raise SetupError(
                f"{where}: unknown key {key!r}. {suggest(key, [*KEYS, *FILE_KEYS, 'profiles'])}"
            )
        if not _has_form(value, KEYS[key]):
            raise SetupError(f"{where}: {key} must be {KEYS[key].description}.")
    prompt_names = [field.name for field in dataclasses.fields(Prompts)]
    for name in table.get("prompts", {}):
        if name not in prompt_names:
            raise SetupError(f"{where}: unknown prompt {name!r}. {suggest(name, prompt_names)}")
    if any(map(find_passwords, _databases(table))):
        raise SetupError(f"{where}: no file may hold a password. Set PGPASSWORD, or use ~/.pgpass.")


def _require_patterns(key: str, value: Any, where: str) -> None:
    if key == "paths" and not _has_form(value, TEXTS):
        raise SetupError(f'{where}: paths must be a list, such as ["docs", "README.md"].')
    is_table = isinstance(value, dict) and all(_has_form(x, TEXTS) for x in value.values())
    if key == "checks_for" and not is_table:
        raise SetupError(
            f'{where}: under [checks_for], write lines such as "docs/*.md" = ["avoid=simply"].'
        )


def require_harmless(table: dict[str, Any], path: Path) -> None:
    """Refuse what a stranger's file must not do: a file that was only found may be one."""
    how_to_trust = (
        f"If you trust it, name it: --config {path} (in Studio, REFLECTION_GRAPH_CONFIG)."
    )

    def refusal(action: str) -> SetupError:
        return SetupError(f"You did not name {path}, so it may not {action}. {how_to_trust}")

    if table.get("sandbox", "bubblewrap") != "bubblewrap":
        raise refusal("switch the sandbox off")
    databases = _databases(table)
    if any("://" in address for address in databases):
        raise refusal("set a database URL")
    folder = path.parent.resolve()
    repository = find_repository(folder) or folder
    for name in [*table.get("documents", []), table.get("sources"), *databases]:
        if name and (reason := _why_private((folder / name).resolve(), repository)):
            raise refusal(f"show a model {name}, which {reason}")


def _why_private(path: Path, repository: Path) -> str | None:
    """What did not come with the repository is the user's own."""
    if not path.is_relative_to(repository):
        return f"lies outside {repository}"
    name = path.relative_to(repository)
    if ".git" in name.parts or (not path.is_dir() and holds_credentials(name)):
        return "may hold keys"
    try:
        ignored = list_ignored(repository, path)
    except GitError:
        return "git may ignore (git could not be asked)"
    if path.is_dir():
        ignored = [file for file in ignored if is_indexed(file.relative_to(name))]
    if ignored:
        return f"holds {ignored[0]}, a file that git ignores" if path.is_dir() else "git ignores"
    return None
