"""The whole embedded path, on a small real model."""

import asyncio
import errno
import json
import os
import shutil
from pathlib import Path

import pytest

from reflection_graph import SetupError, build_graph
from reflection_graph.documents.io.cores import count_usable_cores
from reflection_graph.documents.text import words
from reflection_graph.models.base import Request, Steering
from reflection_graph.models.local.download import cached_model_path, fetch_model
from reflection_graph.models.local.embedded import EmbeddedModel, load_embedded_model
from reflection_graph.models.local.process import Server
from reflection_graph.small.grammar import grammar
from tests.scripts import wait_until

REPO = "HuggingFaceTB/SmolLM2-135M-Instruct"
RUN = ["run", "What is the capital of France?", "-m", f"local:{REPO}", "--critic", "none"]
RUN += ["--check", "include=Paris", "--temperature", 0, "--max-output-tokens", 100, "--json"]


@pytest.mark.external
def test_download_survives_a_kill_and_a_race_and_then_works_offline(
    spawn, shell_process, monkeypatch
):
    monkeypatch.setenv("REFLECTION_GRAPH_THREADS", "1")  # more would spin, waiting for a free core
    target = cached_model_path(REPO)
    killed = spawn(*RUN)
    wait_until(lambda: list(target.parent.glob(".*.partial")), 300)
    killed.kill()
    assert "downloading 0.3 GB" in killed.communicate()[1]
    assert not target.exists()

    outputs = [process.communicate() for process in [spawn(*RUN), spawn(*RUN)]]
    assert sum("Converting" in errors for _, errors in outputs) == 1
    assert all(json.loads(output)["approved"] for output, _ in outputs)
    assert [
        path
        for path in Path(os.environ["REFLECTION_GRAPH_HOME"], "cache").rglob("*")
        if path.is_file()
    ] == [target]

    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    done = shell_process(*RUN)
    assert (json.loads(done.stdout)["usage"]["cost_usd"], done.stderr) == (0, "")

    checks = ["start=Fruits:", "exclude=,"]
    graph = build_graph(
        model=f"local:{target}", critic=False, checks=checks, max_output_tokens=40, max_iters=1
    )
    steered = graph.invoke({"task": "List five fruits in one sentence", "initial_draft": "a, b"})
    assert [check["passed"] for check in steered["rounds"][1]["checks"]] == [True, True]

    def reply(only_code=False, reasoned=False, **steering):
        held = {"steering": Steering(**steering), "only_code": only_code, "reasoned": reasoned}
        request = Request([("user", RUN[1])], temperature=0, max_tokens=60, **held)
        request = request._replace(grammar=grammar(request))
        return asyncio.run(load_embedded_model(f"local:{target}").ask(request)).text

    assert "Paris" in reply()
    assert "Paris" not in words(reply(unsaid=("paris", "park")))
    assert "Paris" in reply(unsaid=("parisian", "park"))
    assert reply(only_code=True).strip().startswith("```")
    assert reply(only_code=True, reasoned=True).strip().startswith("The capital")
    assert len(reply(needs=(('"Zebra\\', 1),))) > len(reply())


@pytest.mark.external
@pytest.mark.parametrize("when", ["before", "during"])
def test_full_disk_leaves_nothing(monkeypatch, when):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    if when == "before":
        usage = shutil.disk_usage(".")._replace(free=10_000_000)
        monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    else:
        monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(SetupError, match="not enough disk space"):
        fetch_model(REPO)
    assert list(cached_model_path(REPO).parent.iterdir()) == []


def test_damaged_model_file_is_named(shell_process, folder):
    (folder / "bad.gguf").write_text("nonsense")
    done = shell_process("run", "x", "-m", "local:bad.gguf")
    assert (done.returncode, "delete it" in done.stderr) == (2, True)


def test_threads_follow_the_containers_quota(tmp_path):
    (tmp_path / "cpu.max").write_text("100000 100000")
    assert count_usable_cores(tmp_path) == 1


def test_each_call_has_a_connection_of_its_own(stub):
    stub.script("Tea.", "APPROVE")
    model = EmbeddedModel("local", Server(stub.url, "key", None))
    assert build_graph(model=model, small_model=False).invoke({"task": "Write"})["approved"]
    assert stub.connections == len(stub.requests) == 2
