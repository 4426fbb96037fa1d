"""Runs killed at 50 random moments and resumed, and the size of checkpoints by rounds."""

import hashlib
import json
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing

from langgraph.checkpoint.sqlite import SqliteSaver

from benchmarks.stub import Stub, is_critic, prompt_of
from reflection_graph import build_graph

COMMAND = [sys.executable, "-m", "reflection_graph"]
KILLS = 50


def reply(body):
    """A pure function of the prompt, so that a repeated call gives the same answer."""
    mark = hashlib.sha256(prompt_of(body).encode()).hexdigest()[:8]
    time.sleep(0.02)
    return f"Change {mark}." if is_critic(body) else f"{'A fine kettle. ' * 60}{mark}"


def comparable(output):
    result = json.loads(output)
    del result["usage"]["seconds"]
    return result


def kills(stub):
    run, chance = ["run", "Write", "--max-iters", "5", "--json", "--thread"], random.Random(0)
    expected = comparable(subprocess.run([*COMMAND, *run, "whole"], capture_output=True).stdout)
    calls, same, repeated = len(stub.requests), 0, []
    for number in range(KILLS):
        stub.script(reply)
        after, name = chance.randint(1, calls), f"t{number}"
        with subprocess.Popen(
            [*COMMAND, *run, name], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as process:
            while len(stub.requests) < after and process.poll() is None:
                time.sleep(0.001)
            time.sleep(chance.uniform(0, 0.035))  # in the call, its checkpoint or the next step
            process.kill()
        resumed = subprocess.run([*COMMAND, "resume", name, "--json"], capture_output=True)
        same += comparable(resumed.stdout) == expected
        repeated.append(len(stub.requests) - calls)
    print(
        f"{same} of {KILLS} resumed runs equal the whole one; calls repeated at most: {max(repeated)}"
    )


def sizes():
    for rounds in (3, 30):
        with closing(sqlite3.connect(":memory:", check_same_thread=False)) as db:
            graph = build_graph(max_iters=rounds, checkpointer=SqliteSaver(db))
            assert (
                graph.invoke({"task": "Write"}, {"configurable": {"thread_id": "1"}})["iterations"]
                == rounds
            )
            each = [
                n
                for (n,) in db.execute(
                    "SELECT length(checkpoint) FROM checkpoints ORDER BY checkpoint_id"
                )
            ]
            writes = db.execute("SELECT sum(length(value)) FROM writes").fetchone()[0]
        print(
            f"{rounds} rounds: latest {each[-1] / 1000:.1f} kB, thread {(sum(each) + writes) / 1000:.0f} kB"
        )


if __name__ == "__main__":
    with Stub(reply) as server, tempfile.TemporaryDirectory() as home:
        os.environ |= {
            "OPENAI_BASE_URL": server.url,
            "OPENAI_API_KEY": "stub",
            "REFLECTION_GRAPH_HOME": home,
        }
        kills(server)
        sizes()
