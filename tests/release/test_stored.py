"""What each release wrote opens whole. The samples are never written again."""

import html
import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.stub import prompt_of
from reflection_graph import Prompts, Report, run_batch
from reflection_graph.documents.text import sentences
from reflection_graph.migrations import upgrade_reply
from reflection_graph.models.base import Reply
from tests.release.samples import RELEASES, SAMPLES, releases_since
from tests.scripts import chance, edit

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
TEA = ["--check", "include=tea"]
BATCHES_SINCE_386DE1F = {
    "small.jsonl": [*TEA, "--small-model"],
    "not-small.jsonl": [*TEA, "--no-small-model"],
    "revise.jsonl": [*TEA, "--revise"],
    "threshold.jsonl": [*TEA, "--threshold", "0.7"],
    "escalate.jsonl": [*TEA, "--escalate-to", "strong"],
    "together.jsonl": [
        *TEA,
        "--small-model",
        "--revise",
        "--threshold",
        "0.7",
        "--escalate-to",
        "strong",
    ],
    "prompts.jsonl": [*TEA, "--config", "prompts.toml"],
    "columns.jsonl": [
        "--check",
        "exclude={id}",
        "--criterion",
        "Unlike {id}",
        "--document-template",
        "No. {id}",
    ],
    "configured.jsonl": ["--config", "team/reflection-graph.toml", "--profile", "short"],
}
SIZES = {"large": "--no-small-model", "small": "--small-model"}

# The user's draft in the threads of a small model, and the judge's verdict on each sentence.
SUPPORTED = "We give store credit."
SLIGHTLY_DOUBTED = "Credit lasts a year."
REFUTED = "We will issue a full refund."
NOT_IN_SOURCES = "My parrot sings loudly."
MENDED = f"{SUPPORTED} {SLIGHTLY_DOUBTED} {NOT_IN_SOURCES}"

every_release = pytest.mark.parametrize("release", RELEASES)
since_386de1f = pytest.mark.parametrize("release", releases_since("386de1f"))


@pytest.fixture(autouse=True)
def released_data(folder, release):
    """Put the release's files where a user would have them, and return the data folder."""
    data = Path(os.environ["REFLECTION_GRAPH_HOME"]) / "data"
    shutil.copytree(SAMPLES[release], data)
    shutil.copytree(SAMPLES[release] / "work", folder, dirs_exist_ok=True)
    return data


@pytest.fixture
def resume(shell):
    """Resume a thread with calls to spare, showing its rounds and writing its report."""

    def run(thread, *flags):
        shown = ["--json", "-v", "--report", "run.html"]
        return json.loads(shell("resume", thread, "--max-calls", 9, *shown, *flags).stdout)

    return run


def of_rounds(result, key):
    return [round_[key] for round_ in result["rounds"]]


@every_release
def test_paused_thread_goes_on(shell, stub):
    stub.script("warm tea")
    assert shell("resume", "sample", "--feedback", "Warmer").returncode == 3
    result = json.loads(shell("resume", "sample", "--approve", "--json").stdout)
    assert of_rounds(result, "draft") == ["much too long", "green tea", "green tea", "warm tea"]
    assert result["approved_by"] == ["checks", "human"]


@every_release
@pytest.mark.parametrize(
    ("thread", "replies", "drafts"),
    [
        ("halted-writing", ["green tea", "APPROVE"], ["much too long", "green tea"]),
        ("halted-judging", ["APPROVE"], ["warm tea"]),
    ],
)
def test_halted_thread_goes_on(resume, stub, thread, replies, drafts):
    stub.script(*replies)
    result = resume(thread)
    assert of_rounds(result, "draft") == drafts
    assert (result["approved"], result["usage"]["calls"]) == (True, 1 + len(replies))


@since_386de1f
def test_thread_that_waits_to_mend_changes_one_sentence(resume, stub):
    stub.script(edit("of tin", "of steel"))
    result = resume("halted-mend")
    first, mended = of_rounds(result, "draft")
    assert mended == first.replace("of tin", "of steel")
    assert (of_rounds(result, "action"), result["approved"]) == (["draft", "repair"], True)


