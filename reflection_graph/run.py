"""One node's share of a run: every model call goes through here, within the budget."""

import asyncio
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.runtime import get_runtime

from reflection_graph.concurrency import run_sync
from reflection_graph.errors import BudgetError, ModelError, ReflectionError, SetupError
from reflection_graph.models.base import Model, Reply, Request, TryAgain
from reflection_graph.models.prices import Cost
from reflection_graph.settings import Setup
from reflection_graph.state import Update, Usage, no_usage, require_format

RETRIES = 3
MOST_ATTEMPTS = 10  # with those that adapt to a server, or that it asked for at once
FIRST_WAIT = 0.5
LONGEST_WAIT = 120.0
LEAST_OUTPUT = 16  # tokens; with room for fewer, a call is not worth starting
BUDGETED_OUTPUT = 4096  # a budget needs an output limit, and every server accepts this one


@dataclass
class Watch:
    usage: Usage
    fault: ModelError | None = None


_watch: ContextVar[Watch | None] = ContextVar("watch", default=None)


@contextmanager
def watching() -> Iterator[Watch]:
    """What a run spends and how its model fails, known even if the run raises."""
    token = _watch.set(watch := Watch(no_usage()))
    try:
        yield watch
    finally:
        _watch.reset(token)


class Run:
    def __init__(self, setup: Setup, settings: dict[str, Any], usage: Usage) -> None:
        self.setup, self.settings, self._usage = setup, settings, usage.copy()
        self.prompts = setup.prompts
        self._began = time.monotonic()

    @property
    def has_critic(self) -> bool:
        return self.settings.get("critic") != "none"

    @property
    def usage(self) -> Usage:
        spent = self._usage["seconds"] + time.monotonic() - self._began
        return {**self._usage, "seconds": round(spent, 4)}

    @property
    def calls_left(self) -> float:
        return float(self.settings.get("max_calls", "inf")) - self._usage["calls"]

    async def has_small_model(self) -> bool:
        return (await self.setup.load("model", self.settings))[0].small

    async def load_models(self) -> None:
        """Set-up, such as a first download, is not held against the time limit."""
        began = time.monotonic()
        for role in ("model", "critic"):
            model, cost = await self.setup.load(role, self.settings)
            if cost is None and "max_cost" in self.settings:
                raise SetupError(
                    f"The price of {model.name} is unknown, so a dollar budget cannot hold. Give "
                    "price=(IN, OUT) or --price IN OUT, in dollars per million tokens."
                )
        self._began += time.monotonic() - began

    @asynccontextmanager
    async def deadline(self) -> AsyncIterator[None]:
        """Cut whatever is in flight when the run's time is up."""
        limit = self.settings.get("timeout")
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

    async def ask(self, request: Request, role: str = "model") -> Reply:
        """The one layer that retries. Each attempt counts as a call."""
        model, cost = await self.setup.load(role, self.settings)
        faults = 0
        for _ in range(MOST_ATTEMPTS):
            fitted = self._fit(request, cost)
            try:
                async with self.deadline():
                    return await self._attempt(model, fitted, cost)
            except ModelError as error:
                if watch := _watch.get():
                    watch.fault = error
                raise
            except TryAgain as fault:
                reason, wait = str(fault), fault.wait
            faults += wait != 0
            if faults > RETRIES or (wait or 0) > LONGEST_WAIT:
                break
            self._fit(request, cost)
            backoff = FIRST_WAIT * 2 ** (faults - 1) * random.uniform(0.75, 1.25)
            async with self.deadline():
                await asyncio.sleep(backoff if wait is None else wait)
        advice = "Check the server, or try again later."
        raise ModelError(f"{model.name} keeps failing ({reason}). {advice}", "unavailable")

    async def _attempt(self, model: Model, request: Request, cost: Cost | None) -> Reply:
        if self.setup.rate_limiter:
            await self.setup.rate_limiter.aacquire()
        usage = self._usage
        usage["calls"] += 1
        try:
            async with asyncio.timeout(model.patience):
                reply = await model.ask(request)
        except TimeoutError:
            raise TryAgain(f"no whole answer within {model.patience:g} s") from None
        usage["input_tokens"] += reply.input_tokens
        usage["output_tokens"] += reply.output_tokens
        usage["estimated"] |= reply.estimated
        if cost is None or usage["cost_usd"] is None:
            usage["cost_usd"] = None
        else:
            usage["cost_usd"] += cost(reply.input_tokens, reply.output_tokens)
        return reply

    def _fit(self, request: Request, cost: Cost | None) -> Request:
        """The request with an output limit that the budget can bear."""
        if self.calls_left < 1:
            raise BudgetError(f"All {self.settings['max_calls']} calls are used. Raise max_calls.")
        most = min(filter(None, (request.max_tokens, self.setup.max_output_tokens)), default=None)
        tokens, dollars = self.settings.get("max_total_tokens"), self.settings.get("max_cost")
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
                    limit = self.settings[name]
                    raise BudgetError(f"The next call does not fit {name}={limit:g}. Raise it.")
                most = min(most or BUDGETED_OUTPUT, fits)
        return replace(request, max_tokens=most)


def halted(error: ReflectionError) -> Update:
    """How a run ends when it cannot go on, yet has a draft to return."""
    reason = "budget" if isinstance(error, BudgetError) else "error"
    return {"stop_reason": reason, "error": str(error)}


class Node(Runnable[Any, Update]):
    """A graph node from an async body. A `fresh` one ignores what the thread held before.

    `RunnableLambda` would serve, but it traces every step a second time.
    """

    def __init__(
        self, body: Callable[[Any, Run], Awaitable[Update]], setup: Setup, *, fresh: bool = False
    ) -> None:
        self.body, self.setup, self.fresh = body, setup, fresh

    def invoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> Update:
        return run_sync(self.ainvoke(input))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> Update:
        if input.get("format") is not None:
            require_format(input["format"], "This thread")
        saved, usage = ({}, no_usage()) if self.fresh else (input["settings"], input["usage"])
        run = Run(self.setup, self.setup.resolve(saved, get_runtime().context), usage)
        if not self.fresh:
            await run.load_models()
        try:
            return {**await self.body(input, run), "usage": run.usage, "settings": run.settings}
        finally:
            if watch := _watch.get():
                watch.usage = run.usage
