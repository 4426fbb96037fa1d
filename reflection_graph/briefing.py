"""The parts of a prompt that stay the same throughout a run."""

import regex

from reflection_graph.prompts import DIALECT, joined, listed, quoted
from reflection_graph.research.citations import format_sources
from reflection_graph.situation import Situation


def system_prompt(situation: Situation) -> str:
    """The writer's instructions for this kind of task, followed by those of a chat."""
    settings = situation.settings
    instructions: str = getattr(settings.prompts, situation.kind.prompt_name)
    if situation.kind.language == "sql":
        dialects = [check.dialect for check in situation.checks if check.dialect]
        instructions = instructions.replace(DIALECT, dialects[0] if dialects else "SQLite")
    must_cite = settings.retrieve and not situation.kind.is_code
    how_to_cite = settings.prompts.sources if must_cite else ""
    return joined(instructions, how_to_cite, settings.conversation.instructions)


def background(situation: Situation) -> str:
    """The documents and sources. Every prompt begins with them, so that a cache reads them once."""
    state = situation.state
    documents = [quoted("document", text) for text in state["brief"]["documents"]]
    heading = "Reference documents to follow:" if documents else ""
    conflicts = listed("The sources may disagree:", [s["conflicts"] for s in state["research"]])
    return joined(heading, *documents, format_sources(state["sources"]), conflicts)


def assignment(situation: Situation) -> str:
    """All that the writer is told before it has written anything."""
    self_tests = situation.state["brief"]["self_tests"]
    first_test = next(iter(self_tests.values()), "")
    names_under_test = regex.findall(r"from solution import (.+)", first_test)
    return joined(
        background(situation),
        situation.state["task"],
        *(check.prompt_context for check in situation.checks),
        listed("Define:", names_under_test),
        listed("Requirements:", _requirements(situation)),
    )


def _requirements(situation: Situation) -> list[str]:
    """The criteria, and those demands of the checks that the task does not state itself."""
    will_be_judged = situation.settings.has_critic and not situation.state["skipped"]
    criteria = situation.criteria if will_be_judged else situation.state["brief"]["criteria"]
    requirements = list(criteria)
    for check in situation.checks:
        # Told to pass a command, a writer of prose writes the command.
        would_mislead = check.any_language and not situation.kind.is_code
        if not check.is_in_task and not would_mislead:
            requirements.append(check.demand)
    return requirements
