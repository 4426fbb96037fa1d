import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pexpect
import pytest

from benchmarks.stub import Fail, Stall, prompt_of
from reflection_graph.cli.threads import thread_file
from tests.scripts import wait_until

CHECKED = ["--critic", "none", "--check", "max-words=2"]


def terminal(*args):
    return pexpect.spawn(
        sys.executable,
        ["-m", "reflection_graph", *args],
        encoding="utf-8",
        timeout=90,
        dimensions=(40, 200),
    )


@pytest.mark.parametrize("args", [["--help"], ["run", "--help"], ["check", "-", "--check", "json"]])
def test_help_and_check_do_not_import_langgraph(args):
    command = [sys.executable, "-X", "importtime", "-m", "reflection_graph", *args]
    done = subprocess.run(command, input="1", capture_output=True, text=True, check=True)
    assert "click" in done.stderr
    assert "langgraph" not in done.stderr
    assert "langchain" not in done.stderr


def test_check_reports_and_exits(shell):
    done = shell(
        "check",
        "-",
        "--check",
        "max-words=1",
        "--check",
        "include=café",
        "--json",
        stdin="un café".encode("utf-16"),
    )
    assert (done.returncode, [c["passed"] for c in json.loads(done.stdout)["checks"]]) == (
        3,
        [False, True],
    )
    assert shell("check", "missing.txt", "--check", "json").returncode == 2
    assert "limit" in shell("check", "-", "--check", "json", stdin=b"x" * 9_000_000).stderr


def test_in_a_pipe_stdout_is_the_answer_alone(shell_process, stub):
    stub.script("much too long", "just right")
    done = shell_process("run", "-", *CHECKED, stdin=b"Write")
    assert (done.returncode, done.stdout, done.stderr) == (0, "just right\n", "")


def test_exit_codes_files_and_log(shell, stub, folder):
    (folder / "old.txt").write_bytes("Grüße aus Köln\r\n".encode("cp1252"))
    (folder / "style.html").write_text("<p>House style</p>")
    stub.script("still too long")
    done = shell(
        "run",
        "Shorten",
        "--draft",
        "old.txt",
        "--document",
        "style.html",
        *CHECKED,
        "--log",
        "--json",
        "-o",
        "new.txt",
    )
    assert (done.returncode, json.loads(done.stdout)["rounds"][0]["draft"]) == (3, "Grüße aus Köln")
    assert json.loads(done.stderr.splitlines()[1])["event"] == "reflection_round"
    assert (folder / "new.txt").read_text() == "still too long\n"
    assert "House style" in prompt_of(stub.requests[0])
    stub.script(Fail(401))
    assert (
        shell("run", "x", "-o", "no/such/folder").returncode
        == shell("run", "x", "--check", "what").returncode
        == 2
    )
    assert (shell("run", "x").returncode, len(stub.requests)) == (1, 1)


def test_terminal_shows_the_rounds_and_no_escape_code_of_the_model(stub, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    stub.script("much too long", "much \x1b]0;x\x07")
    shown = terminal("run", "Write", "--critic", "none", "--check", "exclude=long").read()
    for part in (
        "Round 2",
        "[-too long-]",
        "Remove every one",
        "Approved by checks",
        "2 calls",
        "\\x1b]0;x",
    ):
        assert part in shown
    assert "\x1b]" not in shown


def test_review_at_a_terminal(stub, monkeypatch):
    monkeypatch.setenv("VISUAL", "sed -i s/warm/edited/")
    stub.script("cold", "warm")
    session = terminal("run", "Write", *CHECKED, "--review")
    for prompt, answer in (("ater: ", "f"), ("change: ", "Warmer"), ("ater: ", "e")):
        session.expect_exact(prompt)
        session.sendline(answer)
    shown = session.read()
    assert "Approved by checks and human" in shown
    assert shown.strip().endswith("edited")


def test_review_later_through_resume(shell, shell_process, stub, folder):
    stub.script("fine")
    assert shell("run", "Write", *CHECKED, "--review", "--thread", "a/b").returncode == 3
    (folder / "edit.txt").write_text("a long edit")
    done = shell_process("resume", "a/b", "--draft", "edit.txt", "--approve", "--json")
    assert (done.returncode, json.loads(done.stdout)["stop_reason"]) == (0, "overridden")
    assert (
        shell("resume", "a/b", "--approve").returncode == shell("resume", "other").returncode == 2
    )


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_killed_run_resumes_and_repeats_only_the_call_in_flight(shell, spawn, stub, how):
    stub.script("much too long", Stall("hang"), "just right")
    process = spawn("run", "Write", *CHECKED, "--thread", "t")
    wait_until(lambda: len(stub.requests) == 2)
    assert "Another process" in shell("resume", "t").stderr
    process.send_signal(how)
    process.wait()
    assert (shell("resume", "t").stdout, len(stub.requests)) == ("just right\n", 3)
    stored = Path(os.environ["REFLECTION_GRAPH_HOME"]).rglob("*.sqlite*")
    assert all(b"secret-key" not in file.read_bytes() for file in stored)


def test_ctrl_c_without_a_thread_prints_the_best_draft(spawn, stub):
    stub.script("much too long", "very much too long", Stall("hang"))
    process = spawn("run", "Write", *CHECKED)
    wait_until(lambda: len(stub.requests) == 3)
    process.send_signal(signal.SIGINT)
    assert (process.communicate()[0], process.returncode) == ("much too long\n", 130)


def test_budget_stop_resumes_with_a_larger_one_into_the_same_file(shell, stub, folder):
    stub.script("much too long", "just right")
    assert (
        shell(
            "run", "Write", *CHECKED, "--thread", "t", "--max-calls", 1, "-o", "out.txt"
        ).returncode
        == 3
    )
    assert shell("resume", "t", "--max-calls", 2).returncode == 0
    assert (folder / "out.txt").read_text() == "just right\n"


@pytest.mark.parametrize("fault", ["damaged", "upgrade"])
def test_damaged_or_newer_store_is_left_untouched(shell, stub, fault):
    file = thread_file("t")
    file.parent.mkdir(parents=True)
    if fault == "damaged":
        file.write_bytes(b"nonsense" * 999)
    else:
        with closing(sqlite3.connect(file)) as db:
            db.execute("PRAGMA user_version = 2")
    before, done = file.read_bytes(), shell("resume", "t")
    assert (done.returncode, fault in done.stderr, file.read_bytes()) == (2, True, before)
