"""What the release `eb3ce87` wrote opens whole. The samples are never written again."""

import json
import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from benchmarks.stub import prompt_of
from reflection_graph import Prompts, Report, run_batch
from reflection_graph.cli import main
from reflection_graph.models.compatible import CompatibleModel

SAMPLES = Path(__file__).parents[1] / "stored" / "format-1"
CHECKS = """max-words=5 min-sentences=1 min-count=1:tea max-letter=0:q include=tea exclude=!
    one-of=tea|milk start=green end=tea case=lower parts=1:*** paragraph-start=1:green regex=tea"""
BATCHES = {
    "text.jsonl": [word for spec in CHECKS.split() for word in ("--check", spec)],
    "code.jsonl": [
        *(
            "--check",
            "pytest=tea_tests.py",
            "--check",
            "command=true tea_tests.py",
            "--check",
            "ruff",
        ),
        *("--temperature", "0", "--max-iters", "1", "--max-calls", "4", "--timeout", "60"),
    ],
    "json.jsonl": ["--check", "json-schema=schema.json", "--document", "schema.json"],
}
OPTIONS = {
    "critic": False,
    "checks": ["include=tea"],
    "criteria": ["Warm"],
    "temperature": 0,
    "max_change_ratio": 1,
    "max_cost": 1,
    "prompts": Prompts(writer="Write."),
}
EVAL = ["eval", "tasks.jsonl", "--critic", "none", "--cache", "replies.sqlite", "--json"]
EVAL += ["--arms", "single,resample,reflect", "--no-judge", "--max-calls", "4"]


@pytest.fixture(autouse=True)
def released_files(folder):
    shutil.copytree(SAMPLES, Path(os.environ["REFLECTION_GRAPH_HOME"]) / "data")
    shutil.copytree(SAMPLES / "work", folder, dirs_exist_ok=True)


def test_paused_thread_goes_on(shell, stub):
    stub.script("warm tea")
    assert shell("resume", "sample", "--feedback", "Warmer").returncode == 3
    result = json.loads(shell("resume", "sample", "--approve", "--json").stdout)
    drafts = [round_["draft"] for round_ in result["rounds"]]
    assert drafts == ["much too long", "green tea", "green tea", "warm tea"]
    assert result["approved_by"] == ["checks", "human"]


@pytest.mark.parametrize(
    ("thread", "replies", "drafts"),
    [
        ("halted-writing", ["green tea", "APPROVE"], ["much too long", "green tea"]),
        ("halted-judging", ["APPROVE"], ["warm tea"]),
    ],
)
def test_halted_thread_goes_on(shell, stub, thread, replies, drafts):
    stub.script(*replies)
    done = shell("resume", thread, "--max-calls", 9, "--json", "-v", "--report", "run.html")
    result = json.loads(done.stdout)
    assert [round_["draft"] for round_ in result["rounds"]] == drafts
    assert (result["approved"], result["usage"]["calls"]) == (True, 1 + len(replies))


def test_lessons_are_recalled_listed_and_deleted(shell, stub):
    (lesson,) = json.loads(shell("lessons", "--json").stdout)
    assert shell("lessons", "--namespace", "other", "--json").stdout == "[]\n"
    stub.script("tea")
    checked = ["--critic", "none", "--check", "max-words=2"]
    shell("run", "Describe our green tea", *checked, "--remember")
    assert lesson["evidence"] in prompt_of(stub.requests[0])
    shell("lessons", "--delete", lesson["id"])
    assert shell("lessons", "--json").stdout == "[]\n"


@pytest.mark.parametrize("output", BATCHES)
def test_batch_pays_for_no_row_again(shell, stub, folder, output):
    before = (folder / output).read_text()
    done = shell("batch", "rows.csv", "-o", output, "--critic", "none", *BATCHES[output])
    assert (done.returncode, stub.requests) == (0, [])
    assert (folder / output).read_text() == before


def test_batch_from_python_runs_only_its_unfinished_row(stub):
    stub.script("green tea")
    summary = run_batch("rows.csv", "python.jsonl", **OPTIONS)
    assert (summary["approved"], summary["ran"], len(stub.requests)) == (3, 1, 1)


@pytest.mark.parametrize("model", ["large", "small"])
def test_reply_cache_answers_every_call(monkeypatch, folder, model):
    async def unreachable(self, request):
        pytest.fail(f"not in the cache: {request}")

    monkeypatch.setenv("OPENAI_API_KEY", "never-sent")
    monkeypatch.setattr(CompatibleModel, "ask", unreachable)
    monkeypatch.setattr(CompatibleModel, "embedded", model == "small")
    done = CliRunner().invoke(main, [*EVAL, "-m", model], catch_exceptions=False)
    released = json.loads((folder / f"eval-{model}.json").read_text())

    def answers(report):
        return [(row["draft"], row["actions"], row["calls"]) for row in report["rows"]]

    assert answers(json.loads(done.stdout)) == answers(released)
    assert released["recommendation"] in Report(released).html()


def test_result_makes_a_report(folder):
    result = json.loads((folder / "result.json").read_text())
    assert "Approved by checks and critic, after 2 drafts." in Report(result).html()