@since_386de1f
def test_thread_that_waits_to_shorten_comes_to_fit(resume, stub):
    result = resume("halted-shorten")
    first, shortened = of_rounds(result, "draft")
    assert set(sentences(shortened)) < set(sentences(first))
    assert (of_rounds(result, "action"), result["approved"]) == (["draft", "shorten"], True)
    assert len(stub.requests) == 1  # to rank the sentences


@since_386de1f
def test_halted_thread_keeps_its_slight_doubt(resume, stub):
    # This judge doubts nothing, so any doubt comes from the thread.
    stub.script(lambda body: chance(0.999) if body.get("logprobs") else "DROP")
    result = resume("halted-doubting")
    assert (result["draft"], result["approved"], result["stop_reason"]) == (
        MENDED,
        False,
        "doubted",
    )
    assert SLIGHTLY_DOUBTED in result["critique"]


@since_386de1f
def test_doubted_thread_waits_for_review_and_can_be_accepted(resume, stub):
    waiting = resume("paused-doubted")
    assert (waiting["draft"], waiting["stop_reason"]) == (MENDED, None)
    result = resume("paused-doubted", "--approve")
    assert (result["draft"], result["approved"], result["doubts"]) == (MENDED, True, [])
    assert (result["approved_by"][-1], stub.requests) == ("human", [])


@since_386de1f
def test_users_sentence_that_was_left_unjudged_is_judged_on_resuming(resume, stub, folder):
    stub.script(lambda body: chance(0.001 if "parrot" in prompt_of(body) else 0.999))
    edited = f"{SUPPORTED} My parrot is a loud singer."
    (folder / "edited.txt").write_text(edited)
    result = resume("paused-doubted", "--draft", "edited.txt")
    assert (result["draft"], result["approved"]) == (edited, False)
    assert not any(NOT_IN_SOURCES in prompt_of(body) for body in stub.requests)


@since_386de1f
def test_escalated_thread_goes_on_with_the_strong_model(resume, stub):
    stub.script("green tea")
    result = resume("halted-escalated")
    assert (result["draft"], result["approved"]) == ("green tea", True)
    assert of_rounds(result, "model") == ["cheap", "cheap", "strong", "strong"]
    assert of_rounds(result, "escalated") == [False, False, True, True]
    assert [request["model"] for request in stub.requests] == ["strong"]


def move_project(thread_file, folder):
    """The samples name a folder that no machine has. Name a real one in its place."""
    with closing(sqlite3.connect(thread_file)) as db, db:
        db.execute("UPDATE request SET json = replace(json, '/no-such-project', ?)", [str(folder)])


@since_386de1f
def test_thread_keeps_the_checks_of_its_configuration_file(resume, stub, folder, released_data):
    (thread_file,) = released_data.glob("threads/halted-configured-*.sqlite")
    move_project(thread_file, folder)
    (folder / "team/reflection-graph.toml").unlink()
    stub.script('{"name": "tea"}')
    result = resume("halted-configured")
    assert (of_rounds(result, "draft"), result["approved"]) == (["{}", '{"name": "tea"}'], True)
    names = {check["name"] for check in result["rounds"][-1]["checks"]}
    assert names == {"json-schema=named.json", "max-chars=40"}


def list_lessons(shell, *flags):
    return json.loads(shell("lessons", "--json", *flags).stdout)


@every_release
def test_lessons_are_recalled_listed_and_deleted(shell, stub):
    (lesson,) = list_lessons(shell)
    assert list_lessons(shell, "--namespace", "other") == []
    stub.script("tea")
    checked = ["--critic", "none", "--check", "max-words=2"]
    shell("run", "Describe our green tea", *checked, "--remember")
    assert lesson["evidence"] in prompt_of(stub.requests[0])
    # Nobody diagnosed this lesson, so its cause is a placeholder that tells a writer nothing.
    assert lesson["cause"] not in prompt_of(stub.requests[0])
    shell("lessons", "--delete", lesson["id"])
    assert list_lessons(shell) == []


