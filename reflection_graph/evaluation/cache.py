"""Replies on disk, so that a run resumes and the arms share what is the same."""

import hashlib
import json
import sqlite3
import time
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from reflection_graph.databases import connect
from reflection_graph.models.base import Model, Reply, Request


def open_cache(path: Path) -> sqlite3.Connection:
    db = connect(path, "The reply cache")
    db.execute(
        "CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply TEXT, seconds REAL)"
    )
    return db


class CachedModel(Model):
    """For one arm on one task: its nth asking of a prompt gets the nth stored sample."""

    def __init__(self, model: Model, db: sqlite3.Connection) -> None:
        self.model, self.db = model, db
        self.name, self.free, self.patience = model.name, model.free, model.patience
        self.small = model.small
        self.asked: Counter[str] = Counter()
        self.seconds_saved = 0.0

    def key(self, request: Request) -> str:
        server = "" if self.free else getattr(self.model, "base_url", "")
        asked = {name: value for name, value in asdict(request).items() if value}
        asked["temperature"] = request.temperature
        return hashlib.sha256(json.dumps([self.name, server, asked]).encode()).hexdigest()

    async def ask(self, request: Request) -> Reply:
        prompt = self.key(request)
        key = f"{prompt}-{self.asked[prompt]}"
        found = self.db.execute(
            "SELECT reply, seconds FROM replies WHERE key = ?", (key,)
        ).fetchone()
        if found:
            reply = Reply(**json.loads(found[0]))
            self.seconds_saved += found[1]
        else:
            began = time.monotonic()
            reply = await self.model.ask(request)
            row = key, json.dumps(asdict(reply)), time.monotonic() - began
            self.db.execute("INSERT OR IGNORE INTO replies VALUES (?, ?, ?)", row)
        self.asked[prompt] += 1
        return reply
