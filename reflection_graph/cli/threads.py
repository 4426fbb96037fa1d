"""The shell's durable runs: one SQLite file for each thread, held by one process at a time."""

import hashlib
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import regex
from filelock import FileLock, Timeout
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from reflection_graph.databases import verified
from reflection_graph.errors import SetupError
from reflection_graph.files import home


def thread_file(name: str) -> Path:
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]
    return (
        home("data") / "threads" / f"{regex.sub(r'[^A-Za-z0-9_-]', '_', name)[:40]}-{digest}.sqlite"
    )


@dataclass
class Thread:
    saver: AsyncSqliteSaver

    async def keep(self, request: dict[str, Any]) -> None:
        """Save the command's options and input. Keys are in neither."""
        await self.saver.conn.execute(
            "INSERT OR REPLACE INTO request VALUES (1, ?)", (json.dumps(request),)
        )
        await self.saver.conn.commit()

    async def request(self) -> dict[str, Any] | None:
        rows = await self.saver.conn.execute_fetchall("SELECT json FROM request")
        return next((json.loads(row[0]) for row in rows), None)


@asynccontextmanager
async def open_thread(name: str, *, create: bool) -> AsyncIterator[Thread]:
    file = thread_file(name)
    if not create and not file.exists():
        raise SetupError(f"There is no thread {name!r}. Start one with `run --thread`.")
    file.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(file.with_suffix(".lock"))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise SetupError(f"Another process is running the thread {name!r}. Wait for it.") from None
    try:
        async with AsyncSqliteSaver.from_conn_string(str(verified(file, "The thread"))) as saver:
            await saver.conn.execute(
                "CREATE TABLE IF NOT EXISTS request (id INTEGER PRIMARY KEY, json)"
            )
            yield Thread(saver)
    finally:
        lock.release()
