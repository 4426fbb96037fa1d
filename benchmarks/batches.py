"""Batches against a stub: growth with rows, throughput, two workers, and `kill -9`."""

import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from collections import Counter
from contextlib import chdir, contextmanager
from pathlib import Path

from benchmarks.cluster import temporal_server
from benchmarks.processes import measured
from benchmarks.stub import Stub, in_own_process

COMMAND = [sys.executable, "-m", "reflection_graph"]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def echo(body):
    return body["messages"][1]["content"].split()[0]


def batch(rows, *more):
    """A new batch, of one call for each row."""
    name = uuid.uuid4().hex
    Path(f"{name}.csv").write_text("\n".join(["task", *map(str, range(rows))]))
    options = ["--critic", "none", "--check", "max-words=1", *more]
    return [*COMMAND, "batch", f"{name}.csv", "-o", f"{name}.jsonl", *options]


@contextmanager
def workers(count, cluster):
    started = [
        subprocess.Popen([*COMMAND, "worker", *cluster, "--concurrency", "4"], **QUIET)
        for _ in range(count)
    ]
    try:
        yield started
    finally:
        for process in started:
            process.kill()
            process.wait()


def speed(address):
    with in_own_process(echo) as os.environ["OPENAI_BASE_URL"]:
        for rows in (1000, 10_000):
            print("{} rows: {:.1f} s, peak {} MB".format(rows, *measured(batch(rows))))
    with in_own_process(echo, 0.5) as os.environ["OPENAI_BASE_URL"]:
        seconds = measured(batch(3200, "--concurrency", "32"))[0]
        print(f"3,200 rows, 32 at once, 500 ms: {seconds:.1f} s, {50 / seconds:.0%} of the ideal")
    with in_own_process(echo, 2) as os.environ["OPENAI_BASE_URL"]:
        times = []
        for count in (1, 2):
            cluster = ["--temporal", address, "--task-queue", f"speed{count}"]
            with workers(count, cluster):
                measured(batch(8, *cluster))  # until the workers are up
                times.append(measured(batch(120, *cluster))[0])
        print(
            "One worker {:.1f} s, two {:.1f} s:".format(*times),
            f"{times[0] / times[1]:.2f} times as fast",
        )


def kills(address):
    for victim in ("batch", "client", "worker"):
        cluster = [] if victim == "batch" else ["--temporal", address, "--task-queue", victim]
        with Stub(lambda body: time.sleep(0.1) or echo(body)) as stub:
            os.environ["OPENAI_BASE_URL"], command = stub.url, batch(100, *cluster)
            with (
                workers(2 * bool(cluster), cluster) as started,
                subprocess.Popen(command, **QUIET) as first,
            ):
                while len(stub.requests) < 50:
                    time.sleep(0.005)
                (started[0] if victim == "worker" else first).kill()
                first.wait()
                measured(command)
            drafts = [
                json.loads(line)["draft"] for line in Path(command[6]).read_text().splitlines()
            ]
            twice = sum(count - 1 for count in Counter(map(echo, stub.requests)).values())
            print(
                f"Killed the {victim}: each row once: {drafts == list(map(str, range(100)))}; calls repeated: {twice}"
            )


if __name__ == "__main__":
    os.environ["OPENAI_API_KEY"], sys.path[0] = "stub", str(Path.cwd())
    with tempfile.TemporaryDirectory() as folder, chdir(folder), temporal_server() as server:
        speed(server)
        kills(server)
