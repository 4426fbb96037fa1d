"""One node's share of a run: every model call goes through here, within the budget."""

import asyncio
import math
import random
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal, Self

from reflection_graph.budget import fit_to_budget
from reflection_graph.concurrency import in_thread, in_thread_if_long
from reflection_graph.documents.io.activity import doing
from reflection_graph.documents.privacy.secrets import secrets_in_text
from reflection_graph.errors import BudgetError, ModelError, SetupError
from reflection_graph.models.base import (
    Ask,
    FailedAfterSpending,
    Model,
    Reply,
    Request,
    Role,
    TryAgain,
)
from reflection_graph.models.clients import LoadedModel, ModelSpec
from reflection_graph.models.encoder import load_encoder
from reflection_graph.models.masking import Masked
from reflection_graph.models.usage import estimate_tokens
from reflection_graph.settings.resolved import Listener, Settings
from reflection_graph.state import State, Usage, no_usage

RETRIES = 3
MOST_ATTEMPTS = 12  # including those that only adapt the request to its server
FIRST_WAIT = 0.5  # seconds
LONGEST_WAIT = 120.0
Event = Literal["draft", "check", "verdict", "stop"]


@dataclass
class Watch:
    """What a run has spent, and the error with which its model failed, if it did."""

    usage: Usage
    fault: ModelError | None = None


current_watch: ContextVar[Watch | None] = ContextVar("watch", default=None)


@contextmanager
def watching() -> Iterator[Watch]:
    """Track the run within the block, so that its usage is known even if it raises."""
    watch = Watch(no_usage())
    token = current_watch.set(watch)
    try:
        yield watch
    finally:
        current_watch.reset(token)


