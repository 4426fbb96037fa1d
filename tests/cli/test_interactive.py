"""`fix --interactive`."""

import signal
import subprocess
from pathlib import Path

import pytest

from benchmarks.stub import is_critic
from tests.scripts import verdict

TEXT = "\r\nOne.\r\n\r\nkept.\r\n\r\nTwo.\r\n\r\nThree.\r\n"
FIX = ["fix", "--interactive", "--check", "case=lower"]


def lowered(*words):
    text = TEXT
    for word in words:
        text = text.replace(word, word.lower())
    return text.encode()


@pytest.fixture(autouse=True)
def files(folder):
    for name in ("a.md", "b.md"):
        Path(name).write_bytes(TEXT.encode())


@pytest.mark.parametrize(
    ("answers", "taken", "code"),
    [
        (b"y\ny\ny\n", ["One", "Two", "Three"], 0),
        (b"A\r\n", ["One", "Two", "Three"], 0),
        (b"n\na\n", ["Two", "Three"], 3),
        (b"y\nd\ny\n", ["One"], 3),
        (b"?\n\n\xff\nn\nyes\nq\ny\n", ["Two"], 3),
        (b"y", ["One"], 3),
        (b"", [], 3),
    ],
)
def test_file_gets_exactly_the_changes_that_are_taken(shell, answers, taken, code):
    done = shell(*FIX, "a.md", "--report", "r.html", stdin=answers)
    assert (done.returncode, Path("a.md").read_bytes()) == (code, lowered(*taken))
    assert "a.md:2:\n-One.\n+one.\n \n kept.\n \n(1/3) " in done.stderr
    assert [word for word in ("One", "Two", "Three") if f"-{word}" in done.stdout] == taken


def test_q_leaves_the_later_files_and_d_does_not(shell):
    done = shell(*FIX, ".", stdin=b"y\nq\na\n")
    assert (done.returncode, Path("b.md").read_bytes()) == (3, lowered())
    assert "1 partly fixed, 1 not reached" in done.stderr
    shell(*FIX, ".", stdin=b"d\na\n")
    assert Path("b.md").read_bytes() == lowered("One", "Two", "Three")


@pytest.mark.parametrize(("last_word", "code"), [("APPROVE", 0), (verdict("critical"), 3)])
def test_part_of_a_draft_is_judged_again(shell, stub, last_word, code):
    revision = "One. Tea.\n\nkept.\n\nTwo.\n\nThree. Cake."
    verdicts = ["APPROVE", last_word]
    stub.script(lambda body: verdicts.pop(0) if is_critic(body) else revision)
    options = ["--task", "Offer food", "--revise", "--check", "max-words=9", "--interactive"]
    done = shell("fix", "a.md", *options, stdin=b"y\nn\n")
    assert (done.returncode, verdicts) == (code, [])
    assert Path("a.md").read_bytes() == TEXT.replace("One.", "One. Tea.").encode()


@pytest.mark.parametrize("other", ["--diff", "--json"])
def test_it_excludes_diff_and_json(shell, other):
    done = shell(*FIX, "a.md", other)
    assert (done.returncode, "excludes" in done.stderr) == (2, True)


def test_ctrl_c_at_a_question_writes_nothing(spawn):
    process = spawn(*FIX, "a.md", stdin=subprocess.PIPE)
    process.stdin.write("y\n")
    process.stdin.flush()
    asked = ""
    while not asked.endswith("(2/3)"):
        character = process.stderr.read(1)
        assert character, asked
        asked += character
    process.send_signal(signal.SIGINT)
    assert (process.wait(60), Path("a.md").read_bytes()) == (130, lowered())
    assert "Traceback" not in process.stderr.read()
