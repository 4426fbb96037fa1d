"""Replies that many tests script."""

import time

from reflection_graph import build_graph
from reflection_graph.testing import ScriptedModel

TASK = {"task": "Write a note"}


def verdict(*severities, satisfied=False, note="Fix it"):
    issues = [
        {"criterion": "c", "description": f"{note} {n}", "severity": s}
        for n, s in enumerate(severities)
    ]
    return {"is_satisfactory": satisfied, "issues": issues, "overall_verdict": "Overall remark"}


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
