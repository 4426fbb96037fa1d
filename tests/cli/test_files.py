"""What the commands tell their checks about a file, and what they refuse to do with one."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

from reflection_graph import checks
from reflection_graph.apps.fixing.preparing import kind_of
from reflection_graph.checks.base import Check, CheckResult
from reflection_graph.documents import markup
from reflection_graph.documents.markup import markdown
from reflection_graph.documents.markup.blocks import Unreadable
from tests.projects import write

JARGON = ["--check", "exclude=leverage"]
NO_CRITIC = ["--critic", "none"]


@pytest.fixture
def seen(monkeypatch):
    """The inputs of the check `spy`, which passes anything."""
    inputs = []

    def build(spec, value):
        return Check(spec, lambda subject: inputs.append(subject) or CheckResult(True))

    monkeypatch.setitem(checks.TEXT_CHECKS, "spy", checks.TextEntry("", build))
    return inputs


@pytest.mark.parametrize("command", [["check"], ["check", "--task", "Greet"], ["fix"]])
def test_checks_get_the_same_draft_and_the_real_bytes(shell, stub, seen, command):
    content = "\ufeff\r\n\r\nHello.\r\nBye.  ".encode()
    Path("a.md").write_bytes(content)
    assert shell(*command, "a.md", "--check", "spy").returncode == 0
    (subject,) = seen
    file = subject.file
    assert (subject.draft, file.path, file.leading_lines) == ("Hello.\nBye.", Path("a.md"), 2)
    assert file.to_bytes(subject.draft) == content


@pytest.mark.parametrize(
    ("options", "name"),
    [
        (["-o", "b.html", "--draft", "a.md"], "b.html"),
        (["-o", "b", "--draft", "a.md"], "a.md"),
        (["-o", "b.py"], None),
    ],
)
def test_run_and_its_resumed_thread_know_the_document(shell, stub, seen, folder, options, name):
    write({"a.md": "Hello."})
    stub.script("Hello there.")
    shell("run", "Greet", "--check", "spy", *NO_CRITIC, *options, "--thread", "t", "--review")
    shell("resume", "t", "--feedback", "Again")
    write({"edit.txt": "Hi."})
    shell("resume", "t", "--draft", "edit.txt")
    assert seen[-1].draft == "Hi."
    assert {x.file and x.file.path for x in seen} == {name and folder / name}


@pytest.mark.parametrize("command", ["check", "fix"])
def test_file_that_cannot_be_parsed_gets_one_warning(shell, monkeypatch, command):
    def refuse(source):
        raise Unreadable("line 3 is odd")

    monkeypatch.setattr(markdown, "FORMAT", markdown.FORMAT._replace(read=refuse))
    write({"a.md": "Fine."})
    done = shell(command, "a.md", *JARGON, "--check", "max-words=3")
    warning = "a.md could not be parsed (line 3 is odd), so it is read as plain text."
    assert (done.returncode, done.stderr.count(warning)) == (0, 1)


def test_every_document_is_text():
    for suffix in [*markup.DOCUMENT_SUFFIXES, ".Rmd", ".adoc", ""]:
        assert kind_of(Path(f"a{suffix}"), "Hi.") == "text"
    assert kind_of(Path("a"), "#!/bin/sh") == "code"


def test_protected_place_is_named_by_its_line_with_no_model(shell):
    write({"a.md": "\nCall it in order\nto see:\n\n    leverage()\n"})
    done = shell("fix", "a.md", *JARGON, "--check", "avoid=in order to->to", "-m", "needs-a-key")
    assert Path("a.md").read_text() == "\nCall it to see:\n\n    leverage()\n"
    (line,) = (line for line in done.stderr.splitlines() if line.startswith("a.md:4: "))
    assert line.endswith("Code and link targets must stay as they are.")
    assert done.returncode == 3


@pytest.mark.parametrize(
    "command",
    [
        ["fix", "a.md", "--report", "./a.md"],
        ["fix", "a.md", "--report", "link.html"],
        ["fix", "a.md", "--report", "hard.html"],
        ["fix", "b.md", "--document", "a.md", "--report", "a.md"],
        ["run", "Go", "--draft", "a.md", "--report", "a.md"],
        ["run", "Go", "--document", "a.md", "--report", "link.html"],
        ["run", "Go", "-o", "new.html", "--report", "./new.html"],
    ],
)
def test_report_never_replaces_a_file_of_the_run(shell, stub, command):
    write({"a.md": "We leverage it.", "b.md": "Fine."})
    Path("link.html").symlink_to("a.md")
    os.link("a.md", "hard.html")
    done = shell(*command, *JARGON)
    assert (done.returncode, "--report would replace" in done.stderr) == (2, True)
    assert (Path("a.md").read_text(), stub.requests) == ("We leverage it.", [])


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32"])
@pytest.mark.parametrize(
    "why", [["--diff"], ["--check", "include=tea", "--max-iters", 1, "--task", "Plainly"]]
)
def test_copy_is_offered_where_no_patch_applies(shell, stub, encoding, why):
    Path("a b.md").write_bytes("We leverage it.\r\n".encode(encoding))
    stub.script("We use it.")
    done = shell("fix", "a b.md", *JARGON, *NO_CRITIC, *why)
    assert "We use it." in done.stdout
    subprocess.run(shlex.split(done.stderr.splitlines()[-1]), check=True)
    assert Path("a b.md").read_bytes() == "We use it.\r\n".encode(encoding)


@pytest.mark.parametrize(
    "command",
    [
        ["check", *JARGON, *NO_CRITIC, "--document", "a.md"],
        ["check", *JARGON, *NO_CRITIC, "--task", "Greet"],
        ["check", *JARGON, *NO_CRITIC, "--criterion", "Is kind"],
        ["check", "--check", "grounded", *NO_CRITIC, "--task", "Hi", "--criterion", "Is kind"],
        ["fix", "--check", "grounded"],
        ["fix", "--check", " grounded", "--criterion", "Is kind"],
    ],
)
def test_demand_that_nothing_would_judge_is_refused(shell, stub, command):
    write({"a.md": "Hello."})
    assert (shell(*command, "a.md").returncode, stub.requests) == (2, [])


def test_diff_says_where_it_applies_if_not_here(shell, folder, monkeypatch):
    write({"docs/a.md": "Hi.\n", "src/b.md": ""})
    monkeypatch.chdir("src")
    done = shell("fix", "../docs/a.md", "--check", "case=lower", "--diff")
    assert done.stderr.endswith(f"Its diff applies in {folder}.\n")


def test_attempt_that_does_no_better_is_not_offered(shell, stub):
    write({"a.md": "We leverage the oven.\n"})
    stub.script("We leverage the big oven.")
    options = ["--task", "Tidy", *NO_CRITIC, "--check", "include=tea", "--max-iters", 1]
    done = shell("fix", "a.md", *options, "--json")
    (result,) = json.loads(done.stdout)["files"]
    first, attempt = result["rounds"]
    assert (attempt["draft"], attempt["rejected"]) == ("We leverage the big oven.", None)
    assert (result["draft"], result["critique"]) == (first["draft"], first["critique"])
    assert (done.returncode, result["patch"], "a.md: not fixed." in done.stderr) == (3, "", True)
