"""`check` for programs."""

import asyncio
from pathlib import Path
from typing import Any

from reflection_graph.apps.checking.change import judge_change
from reflection_graph.apps.checking.files import Checker, list_files, unjudged_as_json
from reflection_graph.apps.fixing.api import Paths, as_names, read_options
from reflection_graph.concurrency import in_thread, run_sync
from reflection_graph.documents.io.ahead import parsing_ahead
from reflection_graph.documents.io.history import Base
from reflection_graph.errors import ReflectionError


async def acheck(
    paths: Paths = None, task: str | None = None, *, since: str | None = None, **options: Any
) -> dict[str, Any]:
    """Judge files, or the change `since` a revision, and return what `check --json` prints for many.

    Nothing is changed. `options` are those of `fix`.
    """
    names = as_names(paths)
    base = await in_thread(Base.since, since, Path.cwd()) if since is not None else None
    check_options = read_options("check", task, options, base)
    if base:
        return (await judge_change(base, names, check_options)).as_json()

    files = list_files(names, check_options)
    checker = Checker(check_options)
    slots = asyncio.Semaphore(check_options.concurrency or await checker.start_many())

    async def check_one(name: str) -> dict[str, Any]:
        async with slots:
            take_next_parse()
            try:
                return (await checker.judge(name)).as_one_of_many(name)
            except ReflectionError as error:
                if len(files) == 1:
                    raise
                return unjudged_as_json(name, error)

    with parsing_ahead(files) as take_next_parse:
        results = await asyncio.gather(*map(check_one, files))
    return {"passed": all(result["passed"] for result in results), "files": results}


def check(
    paths: Paths = None, task: str | None = None, *, since: str | None = None, **options: Any
) -> dict[str, Any]:
    """Judge files, or the change `since` a revision. This is `acheck`, for code that is not async."""
    return run_sync(acheck(paths, task, since=since, **options))
