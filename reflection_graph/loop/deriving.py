"""Derive a run's checks from its task: by rules, and with the model where they cannot tell."""

from reflection_graph.checks.derive import DerivedChecks, asking, find_checks
from reflection_graph.checks.derive.conflicts import drop_conflicts
from reflection_graph.concurrency import in_thread
from reflection_graph.errors import BudgetError, ModelError
from reflection_graph.loop.playbook import playbook_for
from reflection_graph.run import Run


async def derive_checks(task: str, explicit: list[str], run: Run) -> dict[str, str]:
    """The specs of the checks that the task asks for, each with the words that it came from.

    `explicit` are the user's own specs, which a derived check must not contradict.
    """
    reading = await in_thread(find_checks, task, explicit)
    if reading.certain or asking.is_english(reading.instruction):
        return reading.certain | await _confirm_doubtful(reading, run)
    offered = await asking.ask_for_checks(reading.instruction, run.settings.prompts.derive, run.ask)
    return drop_conflicts(offered, explicit)


async def _confirm_doubtful(reading: DerivedChecks, run: Run) -> dict[str, str]:
    """The doubtful checks that the model confirms. If it cannot be asked, there are none."""
    if run.calls_left < 2 or not playbook_for(run).confirms_derived_checks:
        return {}
    settings = run.settings
    if settings.max_calls:  # not even a retry may take the last call, which the draft needs
        run.settings = settings.with_overrides(max_calls=settings.max_calls - 1)
    try:
        return await asking.confirm_doubtful_checks(reading, settings.prompts.confirm, run.ask)
    except (ModelError, BudgetError):
        return {}
    finally:
        run.settings = settings