@since_386de1f
def test_diagnosed_lesson_is_recalled_with_its_cause(shell, stub):
    (lesson,) = list_lessons(shell, "--namespace", "code")
    assert (lesson["cause"], lesson["next_time"]) == ("It prints the total.", "Return it.")
    stub.script("def total():\n    return 1")
    checked = ["--critic", "none", "--kind", "code", "--check", "include=return"]
    shell("run", lesson["task"], *checked, "--remember", "--namespace", "code")
    assert lesson["cause"] in prompt_of(stub.requests[0])
    assert lesson["next_time"] in prompt_of(stub.requests[0])


def assert_batch_is_done(shell, stub, output, flags):
    before = Path(output).read_bytes()
    done = shell("batch", "rows.csv", "-o", output, "--critic", "none", "--sandbox", "none", *flags)
    assert (done.returncode, stub.requests) == (0, [])
    assert Path(output).read_bytes().replace(b', "doubts": []', b"") == before


@every_release
@pytest.mark.parametrize("output", BATCHES)
def test_batch_pays_for_no_row_again(shell, stub, output):
    assert_batch_is_done(shell, stub, output, BATCHES[output])


@since_386de1f
@pytest.mark.parametrize("output", BATCHES_SINCE_386DE1F)
def test_batch_with_a_later_setting_pays_for_no_row_again(shell, stub, output):
    assert_batch_is_done(shell, stub, output, BATCHES_SINCE_386DE1F[output])


@every_release
def test_batch_from_python_runs_only_its_unfinished_row(stub):
    stub.script("green tea")
    summary = run_batch("rows.csv", "python.jsonl", **OPTIONS)
    assert (summary["approved"], summary["ran"], len(stub.requests)) == (3, 1, 1)


def list_answers(report):
    return [(row["draft"], row["actions"], row["calls"]) for row in report["rows"]]


def read_cache():
    with closing(sqlite3.connect("replies.sqlite")) as db:
        return set(db.execute("SELECT * FROM replies"))


@every_release
def test_reply_cache_opens_and_loses_nothing_when_a_changed_prompt_misses(shell, stub):
    stored = read_cache()
    stub.script("Green tea.")
    assert shell(*EVAL, "-m", "large").returncode == 0
    assert stored < read_cache()
    assert all(Reply(**upgrade_reply(json.loads(reply))).text for _, reply, _ in stored)


@pytest.fixture
def stub_at_fixed_address(stub, monkeypatch):
    """A cache's keys hold the server's address, but the stub's port varies. So it acts as proxy."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("http_proxy", stub.host)
    monkeypatch.setenv("OPENAI_BASE_URL", "http://stub.invalid/v1")
    return stub


@since_386de1f
@pytest.mark.parametrize("model", SIZES)
def test_reply_cache_answers_each_call_that_is_as_it_was(
    shell, stub_at_fixed_address, folder, model
):
    done = shell(*EVAL, "--config", "prompts.toml", "-m", model, SIZES[model])
    released = json.loads((folder / f"eval-{model}.json").read_text())
    assert stub_at_fixed_address.requests == []
    assert list_answers(json.loads(done.stdout)) == list_answers(released)


@every_release
@pytest.mark.parametrize("model", SIZES)
def test_evaluation_makes_a_report(folder, model):
    evaluation = json.loads((folder / f"eval-{model}.json").read_text())
    assert evaluation["recommendation"] in html.unescape(Report(evaluation).html())


@every_release
def test_result_makes_a_report(folder):
    result = json.loads((folder / "result.json").read_text())
    assert "Approved by checks and critic, after 2 drafts." in Report(result).html()


@since_386de1f
def test_result_with_a_slight_doubt_makes_a_report(folder):
    result = json.loads((folder / "result-doubted.json").read_text())
    page = Report(result).html()
    for text in ("Not approved", "slight", SLIGHTLY_DOUBTED, REFUTED, NOT_IN_SOURCES):
        assert text in page
