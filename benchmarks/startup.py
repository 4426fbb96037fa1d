"""What a command on the embedded model takes outside its run, beside the bare load of the model."""

import json
import statistics
import sys
import time

from benchmarks.processes import measured
from reflection_graph.models.local.download import DEFAULT_REPO, fetch_model
from reflection_graph.models.local.process import ServerProcess
from reflection_graph.models.local.server import choose_options

TURNS = 5
# Memory that was freed a moment ago is quicker to get, which would favour the second of a pair.
PAUSE_SECONDS = 8
COMMAND = [sys.executable, "-m", "reflection_graph", "run", "Say hi", "-m", "local", "--json"]
COMMAND += ["--critic", "none", "--check", "max-words=30", "--config", "none"]


def bare_load():
    """The server's process alone, from its start to its end."""
    began = time.perf_counter()
    ServerProcess(choose_options(fetch_model(DEFAULT_REPO))).wait()
    return time.perf_counter() - began


def outside_the_run():
    seconds, _, output = measured(COMMAND)
    return seconds - json.loads(output)["usage"]["seconds"]


if __name__ == "__main__":
    seconds = {bare_load: [], outside_the_run: []}
    for _ in range(TURNS):
        for measure, taken in seconds.items():
            time.sleep(PAUSE_SECONDS)
            taken.append(measure())
    bare, outside = map(statistics.median, seconds.values())
    print(f"load {bare:.1f} s, outside the run {outside:.1f} s, ratio {outside / bare:.2f}")
