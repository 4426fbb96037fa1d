import asyncio
import json
import uuid
from collections import Counter

import pytest
from temporalio.client import Client

from benchmarks.cluster import temporal_server
from benchmarks.stub import Fail, Stall
from tests.scripts import wait_until

pytestmark = pytest.mark.external


@pytest.fixture(scope="module")
def address():
    with temporal_server() as found:
        yield found


@pytest.fixture
def cluster(address, folder):
    (folder / "in.csv").write_text("\n".join(["task", *map(str, range(8))]))
    return ["--temporal", address, "--task-queue", uuid.uuid4().hex, "--critic", "none"]


def task_of(body):
    return body["messages"][1]["content"].split()[0]


async def histories(address):
    client = await Client.connect(address)
    found = [history async for history in client.list_workflows().map_histories()]
    return b"".join(event.SerializeToString() for history in found for event in history.events)


def test_worker_and_client_may_die(address, cluster, folder, stub, shell, spawn):
    stub.script(*[task_of] * 3, Stall("hang"), task_of)
    batch = ["batch", "in.csv", "-o", "out.jsonl", "--check", "max-words=1", *cluster]
    worker = ["worker", *cluster, "--concurrency", 1, "--check", "command=true"]
    doomed = [spawn(*worker), spawn(*batch)]
    wait_until(lambda: len(stub.requests) == 4)
    for process in doomed:
        process.kill()
        process.wait()
    spawn(*worker)
    assert shell(*batch).returncode == 0
    rows = [json.loads(line) for line in (folder / "out.jsonl").read_text().splitlines()]
    assert [row["draft"] for row in rows] == list(map(str, range(8)))
    assert sorted(Counter(map(task_of, stub.requests)).values()) == [1] * 7 + [2]
    stored = asyncio.run(histories(address))
    assert b"max-words=1" in stored
    assert b"secret-key" not in stored
    assert b"command=true" not in stored


def test_bad_key_on_the_worker_stops_the_batch_and_a_retry_works(cluster, stub, shell, spawn):
    stub.script(Fail(401), task_of)
    spawn("worker", *cluster)
    batch = [
        "batch",
        "in.csv",
        "-o",
        "out.csv",
        "--check",
        "max-words=1",
        "--concurrency",
        1,
        *cluster,
    ]
    assert ("key was refused" in shell(*batch).stderr, len(stub.requests)) == (True, 1)
    assert shell(*batch).returncode == 0


def test_worker_ends_on_sigterm_as_on_ctrl_c(cluster, stub, spawn):
    stub.script(Stall("hang"))
    worker = spawn("worker", *cluster)
    spawn("batch", "in.csv", "-o", "out.csv", "--check", "max-words=1", "--limit", 1, *cluster)
    wait_until(lambda: stub.requests)
    worker.terminate()
    said = worker.communicate(timeout=60)[1]
    assert (worker.returncode, said.splitlines()[-1], "Traceback" in said) == (
        130,
        "Interrupted.",
        False,
    )


def test_trusted_checks_and_oversized_rows_never_travel(cluster, folder, shell):
    batch = ["batch", "in.csv", "-o", "out.csv", *cluster]
    assert "worker" in shell(*batch, "--check", "ruff").stderr
    (folder / "in.csv").write_text("task\n" + "x" * 1_600_000)
    assert "over 1,500,000 bytes" in shell(*batch).stderr


def test_clients_effort_and_change_ratio_reach_the_worker(cluster, folder, stub, shell, spawn):
    stub.script("A note.")
    (folder / "settings.toml").write_text("max_change_ratio = 0.1")
    spawn("worker", *cluster, "--reasoning-effort", "low")
    batch = ["batch", "in.csv", "-o", "out.jsonl", "--limit", 1, "--check", "max-words=5"]
    shell(*batch, *cluster, "--reasoning-effort", "high", "--config", "settings.toml")
    assert {body["reasoning_effort"] for body in stub.requests} == {"high"}
    assert b'"max_change_ratio":0.1' in asyncio.run(histories(cluster[1]))
