"""Replies that many tests script."""

import time

from benchmarks.stub import Say, prompt_of
from reflection_graph import build_graph
from reflection_graph.testing import ScriptedModel

TASK = {"task": "Write a note"}


def verdict(*severities, satisfied=False, note="Fix it"):
    issues = [
        {"criterion": "c", "description": f"{note} {n}", "severity": s}
        for n, s in enumerate(severities)
    ]
    return {"is_satisfactory": satisfied, "issues": issues, "overall_verdict": "Overall remark"}


# A critic's approval that speaks to the task and to each criterion.
ALL_MET = verdict(satisfied=True) | {"criteria": [{"number": n, "met": True} for n in range(1, 9)]}


def edit(search, replacement):
    """One block of the edit protocol."""
    lines = ["<<<<<<< SEARCH", search, "=======", replacement, ">>>>>>> REPLACE"]
    return "\n".join(line for line in lines if line) + "\n"


def loop(drafts, verdicts=None, given=None, **options):
    """The result, the writer and the critic of one scripted run."""
    writer, critic = ScriptedModel(drafts), ScriptedModel(verdicts) if verdicts else False
    graph = build_graph(model=writer, critic=critic, **options)
    return graph.invoke(TASK | (given or {})), writer, critic


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def chance(yes):
    """A one-token reply."""
    return Say("Yes", finish="length", odds={"Yes": yes, "No": 1 - yes})


def small_judge(*drafts, doubts=(), values=None, ruling=None, needs=(), miss=0.0001):
    """A stub's replies as writer and small judge. It says no to a question with a doubted phrase."""
    drafts = list(drafts)

    def reply(body):
        question = body["messages"][-1]["content"].rpartition("\n\n")[2]
        if body.get("logprobs"):
            doubted = any(phrase in question for phrase in doubts)
            if "polite phrase" in question:
                return chance(0.99 if "Thank" in question else 0.01)
            if "could turn out to be false" in question:
                return chance(0.01 if "Thank" in question else 0.99)
            if "one particular person or case" in question:
                return chance(0.99 if ruling else 0.01)
            if "essential for the task" in question:
                return chance(0.99 if any(need in question for need in needs) else 0.01)
            if "tell a writer which words" in question:
                return chance(0.99 if "House style" in prompt_of(body) else 0.01)
            if "from a style guide" in question:
                return chance(0.99 if "spelling" in question.partition("\n")[2] else 0.01)
            if "answer mention this" in question:
                answer = prompt_of(body).partition("Point:")[0]
                return chance(0.99 if any(x in question and x in answer for x in needs) else miss)
            if "ask to change the" in question:
                return chance(0.99 if "Shorten" in prompt_of(body) else 0.01)
            return chance(0.001 if doubted else 0.999)
        if "What is the outcome" in question:
            return ruling
        if "Work out X" in question:
            return values or "unknown"
        return drafts.pop(0) if len(drafts) > 1 else drafts[0]

    return reply
