"""One node's share of a run: every model call goes through here, within the budget."""

import asyncio
import math
import random
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal, Self

from reflection_graph.errors import BudgetError, ModelError, SetupError
from reflection_graph.models.base import Ask, Model, Reply, Request, Role, TryAgain, least
from reflection_graph.models.clients import ModelSpec
from reflection_graph.models.prices import Tariff
from reflection_graph.settings import Listener, Settings
from reflection_graph.small.grammar import grammar
from reflection_graph.state import State, Usage, no_usage

RETRIES = 3
MOST_ATTEMPTS = 10  # with those that adapt to a server, or that it asked for at once
FIRST_WAIT = 0.5
LONGEST_WAIT = 120.0
LEAST_OUTPUT = 16  # tokens; with room for fewer, a call is not worth starting
Event = Literal["draft", "check", "verdict", "stop"]


@dataclass
class Watch:
    usage: Usage
    fault: ModelError | None = None


current_watch: ContextVar[Watch | None] = ContextVar("watch", default=None)


@contextmanager
def watching() -> Iterator[Watch]:
    """What a run spends and how its model fails, known even if the run raises."""
    token = current_watch.set(watch := Watch(no_usage()))
    try:
        yield watch
    finally:
        current_watch.reset(token)


class Run:
    def __init__(
        self, settings: Settings, usage: Usage | None = None, listener: Listener | None = None
    ) -> None:
        self.settings, self._usage, self._listener = (
            settings,
            (usage or no_usage()).copy(),
            listener,
        )
        self.models: dict[Role, tuple[Model, Tariff | None]] = {}
        self.strong: tuple[Model, Tariff | None] | None = None
        self._began, self._checking = time.monotonic(), asyncio.Lock()

    @property
    def usage(self) -> Usage:
        spent = self._usage["seconds"] + time.monotonic() - self._began
        return {**self._usage, "seconds": round(spent, 4)}

    @property
    def calls_left(self) -> float:
        return (self.settings.max_calls or math.inf) - self._usage["calls"]

    def tell(self, event: Event, state: State, **facts: object) -> None:
        """Put an event on the `custom` stream."""
        if self._listener:
            about = {"event": f"reflection_{event}", "task_id": state["brief"]["task_id"]}
            self._listener(about | facts)

    @property
    def may_escalate(self) -> bool:
        return self.strong is not None and self.strong[0] is not self.models["model"][0]

    def is_small(self, role: Role = "model") -> bool:
        model, told = self.models[role][0], self.settings.small_model
        return told if told is not None and model is self._first_writer else model.embedded

    async def load_models(self, escalated: bool = False) -> Self:
        """Set-up, such as a first download, is not held against the time limit."""
        began, settings = time.monotonic(), self.settings
        writer = await self._load(settings.model)
        self._first_writer = writer[0]
        if settings.escalate_to is not None:
            self.strong = await self._load(settings.escalate_to)
        if escalated and self.strong:
            writer = self.strong
        critic = writer
        if settings.has_critic and not isinstance(settings.critic, bool | None):
            critic = await self._load(settings.critic)
        self.models = {"model": writer, "critic": critic}
        if self.strong:
            self._usage.setdefault("strong_tokens", 0)
        self._began += time.monotonic() - began
        return self

    async def _load(self, spec: ModelSpec | None) -> tuple[Model, Tariff | None]:
        """`price` is the cheap model's, so the strong one has it only for want of its own."""
        settings, cost = self.settings, None
        if settings.is_strong(spec):
            model, cost = await settings.clients.load(spec, None)
        if cost is None:
            model, cost = await settings.clients.load(spec, settings.price)
        if cost is None and settings.max_cost:
            raise SetupError(
                f"The price of {model.name} is unknown, so a dollar budget cannot hold. Give "
                "price=(IN, OUT) or --price IN OUT, in dollars per million tokens."
            )
        return model, cost

    @asynccontextmanager
    async def deadline(self) -> AsyncIterator[None]:
        """Cut whatever is in flight when the run's time is up."""
        limit = self.settings.timeout
        left = None if limit is None else limit - self.usage["seconds"]
        late = BudgetError(f"The time limit of {limit or 0:g} s was reached. Raise timeout.")
        if left is not None and left <= 0:
            raise late
        try:
            async with asyncio.timeout(left) as scope:
                yield
        except TimeoutError:
            if scope.expired():
                raise late from None
            raise

    async def ask(self, request: Request, role: Role = "model") -> Reply:
        """The one layer that retries. Each attempt counts as a call."""
        model, cost = self.models[role]
        name = request.name or ("writer" if role == "model" else "critic")
        rules = grammar(request) if self.is_small(role) else None
        request, faults = request._replace(grammar=rules, name=name), 0
        for _ in range(MOST_ATTEMPTS):
            fitted = self._fit(request, cost)
            try:
                async with self.deadline():
                    return await self._attempt(model, fitted, cost)
            except ModelError as error:
                if watch := current_watch.get():
                    watch.fault = error
                raise
            except TryAgain as fault:
                reason, wait = str(fault), fault.wait
            if wait != 0:
                faults += 1
            if faults > RETRIES or (wait or 0) > LONGEST_WAIT:
                break
            self._fit(request, cost)
            backoff = FIRST_WAIT * 2 ** (faults - 1) * random.uniform(0.75, 1.25)
            async with self.deadline():
                await asyncio.sleep(backoff if wait is None else wait)
        advice = "Check the server, or try again later."
        raise ModelError(f"{model.name} keeps failing ({reason}). {advice}", "unavailable")

    async def ask_for_check(self, request: Request) -> Reply:
        """The critic's model answers, one question at a time so that the budget holds."""
        async with self._checking:
            return await self.ask(request._replace(name="check"), "critic")

    def one_pass(self, role: Role = "critic") -> Ask:
        """All its questions count as one call, with all their tokens."""
        began = self._usage["calls"]

        async def ask(request: Request, role: Role = role) -> Reply:
            counted = self._usage["calls"]
            self._usage["calls"] = max(began, counted - 1)
            try:
                return await self.ask(request, role)
            finally:
                self._usage["calls"] = max(counted, self._usage["calls"])

        return ask

    async def _attempt(self, model: Model, request: Request, cost: Tariff | None) -> Reply:
        if self.settings.rate_limiter:
            await self.settings.rate_limiter.aacquire()
        usage = self._usage
        usage["calls"] += 1
        try:
            async with asyncio.timeout(model.patience):
                reply = await model.ask(request)
        except TimeoutError:
            raise TryAgain(f"no whole answer within {model.patience:g} s") from None
        usage["input_tokens"] += reply.input_tokens
        usage["output_tokens"] += reply.output_tokens
        if self.strong and model is self.strong[0]:
            usage["strong_tokens"] += reply.input_tokens + reply.output_tokens
        usage["estimated"] |= reply.estimated
        if cost is None or usage["cost_usd"] is None:
            usage["cost_usd"] = None
        else:
            usage["cost_usd"] += cost(reply.input_tokens, reply.output_tokens, reply.cached)
        return reply

    def _fit(self, request: Request, cost: Tariff | None) -> Request:
        """The request with an output limit that the budget can bear."""
        if self.calls_left < 1:
            raise BudgetError(f"All {self.settings.max_calls} calls are used. Raise max_calls.")
        most = asked = least(request.max_tokens, self.settings.max_output_tokens)
        tokens, dollars = self.settings.max_total_tokens, self.settings.max_cost
        if tokens or dollars:
            usage, read, room = self._usage, request.tokens_at_most(), {}
            if tokens:
                used = usage["input_tokens"] + usage["output_tokens"]
                room["max_total_tokens"] = tokens - used - read
            if dollars and cost and (each := (cost(read, 1000) - cost(read, 0)) / 1000):
                left = dollars - (usage["cost_usd"] or 0) - cost(read, 0)
                room["max_cost"] = int(left / each)
            elif dollars and cost and (usage["cost_usd"] or 0) + cost(read, 0) > dollars:
                room["max_cost"] = 0
            for name, fits in room.items():
                if fits < LEAST_OUTPUT:
                    limit = self.settings.limits[name]
                    raise BudgetError(f"The next call does not fit {name}={limit:g}. Raise it.")
                most = least(most, fits)
        return request._replace(max_tokens=most, budgeted=bool(most and not asked))