class Run:
    """Calls the models, counts what that costs, and stops at the budget. Each node makes one."""

    first_writer: LoadedModel  # the model that writes until `escalate_to` takes over
    task = ""  # a secret that the user has typed there is not masked

    def __init__(
        self, settings: Settings, usage: Usage | None = None, listener: Listener | None = None
    ) -> None:
        self.settings = settings
        # A secret of theirs is masked even in an excerpt that lacks its name.
        self.documents: Sequence[str] = settings.documents
        self.models: dict[Role, LoadedModel] = {}
        self.strong: LoadedModel | None = None
        # A thread from an earlier release lacks some of the counts.
        self._usage = no_usage()
        self._usage.update(usage or no_usage())
        self._listener = listener
        self._started = time.monotonic()
        self._check_lock = asyncio.Lock()

    @property
    def usage(self) -> Usage:
        seconds = self._usage["seconds"] + time.monotonic() - self._started
        return {**self._usage, "seconds": round(seconds, 4)}

    @property
    def calls_left(self) -> float:
        return (self.settings.max_calls or math.inf) - self._usage["calls"]

    @property
    def may_escalate(self) -> bool:
        """Whether there is a strong model that has not yet taken over."""
        return self.strong is not None and self.strong.model is not self.models["model"].model

    @property
    def has_stronger_judge(self) -> bool:
        """Whether there is a strong model that is not the critic already."""
        return self.strong is not None and self.strong.model is not self.models["critic"].model

    @contextmanager
    def with_strong_critic(self) -> Iterator[None]:
        """Make the strong model the critic within the block."""
        assert self.strong
        critic = self.models["critic"]
        self.models["critic"] = self.strong
        try:
            yield
        finally:
            self.models["critic"] = critic

    def emit(self, event: Event, state: State, **facts: object) -> None:
        """Put an event on the `custom` stream. It has the key `doubts` only if there are any."""
        if not facts.get("doubts"):
            facts.pop("doubts", None)
        if self._listener:
            header = {"event": f"reflection_{event}", "task_id": state["brief"]["task_id"]}
            self._listener(header | facts)

    async def load_models(self, *, escalated: bool = False) -> Self:
        """Set up the writer, the critic and the strong model, which writes if `escalated`."""
        started = time.monotonic()
        settings = self.settings
        self.first_writer = await self._load(settings.model)
        if settings.escalate_to is not None:
            self.strong = await self._load(settings.escalate_to)
            self._usage.setdefault("strong_tokens", 0)
        writer = self.strong if escalated and self.strong else self.first_writer
        critic = writer
        if settings.has_critic and not isinstance(settings.critic, bool | None):
            critic = await self._load(settings.critic)
        self.models = {"model": writer, "critic": critic}
        for check in settings.checks:
            if check.encoder:
                await in_thread(load_encoder, check.encoder)
        # Set-up, such as a first download, does not count against the time limit.
        self._started += time.monotonic() - started
        return self

    async def _load(self, spec: ModelSpec | None) -> LoadedModel:
        """The setting `price` applies to the strong model only if that has no published price."""
        settings = self.settings
        if settings.is_strong(spec):
            loaded = await settings.clients.load(spec, None)
            if loaded.cost:
                return loaded
        loaded = await settings.clients.load(spec, settings.price)
        if loaded.cost is None and settings.max_cost:
            raise SetupError(
                f"The price of {loaded.model.name} is unknown, so a dollar budget cannot hold. Give "
                "price=(IN, OUT) or --price IN OUT, in dollars per million tokens."
            )
        return loaded

    @asynccontextmanager
    async def deadline(self) -> AsyncIterator[None]:
        """Cancel the block with a `BudgetError` when the run's time is up."""
        limit = self.settings.timeout
        seconds_left = None if limit is None else limit - self.usage["seconds"]
        too_late = BudgetError(f"The time limit of {limit or 0:g} s was reached. Raise timeout.")
        if seconds_left is not None and seconds_left <= 0:
            raise too_late
        try:
            async with asyncio.timeout(seconds_left) as scope:
                yield
        except TimeoutError:
            if scope.expired():
                raise too_late from None
            raise

    async def ask(self, request: Request, role: Role = "model") -> Reply:
        """Send a request with its secrets masked."""
        if self.models[role].model.embedded:  # nothing leaves the machine
            return await self._ask_until_answered(request, role)
        known = await self._secrets()
        masked = await in_thread_if_long(len(request.text), Masked, request, known, self.task)
        return masked.restore(await self._ask_until_answered(masked.request, role))

    async def _secrets(self) -> set[str]:
        """Those of the documents, and those that the checks may have come across, and may print."""
        finders = {check.find_secrets for check in self.settings.checks if check.find_secrets}
        known = [await in_thread(find) for find in finders]
        known += [await in_thread_if_long(len(x), secrets_in_text, x) for x in self.documents]
        return set().union(*known)

    async def _ask_until_answered(self, request: Request, role: Role) -> Reply:
        """No other layer retries, and each attempt counts as a call."""
        loaded = self.models[role]
        default_name = "writer" if role == "model" else "critic"
        request = request._replace(
            name=request.name or default_name,
            reasoning_effort=request.reasoning_effort or self.settings.reasoning_effort,
        )
        failures = 0
        for _ in range(MOST_ATTEMPTS):
            fitted = fit_to_budget(request, self.settings, self._usage, loaded)
            try:
                async with self.deadline():
                    return await self._attempt(loaded, fitted)
            except ModelError as error:
                if watch := current_watch.get():
                    watch.fault = error
                raise
            except TryAgain as fault:
                reason = str(fault)
                wait = fault.wait
            if wait != 0:  # with no wait, the request is only adapted to its server
                failures += 1
            if failures > RETRIES or (wait or 0) > LONGEST_WAIT:
                break
            # There is no use in waiting for an attempt that the budget would refuse.
            fit_to_budget(request, self.settings, self._usage, loaded)
            backoff = FIRST_WAIT * 2 ** (failures - 1) * random.uniform(0.75, 1.25)
            async with self.deadline():
                with doing(f"waiting to ask {loaded.model.name} again"):
                    await asyncio.sleep(backoff if wait is None else wait)
        advice = "Check the server, or try again later."
        raise ModelError(f"{loaded.model.name} keeps failing ({reason}). {advice}", "unavailable")

    async def ask_for_check(self, request: Request) -> Reply:
        """Put a check's question to the critic's model, one at a time so that the budget holds."""
        async with self._check_lock:
            return await self.ask(request._replace(name="check"), "critic")

    def as_one_call(self, role: Role) -> Ask:
        """An `ask` whose requests together count as one call, though with all their tokens."""
        calls_before = self._usage["calls"]

        async def ask(request: Request, role: Role = role) -> Reply:
            # Each request after the first takes back the call that the first was counted as.
            counted = self._usage["calls"]
            self._usage["calls"] = max(calls_before, counted - 1)
            try:
                return await self.ask(request, role)
            finally:
                self._usage["calls"] = max(counted, self._usage["calls"])

        return ask

    async def _attempt(self, loaded: LoadedModel, request: Request) -> Reply:
        if self.settings.rate_limiter:
            await self.settings.rate_limiter.aacquire()
        model = loaded.model
        self._usage["calls"] += 1
        try:
            async with asyncio.timeout(model.timeout_seconds):
                with doing(_describe_call(model, request)):
                    reply = await model.ask(request)
        except TimeoutError:
            raise TryAgain(f"no whole answer within {model.timeout_seconds:g} s") from None
        except FailedAfterSpending as error:
            self._count(error.spent, loaded)
            raise ModelError(str(error), error.cause) from None
        self._count(reply, loaded)
        return reply

    def _count(self, reply: Reply, loaded: LoadedModel) -> None:
        """Add a reply's tokens and cost to the usage. One unknown price makes the total unknown."""
        usage = self._usage
        usage["input_tokens"] += reply.input_tokens
        usage["output_tokens"] += reply.output_tokens
        usage["cached_tokens"] += reply.cached.read
        usage["cache_write_tokens"] += reply.cached.written
        usage["estimated"] |= reply.estimated
        if self.strong and loaded.model is self.strong.model:
            usage["strong_tokens"] += reply.input_tokens + reply.output_tokens
        if loaded.cost is None or usage["cost_usd"] is None:
            usage["cost_usd"] = None
        else:
            usage["cost_usd"] += loaded.cost(reply.input_tokens, reply.output_tokens, reply.cached)


def _describe_call(model: Model, request: Request) -> str:
    if not model.embedded:
        return f"waiting for {model.name}"
    tokens = estimate_tokens(request.text)
    reading = f"reading about {round(tokens, -1):,} tokens"
    return reading if request.odds else f"{reading}, then writing"
