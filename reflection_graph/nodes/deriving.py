"""Derive a run's checks from its task: by rules, and with the model where they cannot tell."""

from reflection_graph.checks.derive import Reading, asking, read
from reflection_graph.checks.derive.conflicts import consistent
from reflection_graph.concurrency import in_thread
from reflection_graph.errors import BudgetError, ModelError
from reflection_graph.run import Run


async def _confirmed(reading: Reading, run: Run) -> dict[str, str]:
    """A run can do without this answer, so no attempt at it may take the last call."""
    settings = run.settings
    if run.calls_left < 2 or run.is_small("critic"):  # which confirms wrong ones as readily
        return {}
    run.settings = settings.with_overrides(max_calls=settings.max_calls and settings.max_calls - 1)
    try:
        return await asking.confirmed(reading, settings.prompts.confirm, run.ask)
    except (ModelError, BudgetError):
        return {}
    finally:
        run.settings = settings


async def derived_checks(task: str, explicit: list[str], run: Run) -> dict[str, str]:
    """The checks that the task asks for, each with the words that it came from."""
    reading = await in_thread(read, task, explicit)
    if reading.certain or asking.is_english(reading.instruction):
        return reading.certain | await _confirmed(reading, run)
    offered = await asking.translated(reading.instruction, run.settings.prompts.derive, run.ask)
    return consistent(offered, explicit)
