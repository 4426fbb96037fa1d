"""The time and the peak memory of each command and of the middleware, at ten times the usual input.

Models are a stub. Each case runs in a process of its own, whose start is timed on the least input.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.stub import in_own_process, is_critic

COMMAND = [sys.executable, "-m", "reflection_graph"]
WORDS = ["kettle", "steel", "water", "boils", "handle", "lid", "filter", "spout", "warm", "tea"]
AGENT = """
from pathlib import Path
from langchain.agents import create_agent
from reflection_graph.middleware import ReflectionMiddleware
from reflection_graph.testing import ScriptedJudge, ScriptedModel

call = {"name": "read", "args": {}, "id": "1"}
messages = [
    {"role": "user", "content": "Summarise it."},
    {"role": "assistant", "content": "", "tool_calls": [call]},
    {"role": "tool", "content": Path("page.md").read_text(), "tool_call_id": "1"},
]
guard = ReflectionMiddleware(critic=ScriptedJudge(), checks=["grounded"])
agent = create_agent(ScriptedModel(["The kettle boils."]), middleware=[guard])
assert agent.invoke({"messages": messages})["messages"][-1].text == "The kettle boils."
"""
AVOID = ["--check", "avoid=simply->just"]
# The usual size, in sentences of one page or else in pages and rows, and the command.
CASES = {
    "check, one file": (2000, [*COMMAND, "check", "page.md", *AVOID]),
    "fix, one file": (2000, [*COMMAND, "fix", "page.md", *AVOID]),
    "check, a folder": (200, [*COMMAND, "check", "pages", *AVOID]),
    "fix, a folder": (200, [*COMMAND, "fix", "pages", *AVOID]),
    "check --since": (200, [*COMMAND, "check", "--since", "HEAD", *AVOID]),
    "run": (2000, [*COMMAND, "run", "Summarise it.", "--document", "page.md"]),
    "batch": (100, [*COMMAND, "batch", "rows.jsonl", "-o", "out.jsonl"]),
    "eval": (30, [*COMMAND, "eval", "rows.jsonl", "--check", "include=kettle"]),
    "calibrate": (100, [*COMMAND, "calibrate", "rows.jsonl"]),
    "middleware": (2000, [sys.executable, "-c", AGENT]),
}


def reply(body):
    return {"issues": [], "is_satisfactory": True} if is_critic(body) else "The kettle boils."


def page(sentences, seed):
    choose = random.Random(seed).choices
    lines = [f"The {' '.join(choose(WORDS, k=9))} {n}." for n in range(sentences)]
    lines[::50] = [f"\nWe simply say:\n{line}" for line in lines[::50]]
    return "\n".join(lines) + "\n"


def prepare(folder, command, size):
    git = ["git", "-C", folder, "-c", "user.name=a", "-c", "user.email=a@example.org"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-qm", "Start", "--allow-empty"], check=True)
    (folder / "page.md").write_text(page(size, 0), "utf-8")
    (folder / "pages").mkdir()
    for number in range(size if {"pages", "HEAD"} & {*command} else 0):
        (folder / f"pages/{number}.md").write_text(page(50, number), "utf-8")
    labelled = {"draft": "It boils.", "acceptable": True} if "calibrate" in command else {}
    rows = [json.dumps({"task": f"Describe kettle {n}", **labelled}) for n in range(size)]
    (folder / "rows.jsonl").write_text("\n".join(rows), "utf-8")


def measure(command, size):
    """Seconds, and the megabytes of the largest process."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as home:
        prepare(Path(folder), command, size)
        environment = os.environ | {"REFLECTION_GRAPH_HOME": home}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        began = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=environment, **quiet)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        assert process.returncode in (0, 3), command
        return time.perf_counter() - began, usage.ru_maxrss / 1024


def main():
    os.environ["OPENAI_API_KEY"] = "stub"
    with in_own_process(reply) as os.environ["OPENAI_BASE_URL"]:
        for name, (size, command) in CASES.items():
            (start, _), usual, large = (measure(command, n) for n in (1, size, 10 * size))
            print(
                f"{name}: {large[0] / usual[0]:.1f} times the time ({large[0]:.1f} s and {usual[0]:.1f} s, "
                f"of which {start:.1f} s is the start), {large[1] / usual[1]:.1f} times the memory "
                f"({large[1]:.0f} MB)",
                flush=True,
            )


if __name__ == "__main__":
    main()
