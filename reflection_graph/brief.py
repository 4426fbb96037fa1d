"""The task as models and checks see it. The stable parts come first, for the prompt cache."""

from dataclasses import replace
from functools import lru_cache

import regex

from reflection_graph import kinds
from reflection_graph.checks import parse_check
from reflection_graph.checks.base import Check, Subject
from reflection_graph.prompts import joined, listed, quoted
from reflection_graph.research.citations import citation_check, numbered
from reflection_graph.run import Run
from reflection_graph.state import State

_text_check = lru_cache(maxsize=1024)(parse_check)


def checks_of(state: State, run: Run) -> list[Check]:
    checks = {check.name: check for check in run.setup.checks}
    for spec in state["brief"]["checks"]:
        checks.setdefault(spec, _text_check(spec))
    for spec in state["derived_checks"]:
        checks.setdefault(spec, replace(_text_check(spec), source="derived_checks", stated=True))
    if run.setup.retrieve and state["brief"]["kind"] not in ("code", "sql"):
        unanswered = not state["research"] or not state["research"][-1]["enough"]
        checks["citations"] = citation_check(state["sources"], unanswered)
    return list(checks.values())


def subject_of(state: State, draft: str) -> Subject:
    return Subject(draft, state["task"], tuple(state["brief"]["documents"]))


def criteria_of(state: State, run: Run) -> list[str]:
    usual = kinds.SOURCED if run.setup.retrieve else kinds.CRITERIA[state["brief"]["kind"]]
    return state["brief"]["criteria"] or usual


def system_prompt(state: State, run: Run) -> str:
    prompts = run.prompts
    prose = joined(prompts.writer, prompts.sources if run.setup.retrieve else "")
    return {"code": prompts.coder, "sql": prompts.sql}.get(state["brief"]["kind"], prose)


def background(state: State) -> str:
    documents = [quoted("document", text) for text in state["brief"]["documents"]]
    heading = "Reference documents to follow:" if documents else ""
    conflicts = listed(
        "The sources may disagree:", (step["conflicts"] for step in state["research"])
    )
    return joined(heading, *documents, numbered(state["sources"]), conflicts)


def assignment(state: State, run: Run) -> str:
    """All that the generator is told before it has written anything."""
    checks = checks_of(state, run)
    judged = run.has_critic and not state["skipped"]
    criteria = criteria_of(state, run) if judged else state["brief"]["criteria"]
    demands = [check.demand for check in checks if not check.stated]
    tests = list(state["brief"]["self_tests"].values())
    return joined(
        background(state),
        state["task"],
        *(check.context for check in checks),
        listed("Define:", regex.findall(r"from solution import (.+)", "".join(tests[:1]))),
        listed("Requirements:", [*criteria, *demands]),
    )
