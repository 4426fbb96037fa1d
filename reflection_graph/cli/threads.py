"""The shell's durable runs: one SQLite file for each thread, held by one process at a time."""

import json
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import regex
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from reflection_graph.checks import AnchoredSpec
from reflection_graph.errors import SetupError
from reflection_graph.io.files import held, home
from reflection_graph.io.sql.passwords import without_password
from reflection_graph.io.stores import verified
from reflection_graph.text import digest

_TABLE = "CREATE TABLE IF NOT EXISTS request (id INTEGER PRIMARY KEY, json)"


def thread_file(name: str) -> Path:
    readable = regex.sub(r"[^A-Za-z0-9_-]", "_", name)[:40]
    return home("data") / "threads" / f"{readable}-{digest(name)[:8]}.sqlite"


async def keep_request(thread: AsyncSqliteSaver, request: dict[str, Any]) -> None:
    """Save the command's options and input. Keys and passwords are in neither."""
    checks = request["options"]["checks"]
    folders = {x: os.fspath(x.folder) for x in checks if isinstance(x, AnchoredSpec)}
    checks = [without_password(x) if x.partition("=")[0].strip() == "sql" else x for x in checks]
    request = request | {"options": request["options"] | {"checks": checks}, "folders": folders}
    await thread.conn.execute("INSERT OR REPLACE INTO request VALUES (1, ?)", [json.dumps(request)])
    await thread.conn.commit()


async def kept_request(thread: AsyncSqliteSaver) -> dict[str, Any] | None:
    rows = await thread.conn.execute_fetchall("SELECT json FROM request")
    request: dict[str, Any] | None = next((json.loads(row[0]) for row in rows), None)
    if request and (folders := request.get("folders")):
        checks = request["options"]["checks"]
        placed = {
            x: AnchoredSpec(x, Path(folders[x])) for x in folders if Path(folders[x]).is_dir()
        }
        request["options"]["checks"] = [placed.get(spec, spec) for spec in checks]
    return request


@asynccontextmanager
async def open_thread(name: str, *, create: bool) -> AsyncIterator[AsyncSqliteSaver]:
    file = thread_file(name)
    if not create and not file.exists():
        raise SetupError(f"There is no thread {name!r}. Start one with `run --thread`.")
    file.parent.mkdir(parents=True, exist_ok=True)
    with held(file.with_suffix(".lock"), f"running the thread {name!r}"):
        async with AsyncSqliteSaver.from_conn_string(str(verified(file, "The thread"))) as saver:
            await saver.conn.execute(_TABLE)
            yield saver
