"""The shell's durable runs: one SQLite file for each thread, held by one process at a time."""

import json
import os
import shlex
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import regex
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from reflection_graph.checks import AnchoredSpec, name_of
from reflection_graph.documents.io.files import acquire_lock, home_folder
from reflection_graph.documents.io.sql.passwords import without_password
from reflection_graph.documents.io.stores import verify_or_create
from reflection_graph.documents.text import digest
from reflection_graph.errors import SetupError

_TABLE = "CREATE TABLE IF NOT EXISTS request (id INTEGER PRIMARY KEY, json)"


def thread_file(name: str) -> Path:
    readable = regex.sub(r"[^A-Za-z0-9_-]", "_", name)[:40]
    return home_folder("data") / "threads" / f"{readable}-{digest(name)[:8]}.sqlite"


def _storable_spec(spec: str) -> str:
    is_database = name_of(spec) == "sql"
    return without_password(spec) if is_database else spec


async def save_request(saver: AsyncSqliteSaver, request: dict[str, Any]) -> None:
    """Save the command's options and input. Keys and passwords are in neither."""
    specs = request["options"]["checks"]
    options = request["options"] | {"checks": [_storable_spec(spec) for spec in specs]}
    folders = {spec: os.fspath(spec.folder) for spec in specs if isinstance(spec, AnchoredSpec)}
    saved = json.dumps(request | {"options": options, "folders": folders})
    await saver.conn.execute("INSERT OR REPLACE INTO request VALUES (1, ?)", [saved])
    await saver.conn.commit()


async def load_request(saver: AsyncSqliteSaver) -> dict[str, Any] | None:
    """The saved request. A check from a configuration file is anchored at that file's folder again."""
    rows = list(await saver.conn.execute_fetchall("SELECT json FROM request"))
    if not rows:
        return None
    request: dict[str, Any] = json.loads(rows[0][0])
    anchored = {
        spec: AnchoredSpec(spec, Path(folder))
        for spec, folder in request.get("folders", {}).items()
        if Path(folder).is_dir()
    }
    request["options"]["checks"] = [
        anchored.get(spec, spec) for spec in request["options"]["checks"]
    ]
    return request


async def require_not_waiting(saver: AsyncSqliteSaver, name: str) -> None:
    """Refuse a new task on a thread whose last one waits for review, as that would be lost."""
    request = await load_request(saver)
    checkpoint = request and await saver.aget({"configurable": {"thread_id": request["run"]}})
    if checkpoint and checkpoint["channel_values"].get("reviewing"):
        raise SetupError(
            f"The thread {name!r} waits for review. Name another, or first answer with "
            f"`resume {shlex.quote(name)} --approve` or `--reject`."
        )


@asynccontextmanager
async def open_thread(name: str, *, create: bool) -> AsyncIterator[AsyncSqliteSaver]:
    file = thread_file(name)
    if not create and not file.exists():
        raise SetupError(f"There is no thread {name!r}. Start one with `run --thread`.")
    file.parent.mkdir(parents=True, exist_ok=True)
    with acquire_lock(file.with_suffix(".lock"), f"running the thread {name!r}"):
        async with AsyncSqliteSaver.from_conn_string(
            str(verify_or_create(file, "The thread"))
        ) as saver:
            await saver.conn.execute(_TABLE)
            yield saver
