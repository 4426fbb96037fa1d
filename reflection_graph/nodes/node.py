"""What every node shares: its settings, its `Run`, and one body for sync and async callers."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.runtime import get_runtime

from reflection_graph.concurrency import run_sync
from reflection_graph.run import Run, current_watch
from reflection_graph.settings import Settings
from reflection_graph.state import Update, no_usage, require_format, texts


@dataclass(eq=False, repr=False)
class Node(Runnable[Any, Update]):
    """A graph node from an async body. A `fresh` one ignores what the thread held before.

    `RunnableLambda` would serve, but it traces every step a second time.
    """

    body: Callable[[Any, Run], Awaitable[Update]]
    settings: Settings
    fresh: bool = False
    asks: bool = True  # whether it needs the models

    def invoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> Update:
        return run_sync(self.ainvoke(input))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> Update:
        if input.get("format") is not None:
            require_format(input["format"], "This thread")
        saved, usage = ({}, no_usage()) if self.fresh else (input["settings"], input["usage"])
        # Context beats the thread's saved settings, which beat the builder's.
        runtime = get_runtime()
        chosen = self.settings.stored | saved | self.settings.overrides(runtime.context)
        for key in ("checks", "criteria"):  # these join the task's own, when it starts
            if (added := chosen.pop(key, None)) and self.fresh:
                input = {**input, key: [*added, *texts(key, input.get(key))]}
        settings = self.settings.with_overrides(**chosen)
        run = Run(settings, usage, settings.listener or runtime.stream_writer)
        if self.asks and not self.fresh:
            await run.load_models(escalated=input.get("escalated_after") is not None)
        try:
            return {**await self.body(input, run), "usage": run.usage, "settings": chosen}
        finally:
            if watch := current_watch.get():
                watch.usage = run.usage
