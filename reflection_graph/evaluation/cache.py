"""Replies on disk, so that a run resumes and the arms share what is the same."""

import json
import sqlite3
import time
from collections import Counter
from pathlib import Path

from reflection_graph.io.files import home
from reflection_graph.io.stores import connect
from reflection_graph.models.base import UNCACHED, USUAL_OUTPUT, Model, Reply, Request, least
from reflection_graph.models.clients import Clients
from reflection_graph.run import Run
from reflection_graph.settings import Settings
from reflection_graph.small.grammar import grammar
from reflection_graph.text import digest

_ASKED = ("messages", "schema", "temperature", "max_tokens", "is_draft")


def open_cache(path: Path | None = None) -> sqlite3.Connection:
    db = connect(path or home("cache") / "replies.sqlite", "The reply cache")
    db.execute(
        "CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply TEXT, seconds REAL)"
    )
    return db


class CachedModel(Model):
    """For one arm on one task: its nth asking of a prompt gets the nth stored sample."""

    def __init__(self, model: Model, db: sqlite3.Connection) -> None:
        self.model, self.db = model, db
        self.name, self.free, self.patience = model.name, model.free, model.patience
        self.embedded, self.gives_odds = model.embedded, model.gives_odds
        self.asked: Counter[str] = Counter()
        self.seconds_saved = 0.0

    def key(self, request: Request) -> str:
        """Stored caches hold these keys, so their names and order stay."""
        server = "" if self.free else getattr(self.model, "base_url", "")
        parts = {
            **{name: getattr(request, name) for name in _ASKED},
            **{name: getattr(request.steering, name) for name in ("banned", "unsaid", "opening")},
            "only_code": request.only_code,
            "reasoned": request.reasoned,
            "required": request.steering.uses,
            "odds": request.odds,
            "other_grammar": bool(request.grammar) != self.embedded and grammar(request),
        }
        asked = {name: value for name, value in parts.items() if value}
        asked["temperature"] = request.temperature
        return digest(json.dumps([self.name, server, asked]))

    async def ask(self, request: Request) -> Reply:
        # A reply of usual length serves under any budget that leaves room for one.
        usual = request
        if request.budgeted:
            usual = request._replace(max_tokens=least(request.max_tokens, USUAL_OUTPUT))
        prompt = self.key(usual)
        shared, exact = (f"{key}-{self.asked[prompt]}" for key in (prompt, self.key(request)))
        query = "SELECT reply, seconds FROM replies WHERE key IN (?, ?)"
        if found := self.db.execute(query, [shared, exact]).fetchone():
            fields = json.loads(found[0])
            reply = Reply(**fields | {"cached": tuple(fields.get("cached", UNCACHED))})
            self.seconds_saved += found[1]
        else:
            began = time.monotonic()
            reply = await self.model.ask(request)
            key = exact if reply.output_tokens > USUAL_OUTPUT else shared
            row = key, json.dumps(reply._asdict()), time.monotonic() - began
            self.db.execute("INSERT OR IGNORE INTO replies VALUES (?, ?, ?)", row)
        self.asked[prompt] += 1
        return reply


async def with_cache(
    settings: Settings, db: sqlite3.Connection
) -> tuple[Settings, list[CachedModel]]:
    """Settings whose models answer from the cache, and those models."""
    run = await Run(settings).load_models()
    writer, critic = (CachedModel(model, db) for model, _ in run.models.values())
    if settings.small_model is not None and critic.model is writer.model:
        critic.embedded = settings.small_model
    own = settings.with_overrides(
        model=writer, critic=settings.has_critic and critic, clients=Clients()
    )
    if not run.strong:
        return own, [writer, critic]
    strong = CachedModel(run.strong[0], db)
    if settings.critic in (None, True) or settings.is_strong(settings.critic):
        own = own.with_overrides(critic=strong if settings.is_strong(settings.critic) else None)
    return own.with_overrides(escalate_to=strong), [writer, critic, strong]
