"""Replies on disk, so that a run resumes and the arms share what is the same."""

import json
import sqlite3
import time
from collections import Counter
from pathlib import Path

from reflection_graph.documents.io.files import home_folder
from reflection_graph.documents.io.stores import connect
from reflection_graph.documents.text import digest
from reflection_graph.migrations import upgrade_reply
from reflection_graph.models.base import (
    USUAL_OUTPUT_TOKENS,
    CachedTokens,
    Model,
    Reply,
    Request,
    tightest_limit,
)
from reflection_graph.models.clients import Clients
from reflection_graph.run import Run
from reflection_graph.settings.resolved import Settings
from reflection_graph.small.grammar import grammar


def open_cache(path: Path | None = None) -> sqlite3.Connection:
    db = connect(path or home_folder("cache") / "replies.sqlite", "The reply cache")
    db.execute(
        "CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply TEXT, seconds REAL)"
    )
    return db


class CachedModel(Model):
    """A model for one arm on one task. The nth time that it is asked a prompt, it gives the nth sample."""

    def __init__(self, model: Model, db: sqlite3.Connection) -> None:
        self.model = model
        self.db = db
        self.name = model.name
        self.free = model.free
        self.embedded = model.embedded
        self.server_url = model.server_url
        self.supports_logprobs = model.supports_logprobs
        self.timeout_seconds = model.timeout_seconds
        self.times_asked: Counter[str] = Counter()
        self.seconds_saved = 0.0

    @property
    def unwrapped(self) -> Model:
        return self.model.unwrapped

    def key(self, request: Request) -> str:
        """A digest of all that decides the reply. Stored caches hold it, so names and order stay."""
        # The embedded model usually gets a grammar, and others do not. Only an exception counts.
        is_exception = bool(request.grammar) != self.embedded
        parts: dict[str, object] = {
            "messages": request.messages,
            "schema": request.schema,
            "temperature": request.temperature,
            "max_tokens": request.max_tokens,
            "is_draft": request.is_draft,
            "banned": request.steering.banned,
            "unsaid": request.steering.unsaid,
            "opening": request.steering.opening,
            "only_code": request.only_code,
            "reasoned": request.reasoned,
            "required": request.steering.required_phrases,
            "odds": request.odds,
            "other_grammar": grammar(request) if is_exception else None,
            "reasoning_effort": request.reasoning_effort,
        }
        asked = {name: value for name, value in parts.items() if value}
        asked["temperature"] = request.temperature  # 0 is a value too
        server = "" if self.free else getattr(self.model, "base_url", "")
        return digest(json.dumps([self.name, server, asked]))

    async def ask(self, request: Request) -> Reply:
        # A reply of usual length serves under any budget that leaves room for one.
        with_usual_limit = request
        if request.budgeted:
            with_usual_limit = request._replace(
                max_tokens=tightest_limit(request.max_tokens, USUAL_OUTPUT_TOKENS)
            )
        prompt = self.key(with_usual_limit)
        sample = self.times_asked[prompt]
        shared_key = f"{prompt}-{sample}"
        exact_key = f"{self.key(request)}-{sample}"
        reply = self._look_up(shared_key, exact_key)
        if reply is None:
            started = time.monotonic()
            reply = await self.model.ask(request)
            key = exact_key if reply.output_tokens > USUAL_OUTPUT_TOKENS else shared_key
            row = key, json.dumps(reply._asdict()), time.monotonic() - started
            self.db.execute("INSERT OR IGNORE INTO replies VALUES (?, ?, ?)", row)
        self.times_asked[prompt] += 1
        return reply

    def _look_up(self, shared_key: str, exact_key: str) -> Reply | None:
        query = "SELECT reply, seconds FROM replies WHERE key IN (?, ?)"
        row = self.db.execute(query, [shared_key, exact_key]).fetchone()
        if row is None:
            return None
        stored, seconds = row
        self.seconds_saved += seconds
        fields = upgrade_reply(json.loads(stored))
        fields["cached"] = CachedTokens(*fields["cached"])
        return Reply(**fields)


async def with_cache(
    settings: Settings, db: sqlite3.Connection
) -> tuple[Settings, list[CachedModel]]:
    """Settings whose models answer from the cache, and those models."""
    run = await Run(settings).load_models()
    writer = CachedModel(run.models["model"].model, db)
    critic = CachedModel(run.models["critic"].model, db)
    cached = settings.with_overrides(
        model=writer, critic=critic if settings.has_critic else False, clients=Clients()
    )
    if not run.strong:
        return cached, [writer, critic]
    strong = CachedModel(run.strong.model, db)
    cached = cached.with_overrides(escalate_to=strong)
    if settings.is_strong(settings.critic):
        cached = cached.with_overrides(critic=strong)
    elif settings.critic in (None, True):  # whichever model writes is the critic
        cached = cached.with_overrides(critic=None)
    return cached, [writer, critic, strong]
