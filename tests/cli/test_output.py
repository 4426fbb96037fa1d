import shlex
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.stub import Say
from tests.projects import write

SHORT = ["--critic", "none", "--check", "max-words=2"]


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("reply", "flags"),
    [
        ("still too long", SHORT),
        (Say("cut", finish="length"), SHORT),
        ("never judged", ["--kind", "factual"]),
    ],
)
def test_unapproved_draft_is_offered_and_replaces_no_file(shell, stub, folder, reply, flags):
    stub.script(reply)
    write({"a.txt": "mine"})
    done = shell("run", "Write", "-o", "a.txt", *flags)
    assert (done.returncode, files(folder)) == (3, {folder / "a.txt": b"mine"})
    (command,) = [line for line in done.stderr.splitlines() if line.startswith("  cp ")]
    subprocess.run(shlex.split(command), check=True)
    assert Path("a.txt").read_text() == done.stdout


def test_approved_draft_replaces_a_file_and_any_draft_makes_a_new_one(shell, stub):
    write({"a.txt": "mine"})
    stub.script("short", "still too long")
    for name in ("a.txt", "b.txt"):
        shell("run", "Write", "-o", name, *SHORT)
    assert [Path(x).read_text() for x in ("a.txt", "b.txt")] == ["short\n", "still too long\n"]


@pytest.mark.parametrize("output", ["-o", "--report"])
@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("shop.db", ["--check", "sql=shop.db"]),
        ("link", ["--check", "sql=shop.db"]),
        ("in/a.md", ["--draft", "in/a.md"]),
        ("in/a.md", ["--document", "./in/../in/a.md"]),
        ("in/a.md", ["--sources", "in"]),
        ("in/a.md", ["--config", "in/team.toml"]),
        ("in/team.toml", ["--config", "in/team.toml"]),
        ("in/s.json", ["--config", "in/team.toml"]),
        ("test_a.py", ["--check", "pytest=test_a.py::test_a"]),
        ("test_a.py", ["--check", "pytest=."]),
        ("test_a.py", ["--check", "command=python test_a.py {}"]),
        ("m.gguf", ["-m", "local:m.gguf"]),
    ],
)
def test_no_output_replaces_an_input(shell, stub, folder, output, name, flags):
    write(dict.fromkeys(["in/a.md", "in/s.json", "test_a.py", "m.gguf"], "{}"))
    write({"in/team.toml": 'documents = ["a.md"]\nchecks = ["json-schema=s.json"]'})
    with closing(sqlite3.connect("shop.db")) as db:
        db.execute("CREATE TABLE orders (total)")
    Path("link").symlink_to("shop.db")
    before = files(folder)
    done = shell("run", "Write", output, name, *flags)
    assert (done.returncode, stub.requests, files(folder)) == (2, [], before)
    assert f"{output} would replace {name}" in done.stderr


def test_resume_and_eval_replace_no_input(shell, stub):
    write({"a.md": "Tea.", "tasks.jsonl": '{"task": "Write"}'})
    shell("run", "Write", "--document", "a.md", "--thread", "t", "--review")
    assert "would replace" in shell("resume", "t", "--approve", "-o", "a.md").stderr
    assert "would replace" in shell("eval", "tasks.jsonl", "--report", "tasks.jsonl").stderr


def test_thread_that_waits_for_review_is_not_lost_and_can_be_rejected(shell, stub, folder):
    stub.script("first", "second")
    start = ["run", "Write", "--thread", "t", "-o", "a.txt", *SHORT]
    assert shell(*start, "--review").returncode == 3
    refused = shell(*start)
    assert (refused.returncode, len(stub.requests)) == (2, 1) and "--reject" in refused.stderr
    rejected = shell("resume", "t", "--reject")
    assert (rejected.returncode, files(folder)) == (3, {}) and "rejected" in rejected.stderr
    assert (shell(*start).returncode, Path("a.txt").read_text()) == (0, "second\n")


def test_halted_review_writes_nothing_and_resumes_to_the_same_pause(shell, stub, folder):
    stub.script("A note.", "APPROVE")
    halted = shell("run", "Write", "--thread", "t", "--review", "-o", "a.txt", "--max-calls", 1)
    assert halted.returncode == 3 and "max_calls" in halted.stderr
    assert (shell("resume", "t", "--max-calls", 2).returncode, files(folder)) == (3, {})
    assert len(stub.requests) == 2
    assert (shell("resume", "t", "--approve").returncode, Path("a.txt").exists()) == (0, True)


@pytest.mark.parametrize(
    ("option", "offered"),
    [
        (["--draft", "in/a.md"], True),
        (["--document", "in/a.md"], True),
        (["--sources", "in"], False),
        (["--check", "json-schema=in/a.md"], False),
    ],
)
def test_encoding_is_offered_only_where_it_holds(shell, stub, folder, option, offered):
    (folder / "in").mkdir()
    (folder / "in/a.md").write_text('{"title": "Grüße aus Köln"}', encoding="cp1252")
    said = shell("run", "Grüße", "--max-iters", "1", *option).stderr
    assert ("read as Windows-125" in said, "--encoding" in said) == (True, offered)


@pytest.mark.parametrize("option", ["--draft", "--document"])
def test_empty_file_is_named(shell, stub, folder, option):
    (folder / "a.txt").touch()
    assert "a.txt is empty" in shell("run", "Write", option, "a.txt").stderr
