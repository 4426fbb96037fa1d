"""What `check` and `fix` both do with a file before they judge it, so that they agree on it."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from reflection_graph.checks import CheckSpec, build_checks, is_trusted, name_of
from reflection_graph.checks.base import Check, CheckInput
from reflection_graph.checks.scope import looks_like_a_test
from reflection_graph.concurrency import in_thread
from reflection_graph.documents import markup
from reflection_graph.documents.io import folders
from reflection_graph.documents.io.files import resolve_path
from reflection_graph.documents.kinds import KINDS, Kind
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.errors import SetupError
from reflection_graph.sandbox.scratch import Sandbox
from reflection_graph.settings.coverage import Coverage
from reflection_graph.subjects.base import File, Subject

if TYPE_CHECKING:
    from reflection_graph.settings.resolved import Settings

# How many files are worked on at once, unless the user or the model sets another number.
FILES_AT_ONCE = 8
_ABOUT_TESTS = lazy_pattern(r"(?i)\btest")
logger = logging.getLogger("reflection_graph")


def is_document(path: Path) -> bool:
    return path.suffix.lower() in markup.DOCUMENT_SUFFIXES


def kind_of(path: Path, text: str) -> Kind:
    suffix = path.suffix.lower()
    is_script = text.startswith("#!")
    if is_document(path) or (suffix in ("", ".adoc") and not is_script):
        return "text"
    return "sql" if suffix == ".sql" else "code"


def warn_if_unparsed(path: Path, draft: str) -> None:
    if error := markup.parse_file(draft, path).error:
        reason = error.rstrip(".")
        logger.warning("%s could not be parsed (%s), so it is read as plain text.", path, reason)


def require_parsed(subject: CheckInput) -> None:
    """No edit of such a file could be told from damage, so no model is paid for one."""
    if subject.file and (error := subject.parsed.error):
        raise SetupError(
            f"{subject.file.path} cannot be parsed: {error.rstrip('.')}. Mend that first."
        )


def is_command_on_file(spec: CheckSpec) -> bool:
    """Whether the spec is a `command=` that takes the file as `{}`."""
    return name_of(spec) == "command" and "{}" in str(spec)


def tests_the_project(spec: CheckSpec) -> bool:
    """Whether the check can fail without being told of any file."""
    return name_of(spec) in ("pytest", "command") and not is_command_on_file(spec)


def has_a_demand(task: str | None, arguments: Mapping[str, Any]) -> bool:
    """Whether there is one for every file."""
    return bool(task) or any(map(arguments.get, ("checks", "criteria", "documents", "sources")))


def covered(
    names: Sequence[str], task: str | None, arguments: Mapping[str, Any], coverage: Coverage
) -> list[str]:
    """The files that these files and folders stand for, or with none those of the configuration.

    A file on which nothing is demanded is left out.
    """
    specs = arguments.get("checks") or ()
    if names:
        files = expand_folders(names, specs, coverage)
    else:
        files = list(map(from_here, coverage.list_files()))
    if has_a_demand(task, arguments):
        return files
    return [name for name in files if coverage.checks_of(Path(name))]


def is_for_a_project(
    names: Sequence[str], arguments: Mapping[str, Any], coverage: Coverage
) -> bool:
    """With no path, failing tests lead to the place, unless only the configuration can say where."""
    has_tests = any(map(tests_the_project, arguments.get("checks") or ()))
    return not names and (has_tests or not (coverage.paths or coverage.checks_for))


def require_a_demand(task: str | None, arguments: Mapping[str, Any], coverage: Coverage) -> None:
    if not (has_a_demand(task, arguments) or coverage.checks_for):
        raise SetupError("Say what to fix, with --task, --check, --criterion or --document.")


def expand_folders(
    names: Sequence[str], specs: Sequence[CheckSpec], coverage: Coverage
) -> list[str]:
    """Replace each folder with its documents, or with its Python files if the checks lint those."""
    lints_python = any(name_of(spec) in ("ruff", "mypy") for spec in specs)
    suffixes = {".py"} if lints_python else markup.DOCUMENT_SUFFIXES
    files = folders.expand_folders(names, suffixes | coverage.named_suffixes)
    return [name for name in files if name in names or not coverage.leaves_out(Path(name))]


def list_files(
    names: Sequence[str], task: str | None, arguments: Mapping[str, Any], coverage: Coverage
) -> list[Path]:
    """The files to fix one by one, each once. Refuse a task that needs code and tests changed as one."""
    are_tests = {
        looks_like_a_test(Path(from_here(Path(name)))) for name in names if Path(name).suffix
    }
    is_code = not all(is_document(Path(name)) for name in names)
    if task and is_code and are_tests == {True, False} and _ABOUT_TESTS.search(task):
        raise SetupError(
            "Each file would get the whole task on its own. To change code and its tests as one, "
            "add --together."
        )
    distinct = {
        resolve_path(name): Path(name) for name in covered(names, task, arguments, coverage)
    }
    return list(distinct.values())


def from_here(path: Path) -> str:
    """The path as the user would type it in the current folder."""
    return os.path.relpath(path) if path.absolute().drive == Path.cwd().drive else str(path)


class CheckedFile(NamedTuple):
    """A file's draft, with the checks that were built for it in its project."""

    sandbox: Sandbox
    checks: list[Check]
    subject: CheckInput


async def with_checks(
    subject: CheckInput, specs: Sequence[CheckSpec], sandbox: Sandbox
) -> CheckedFile:
    """Build the checks for a file as it lies. If that may run programs, it gets a thread."""
    if subject.file:
        warn_if_unparsed(subject.file.path, subject.draft)
        sandbox = replace(sandbox, file=subject.file.path.absolute(), in_place=True)
    if any(isinstance(spec, str) and is_trusted(spec) for spec in specs):
        return CheckedFile(sandbox, await in_thread(build_checks, specs, sandbox), subject)
    return CheckedFile(sandbox, build_checks(specs, sandbox), subject)


def require_sound_text_checks(specs: Sequence[CheckSpec]) -> None:
    """Report a bad one once, and not for each file."""
    build_checks(spec for spec in specs if isinstance(spec, str) and not is_trusted(spec))


def settings_for(checked: CheckedFile, shared: "Settings") -> "Settings":
    """The settings by which this file is judged."""
    sandbox, checks, subject = checked
    settings = shared.with_overrides(sandbox=sandbox, checks=checks)
    if subject.file is None:
        return settings
    kind = shared.kind or kind_of(subject.file.path, subject.draft)
    if subject.file.in_place:
        drafted: Subject = File(subject.file, is_prose=not KINDS[kind].is_code)
    else:
        drafted = Subject(subject.file)
    return settings.with_overrides(kind=kind, subject=drafted)
