"""What every node shares: its settings, its `Run`, and one body for sync and async callers."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.runtime import get_runtime

from reflection_graph.concurrency import run_sync
from reflection_graph.documents.limits import require_format, text_list
from reflection_graph.migrations import upgrade_state
from reflection_graph.run import Run, current_watch
from reflection_graph.settings.resolved import Settings
from reflection_graph.settings.stray import refuse_stray_demands
from reflection_graph.state import Update, no_usage


@dataclass(eq=False, repr=False)
class Node(Runnable[Any, Update]):
    """A graph node made from an async body.

    `RunnableLambda` would serve, but it traces every step a second time.
    """

    body: Callable[[Any, Run], Awaitable[Update]]
    settings: Settings
    begins_task: bool = False  # it gets the input, and ignores what the thread held before
    needs_models: bool = True

    def invoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> Update:
        return run_sync(self.ainvoke(input))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> Update:
        if input.get("format") is not None:
            require_format(input["format"], "This thread")
        runtime = get_runtime()
        overrides = self.settings.overrides(runtime.context)
        # A context's checks and criteria are no settings: they join those of the task.
        added: dict[str, list[str]] = {
            key: overrides.pop(key) for key in ("checks", "criteria") if key in overrides
        }
        if self.begins_task:
            state = _with_added_demands(input, added)
            saved_settings = {}
            usage = self.settings.hand_back.usage if self.settings.hand_back else no_usage()
        else:
            state = upgrade_state(input)
            saved_settings = state["settings"]
            usage = state["usage"]
        # The context beats the thread's saved settings, which beat the builder's.
        effective = self.settings.stored | saved_settings | overrides
        settings = self.settings.with_overrides(**effective)
        run = Run(settings, usage, settings.listener or runtime.stream_writer)
        run.task = state.get("task", "")
        if "brief" in state:
            run.documents = state["brief"]["documents"]
        # The first node loads the models itself, once it knows that the input is valid.
        if self.needs_models and not self.begins_task:
            await run.load_models(escalated=state.get("escalated_after") is not None)
        try:
            update = await self.body(state, run)
            return {**update, "usage": run.usage, "settings": effective}
        finally:
            if watch := current_watch.get():
                watch.usage = run.usage


def entrance(first_node: str, taken: Collection[str] = ()) -> Callable[..., str]:
    """The edge from START. No node sees a key that the schema lacks, so a stray demand stops here.

    `taken` are the demands that the input may hold.
    """

    def enter(graph_input: dict[str, Any], config: RunnableConfig) -> str:
        refuse_stray_demands(graph_input, "The input", taken)
        configurable = config["configurable"]
        # A parent's are its own, and a server gives the context in both places.
        if "|" not in configurable["checkpoint_ns"]:
            context = get_runtime().context
            in_context = getattr(context, "model_fields_set", ())
            others = {key: configurable[key] for key in configurable if key not in in_context}
            refuse_stray_demands(others, "The config", taken=())
        return first_node

    return enter


def _with_added_demands(graph_input: dict[str, Any], added: dict[str, list[str]]) -> dict[str, Any]:
    combined = dict(graph_input)
    for key, demands in added.items():
        combined[key] = [*demands, *text_list(key, graph_input.get(key))]
    return combined
