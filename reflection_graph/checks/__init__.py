"""Turn specs, classes and functions into checks. A new check is one entry in a table here."""

from collections.abc import Callable, Iterable
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from reflection_graph.checks import code, command, counts, custom, sql, structured, suite, wording
from reflection_graph.checks.base import Check, CheckInput, CheckResult
from reflection_graph.errors import CheckError, SetupError
from reflection_graph.io.sql.passwords import without_password
from reflection_graph.sandbox.scratch import Sandbox
from reflection_graph.text import clip

CheckSpec = str | Check | Callable[..., Any]
MAX_SPEC_CHARS = 10_000


class AnchoredSpec(str):
    """A spec whose paths start at another folder than the current one."""

    folder: Path

    def __new__(cls, spec: str, folder: Path) -> Self:
        placed = super().__new__(cls, spec)
        placed.folder = folder
        return placed


def _grounded(spec: str, _: str) -> Check:
    def run(subject: CheckInput) -> CheckResult:
        raise CheckError("The check grounded needs a model to judge it.")

    demand = "State only what the given facts support. Add nothing."
    return Check("grounded", run, demand, needs_judge=True)


TEXT: dict[str, tuple[str, Callable[[str, str], Check]]] = {
    "include": ("=TEXT", wording.include),
    "exclude": ("=TEXT", wording.exclude),
    "one-of": ("=A|B", wording.one_of),
    "start": ("=TEXT", wording.start),
    "end": ("=TEXT", wording.end),
    "case": ("=lower|upper", wording.case),
    "quoted": ("", wording.quoted),
    "parts": ("=N:DIVIDER", wording.parts),
    "paragraph-start": ("=N:TEXT", wording.paragraph_start),
    "regex": ("=PATTERN", wording.matches),
    "json": ("", structured.well_formed),
    "grounded": ("", _grounded),
}
# These read paths or run code, so they never come from graph input, a batch row or a model.
TRUSTED: dict[str, tuple[str, Callable[[str, str, Sandbox], Check]]] = {
    "json-schema": ("=FILE", lambda spec, path, _: structured.json_schema(spec, path)),
    "pytest": ("=FILE", suite.pytest),
    "ruff": ("", code.ruff),
    "mypy": ("", code.mypy),
    "command": ("=CMD", command.command),
    "sql": ("=DB", lambda spec, place, _: sql.query(spec, place)),
}


def is_trusted(spec: str) -> bool:
    return spec.partition("=")[0].strip() in TRUSTED


def parse_check(spec: str, sandbox: Sandbox | None = None) -> Check:
    """One spec as a check. Without a `sandbox`, only text checks are allowed."""
    return replace(_parse(spec, sandbox), spec=spec)


def _parse(spec: str, sandbox: Sandbox | None) -> Check:
    name, _, value = spec.partition("=")
    name = name.strip()
    if name in TRUSTED and sandbox is None:
        raise SetupError(
            f"The check {name} reads files or runs code, so it cannot come from input. "
            "Give it to build_graph(checks=...) or to --check."
        )
    try:
        if len(spec) > MAX_SPEC_CHARS:
            raise ValueError(f"it is longer than {MAX_SPEC_CHARS:,} characters")
        if counted := counts.split_name(name):
            return counts.counting(spec, *counted, value)
        if name not in TEXT and name not in TRUSTED:
            raise ValueError("there is no such check")
        usage = (TEXT.get(name) or TRUSTED[name])[0]
        if bool(usage) != bool(value):
            raise ValueError(f"write it as {name}{usage}")
        if sandbox and name in TRUSTED:
            return replace(TRUSTED[name][1](spec, value, sandbox), trusted=True)
        return TEXT[name][1](spec, value)
    except SetupError:
        raise
    except ValueError as error:
        raise SetupError(
            f"Bad check {clip(without_password(spec), 80)!r}: {error}.\n{valid_specs()}"
        ) from None


def valid_specs() -> str:
    named = [name + usage for table in (TEXT, TRUSTED) for name, (usage, _) in table.items()]
    others = ", ".join(unit for unit in counts.UNITS if unit != "words")
    return (
        f"Valid checks: max-words=N, min-words=N, words=N, and likewise for {others}; "
        f"min-count=N:TEXT, max-count=N:TEXT, and likewise for letter; {', '.join(named)}."
    )


def build_checks(specs: Iterable[CheckSpec], sandbox: Sandbox | None = None) -> list[Check]:
    """Checks with distinct names, from specs, Pydantic classes and functions."""
    if isinstance(specs, str) or callable(specs):
        raise SetupError('checks must be a list, such as ["max-words=120"].')
    specs, built = list(specs), dict[str, Check]()
    for spec in specs:
        if isinstance(spec, AnchoredSpec) and spec.folder != Path.cwd():
            with chdir(spec.folder):
                check = parse_check(str(spec), sandbox)
            is_also_typed = any(other is not spec and other == spec for other in specs)
            name = f"{check.name} (of the file)" if is_also_typed else check.name
            paths = tuple(str(spec.folder / path) for path in check.paths)
            built[name] = replace(check, name=name, paths=paths)
            continue
        if isinstance(spec, str):
            built[spec] = parse_check(str(spec), sandbox)
            continue
        if isinstance(spec, Check):
            check = spec
        elif structured.is_type(spec):
            check = structured.typed(spec)
        elif callable(spec):
            check = custom.function_check(spec)
        else:
            raise SetupError(f"{spec!r} is not a spec, a class or a function.\n{valid_specs()}")
        name = f"{check.name} #{len(built) + 1}" if check.name in built else check.name
        built[name] = replace(check, name=name)
    return list(built.values())
