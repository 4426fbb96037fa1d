"""Turn specs, classes and functions into checks. A new check is one entry in a table here,
and a line of `cli/help.py`.

A spec is a check written as text, as on the command line: `max-words=120` or `json`.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple, Self

from reflection_graph.checks import (
    commands,
    counts,
    custom,
    linters,
    sql,
    structured,
    style,
    suites,
    wording,
)
from reflection_graph.checks.base import Check, CheckInput, CheckResult
from reflection_graph.checks.workspace import Workspace
from reflection_graph.documents.io import extras
from reflection_graph.documents.io.sql.passwords import without_password
from reflection_graph.documents.text import clip
from reflection_graph.errors import CheckError, SetupError
from reflection_graph.models.names import DEFAULT_ENCODER
from reflection_graph.sandbox.scratch import Sandbox

CheckSpec = str | Check | Callable[..., Any]
MAX_SPEC_CHARS = 10_000
LEAST_LIKENESS = 0.7  # of a mistyped name and the check that is suggested for it
NEEDS_TASK_AND_DOCUMENT = "The check complete asks what a task needs from documents. Give both, as with --task and --document."


class AnchoredSpec(str):
    """A spec whose paths are relative to `folder`, such as that of its configuration file."""

    folder: Path

    def __new__(cls, spec: str, folder: Path) -> Self:
        anchored = super().__new__(cls, spec)
        anchored.folder = folder
        return anchored


def folder_of(spec: CheckSpec) -> Path:
    return spec.folder if isinstance(spec, AnchoredSpec) else Path()


class TextEntry(NamedTuple):
    """How a check that only reads text is written, and how it is built."""

    usage: str  # What follows the name in a spec. It is empty if the check takes no value.
    build: Callable[[str, str], Check]  # It is given the spec and the value after "=".


class TrustedEntry(NamedTuple):
    """Like `TextEntry`, for a check that reads paths or runs code. `build` also gets the sandbox."""

    usage: str
    build: Callable[[str, str, Sandbox], Check]
    # For a draft of several files, if it can judge one. The folder is where the spec's paths start.
    build_in_workspace: Callable[[str, str, Workspace, Path], Check] | None = None


def _judged_check(name: str, demand: str) -> TextEntry:
    """The entry for a placeholder, whose `run` the judge stands in for."""

    def run(subject: CheckInput) -> CheckResult:
        raise CheckError(f"The check {name} needs a model to judge it.")

    return TextEntry("", lambda spec, value: Check(name, run, demand, needs_judge=True))


TEXT_CHECKS = {
    "include": TextEntry("=TEXT", wording.include_check),
    "exclude": TextEntry("=TEXT", wording.exclude_check),
    "avoid": TextEntry("=PHRASE[->REPLACEMENT]", style.avoid_check),
    "max-sentence-words": TextEntry("=N", style.sentence_length_check),
    "one-of": TextEntry("=A|B", wording.one_of_check),
    "start": TextEntry("=TEXT", wording.start_check),
    "end": TextEntry("=TEXT", wording.end_check),
    "case": TextEntry("=lower|upper", wording.case_check),
    "quoted": TextEntry("", wording.quoted_check),
    "parts": TextEntry("=N:DIVIDER", wording.parts_check),
    "paragraph-start": TextEntry("=N:TEXT", wording.paragraph_start_check),
    "regex": TextEntry("=PATTERN", wording.regex_check),
    "json": TextEntry("", structured.json_check),
    "grounded": _judged_check("grounded", "State only what the given facts support. Add nothing."),
    "complete": _judged_check("complete", "Leave out nothing that the reader must know or do."),
    "keeps-meaning": _judged_check(
        "keeps-meaning",
        'Keep each fact, instruction and "not" of the original, with who does what.',
    ),
}
# These read paths or run code, so they never come from graph input, a batch row or a model.
TRUSTED_CHECKS = {
    "json-schema": TrustedEntry(
        "=FILE", lambda spec, path, box: structured.schema_check(spec, path, box.folder)
    ),
    "pytest": TrustedEntry("=FILE", suites.build_pytest_check, suites.build_in_workspace),
    "ruff": TrustedEntry("", linters.build_linter_check, linters.build_in_workspace),
    "mypy": TrustedEntry("", linters.build_linter_check, linters.build_in_workspace),
    "command": TrustedEntry("=CMD", commands.build_command_check, commands.build_in_workspace),
    "sql": TrustedEntry(
        "=DB", lambda spec, address, box: sql.build_sql_check(spec, address, folder=box.folder)
    ),
}


def name_of(spec: CheckSpec) -> str:
    """The name in a spec, such as "pytest" in "pytest=tests". A function or a class has none."""
    return spec.partition("=")[0].strip() if isinstance(spec, str) else ""


def is_trusted(spec: str) -> bool:
    """Return whether the spec names a check that reads paths or runs code."""
    return name_of(spec) in TRUSTED_CHECKS or (uses_encoder(spec) and ":" in spec)


def uses_encoder(spec: CheckSpec) -> bool:
    return name_of(spec) == "grounded" and "=" in str(spec)


def _encoder_check(value: str, sandbox: Sandbox | None) -> Check:
    """Build `grounded=nli`, or `grounded=nli:REPO` with another classifier or its folder."""
    kind, colon, source = value.strip().partition(":")
    if kind != "nli" or (colon and not source):
        raise ValueError("write it as grounded, grounded=nli or grounded=nli:REPO")
    extras.require("grounded=nli")
    if sandbox and source and (folder := sandbox.folder / Path(source).expanduser()).is_dir():
        source = str(folder.absolute())
    check = TEXT_CHECKS["grounded"].build("grounded", "")
    return replace(check, encoder=source or DEFAULT_ENCODER, trusted=bool(source))


def parse_check(
    spec: str, sandbox: Sandbox | None = None, workspace: Workspace | None = None
) -> Check:
    """Build the check that a spec describes. Without a `sandbox`, only text checks are allowed.

    With a `workspace`, the draft is a change to several of its files.
    """
    name, _, value = spec.partition("=")
    name = name.strip()
    if is_trusted(spec) and sandbox is None:
        raise SetupError(
            f"The check {name} reads files or runs code, so it cannot come from input. "
            "Give it to build_graph(checks=...) or to --check."
        )
    try:
        check = _build_named_check(spec, name, value, sandbox, workspace)
    except SetupError:
        raise  # It is a ValueError too, but its message is already complete.
    except ValueError as error:
        raise SetupError(
            f"Bad check {clip(without_password(spec), 80)!r}: {error}.\n{format_valid_specs()}"
        ) from None
    # A check whose spec may hold a password has already recorded the spec without it.
    return replace(check, spec=check.spec or spec)


def _build_named_check(
    spec: str, name: str, value: str, sandbox: Sandbox | None, workspace: Workspace | None
) -> Check:
    """Look up `name` and build its check. Raise ValueError with the reason if the spec is bad."""
    if len(spec) > MAX_SPEC_CHARS:
        raise ValueError(f"it is longer than {MAX_SPEC_CHARS:,} characters")
    if count_name := counts.split_name(name):
        return counts.count_check(spec, count_name.bound, count_name.unit, value)
    if uses_encoder(spec):
        return _encoder_check(value, sandbox)
    if name in TEXT_CHECKS:
        _require_usage(name, value, TEXT_CHECKS[name].usage)
        return TEXT_CHECKS[name].build(spec, value)
    if sandbox and name in TRUSTED_CHECKS:
        entry = TRUSTED_CHECKS[name]
        _require_usage(name, value, entry.usage)
        if workspace and entry.build_in_workspace:
            check = entry.build_in_workspace(spec, value, workspace, sandbox.folder)
        else:
            check = entry.build(spec, value, sandbox)
        return replace(check, trusted=True)
    raise ValueError(f"there is no such check{_suggest(name)}")


def _suggest(name: str) -> str:
    """The end of a message that names the nearest check, or "" if none is near."""
    usages = counts.list_usages()
    usages |= {known: entry.usage for known, entry in (TEXT_CHECKS | TRUSTED_CHECKS).items()}
    near = get_close_matches(name.lower(), usages, n=1, cutoff=LEAST_LIKENESS)
    return f". The nearest is {near[0]}{usages[near[0]]}" if near else ""


def _require_usage(name: str, value: str, usage: str) -> None:
    """Raise ValueError if the spec lacks a value that it needs, or has one that it does not take."""
    takes_value = bool(usage)
    has_value = bool(value)
    if takes_value != has_value:
        raise ValueError(f"write it as {name}{usage}")


def format_valid_specs() -> str:
    """Return a sentence that lists every form of spec, for error messages."""
    forms = [name + entry.usage for name, entry in TEXT_CHECKS.items()]
    forms += [name + entry.usage for name, entry in TRUSTED_CHECKS.items()]
    other_units = ", ".join(unit for unit in counts.UNITS if unit != "words")
    return (
        f"Valid checks: max-words=N, min-words=N, words=N, and likewise for {other_units}; "
        f"min-count=N:TEXT, max-count=N:TEXT, and likewise for letter; {', '.join(forms)}."
    )


def build_checks(
    specs: Iterable[CheckSpec], sandbox: Sandbox | None = None, workspace: Workspace | None = None
) -> list[Check]:
    """Build checks from specs, data types and functions, and give each a distinct name.

    A spec that is given twice makes one check. Two functions or types of one name make two.
    """
    if isinstance(specs, str) or callable(specs):
        raise SetupError('checks must be a list, such as ["max-words=120"].')
    specs = list(specs)
    if any(map(uses_encoder, specs)):  # it is the same check, with its judge named
        specs = [spec for spec in specs if uses_encoder(spec) or name_of(spec) != "grounded"]
    checks: dict[str, Check] = {}
    for spec in specs:
        if isinstance(spec, AnchoredSpec) and spec.folder != Path.cwd():
            check = _parse_in_folder(spec, sandbox, workspace)
            # The same words name other files when they are also given for the current folder.
            is_given_twice = any(other is not spec and other == spec for other in specs)
            if is_given_twice:
                check = replace(check, name=f"{check.name} (of the file)")
            checks[check.name] = check
        elif isinstance(spec, str):
            checks[spec] = parse_check(str(spec), sandbox, workspace)
        else:
            check = _build_from_object(spec)
            if check.name in checks:
                check = replace(check, name=f"{check.name} #{len(checks) + 1}")
            checks[check.name] = check
    return list(checks.values())


def _parse_in_folder(
    spec: AnchoredSpec, sandbox: Sandbox | None, workspace: Workspace | None
) -> Check:
    """Parse the spec in its own folder, and make the check's paths valid from any other."""
    check = parse_check(str(spec), sandbox and replace(sandbox, folder=spec.folder), workspace)
    paths = tuple(str(spec.folder / path) for path in check.paths)
    return replace(check, paths=paths)


def _build_from_object(spec: Check | Callable[..., Any]) -> Check:
    if isinstance(spec, Check):
        return spec
    if structured.is_data_type(spec):
        return structured.type_check(spec)
    if callable(spec):
        return custom.function_check(spec)
    raise SetupError(f"{spec!r} is not a spec, a class or a function.\n{format_valid_specs()}")
