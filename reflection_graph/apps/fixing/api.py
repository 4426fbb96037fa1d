"""`fix` for programs."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from reflection_graph.apps.fixing import preparing
from reflection_graph.apps.fixing.files import Fixer
from reflection_graph.apps.fixing.options import FixOptions
from reflection_graph.apps.fixing.outcomes import FailedFile, FixedFile, summarise
from reflection_graph.apps.fixing.project import fix_project
from reflection_graph.concurrency import run_sync
from reflection_graph.documents.io.ahead import parsing_ahead
from reflection_graph.documents.io.files import validate_encoding
from reflection_graph.documents.io.history import Base
from reflection_graph.errors import ReflectionError, SetupError
from reflection_graph.settings import configured, file, load_coverage
from reflection_graph.settings.declaration import DECLARATIONS

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None


def as_names(paths: Paths) -> list[str]:
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths or ())
    return [os.fspath(path) for path in given]


def read_options(
    function: str, task: str | None, given: Mapping[str, Any], base: Base | None = None
) -> FixOptions:
    """A program's options for `fix` or `check`. The configuration in a change's `base` holds too."""
    options = dict(given)
    own = {x: options.pop(x) for x in ("store", "check_timeout", "concurrency") if x in options}
    encoding = validate_encoding(options.pop("encoding", None))
    config = Path(options["config"]) if options.get("config") else None
    earlier = file.find_in_base(base, config)[1] if base and config else None
    arguments = configured(options, earlier=earlier)
    for name in arguments.keys() - DECLARATIONS.keys() | arguments.keys() & {"review"}:
        raise SetupError(f"{function} has no argument {name}.")
    if isinstance(arguments.get("checks"), str):
        raise SetupError('checks must be a list, such as ["pytest=tests"].')
    coverage = load_coverage(config, options.get("profile"), earlier)
    return FixOptions(arguments, task, encoding, coverage=coverage, **own)


async def afix(
    paths: Paths = None,
    task: str | None = None,
    *,
    together: bool = False,
    diff: bool = False,
    check_timeout: float = 30.0,
    encoding: str | None = None,
    concurrency: int | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Improve files where they lie, and return what `fix --json` prints. Only what is approved is written.

    Each file is fixed on its own, unless they are one draft `together`. With no path, the place is
    found from the failing tests. `diff` writes nothing. `options` are arguments of `build_graph`.
    """
    options |= {"check_timeout": check_timeout, "encoding": encoding, "concurrency": concurrency}
    fix_options = replace(read_options("fix", task, options), dry_run=diff)
    arguments = fix_options.arguments
    coverage = fix_options.coverage
    preparing.require_a_demand(task, arguments, coverage)
    names = as_names(paths)
    if together or preparing.is_for_a_project(names, arguments, coverage):
        return (await fix_project(list(map(Path, names)), fix_options)).as_json()

    files = preparing.list_files(names, task, arguments, coverage)
    fixer = Fixer(files, fix_options)
    slots = asyncio.Semaphore(fixer.files_at_once)

    async def fix_one(path: Path) -> FixedFile | FailedFile:
        async with slots:
            take_next_parse()
            try:
                return await fixer.fix(path)
            except (ReflectionError, OSError) as error:
                if len(files) == 1:
                    raise
                return FailedFile(path, error)

    with parsing_ahead(files) as take_next_parse:
        outcomes = await asyncio.gather(*map(fix_one, files))
    return summarise([outcome.as_json() for outcome in outcomes])


def fix(
    paths: Paths = None,
    task: str | None = None,
    *,
    together: bool = False,
    diff: bool = False,
    check_timeout: float = 30.0,
    encoding: str | None = None,
    concurrency: int | None = None,
    **options: Any,
) -> dict[str, Any]:
    """`afix`, for code that is not async."""
    work = afix(
        paths,
        task,
        together=together,
        diff=diff,
        check_timeout=check_timeout,
        encoding=encoding,
        concurrency=concurrency,
        **options,
    )
    return run_sync(work)
