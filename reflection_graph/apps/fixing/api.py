"""`fix` for programs."""

import asyncio
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from reflection_graph.apps.fixing import preparing
from reflection_graph.apps.fixing.files import Fixer
from reflection_graph.apps.fixing.options import FixOptions
from reflection_graph.apps.fixing.outcomes import FailedFile, FixedFile, summarise
from reflection_graph.apps.fixing.project import fix_project
from reflection_graph.concurrency import run_sync
from reflection_graph.documents.io.files import validate_encoding
from reflection_graph.errors import ReflectionError, SetupError
from reflection_graph.settings import configured, load_coverage
from reflection_graph.settings.declaration import DECLARATIONS

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None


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
    store = options.pop("store", None)
    arguments = configured(options)
    config = options.get("config")
    coverage = load_coverage(Path(config) if config else None, options.get("profile"))
    for name in arguments.keys() - DECLARATIONS.keys() | arguments.keys() & {"review"}:
        raise SetupError(f"fix has no argument {name}.")
    specs = arguments.get("checks") or ()
    if isinstance(specs, str):
        raise SetupError('checks must be a list, such as ["pytest=tests"].')
    preparing.require_a_demand(task, arguments, coverage)
    fix_options = FixOptions(
        arguments,
        task,
        validate_encoding(encoding),
        check_timeout,
        diff,
        concurrency,
        coverage=coverage,
        store=store,
    )
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths or ())
    names = [os.fspath(path) for path in given]
    if together or preparing.is_for_a_project(names, arguments, coverage):
        return (await fix_project(list(map(Path, names)), fix_options)).as_json()

    files = preparing.list_files(names, task, arguments, coverage)
    fixer = Fixer(files, fix_options)
    slots = asyncio.Semaphore(fixer.files_at_once)

    async def fix_one(path: Path) -> FixedFile | FailedFile:
        async with slots:
            try:
                return await fixer.fix(path)
            except (ReflectionError, OSError) as error:
                if len(files) == 1:
                    raise
                return FailedFile(path, error)

    return summarise([outcome.as_json() for outcome in await asyncio.gather(*map(fix_one, files))])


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
