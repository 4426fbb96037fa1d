"""The live line on a terminal."""

import asyncio
import os
import pty
import re
import signal
import subprocess
import threading
from contextlib import suppress

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from reflection_graph import build_graph
from reflection_graph.cli.status import StatusLine, describe
from reflection_graph.documents.io.activity import Activity, doing, tracking
from tests.commands import COMMAND
from tests.engine import Engine
from tests.scripts import small_judge

ERASE = "\r\x1b[K"


def labels(command):
    return [step.label for step in command.oldest_branch()]


def test_line_has_each_step_with_the_time_of_the_last_and_of_all():
    command = Activity("", 0, [Activity("draft 2", 50, [Activity("claim 3 of 9", 71)])])
    assert describe(command, 75, 80) == "draft 2: claim 3 of 9 (4 s, 1 min 15 s in all)"
    assert describe(Activity(""), 75, 80) == ""


@given(st.text(), st.integers(2, 120))
def test_line_is_one_row_of_text_whatever_a_check_is_called(label, columns):
    line = describe(Activity("", 0, [Activity(f"{label}\x1b[2J\n漢", 0)]), 1, columns)
    assert cell_len(line) < columns and not {"\n", "\r", "\t", "\x1b"} & set(line)


def test_of_work_side_by_side_the_oldest_is_shown_and_an_error_ends_its_own():
    async def work(label, event):
        with doing(label), doing("waiting"):
            await event.wait()
            raise ValueError

    async def main(command):
        first, second = asyncio.Event(), asyncio.Event()
        tasks = [asyncio.create_task(work(*job)) for job in (("a", first), ("b", second))]
        await asyncio.sleep(0)
        assert labels(command) == ["a", "waiting"]
        first.set()
        await asyncio.gather(tasks[0], return_exceptions=True)
        assert labels(command) == ["b", "waiting"]
        tasks[1].cancel()

    with tracking(Activity("")) as command:
        asyncio.run(main(command))
    assert labels(command) == []


def test_small_judge_says_which_claim_it_is_at(stub):
    seen = []
    judge = small_judge("Tea is hot. Ice is cold.")

    def reply(body):
        seen.append(labels(command)[:-1])
        return judge(body)

    stub.script(reply)
    graph = build_graph(checks=["grounded"], critic=False, small_model=True)
    with tracking(Activity("")) as command:
        graph.invoke({"task": "Describe them", "documents": ["Tea is hot. Ice is cold."]})
    assert [steps[0] for steps in seen] == ["draft 1", "judging draft 1", "judging draft 1"]
    assert [steps[-1] for steps in seen[1:]] == ["claim 1 of 2", "claim 2 of 2"]


def test_line_gives_way_to_output_and_stays_off_an_open_question():
    screen, device = pty.openpty()
    with os.fdopen(device, "w") as terminal:
        status = StatusLine(terminal)
        with tracking(status.command), doing("working"):
            status.draw()
            status.write_instead("Apply? ", terminal)
            status.draw()
    shown = read_all(screen)
    assert (shown.count("working"), shown.rpartition(ERASE)[2]) == (1, "Apply? ")


def read_all(screen, watch=lambda shown: None):
    shown = b""
    with suppress(OSError):  # Linux ends a terminal with an error
        while chunk := os.read(screen, 4096):
            shown += chunk
            watch(shown)
    os.close(screen)
    return shown.decode()


@pytest.mark.external
@pytest.mark.parametrize("command", [["run", "Hi"], ["check", "a.txt", "--task", "Hi"]])
def test_terminal_shows_the_wait_and_keeps_none_of_it(stub, folder, monkeypatch, command):
    monkeypatch.setenv("TERM", "xterm")
    (folder / "a.txt").write_text("Hello.")
    was_shown = threading.Event()
    stub.script(lambda body: was_shown.wait(60) and "APPROVE")
    screen, device = pty.openpty()
    with subprocess.Popen([*COMMAND, *command], stdout=device, stderr=device) as process:
        os.close(device)
        shown = read_all(screen, lambda shown: b"waiting for" in shown and was_shown.set())
    assert (was_shown.is_set(), process.returncode) == (True, 0)
    left_on_screen = [line.rpartition(ERASE)[2] for line in shown.split("\r\n")]
    assert "in all" not in repr(left_on_screen)


def test_the_line_counts_while_the_model_loads_and_ctrl_c_ends_the_load(spawn, folder, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    engine = Engine(folder, monkeypatch, "time.sleep(90)")
    screen, device = pty.openpty()
    command = spawn("run", "Hi", "-m", engine.spec, stderr=device)
    os.close(device)
    shown = b""
    while not (engine.starts and re.search(rb"loading the model \([1-9]", shown)):
        shown += os.read(screen, 4096)
    command.send_signal(signal.SIGINT)
    read_all(screen)
    assert command.wait() == 130
    assert not psutil.pid_exists(engine.starts[0]["pid"])


def test_without_a_terminal_there_is_no_line(stub, shell):
    stub.script(lambda body: threading.Event().wait(0.4) or "Hello.")
    done = shell("run", "Hi", "-v", "--critic", "none", "--check", "max-words=3")
    assert (done.returncode, "waiting" in done.stderr) == (0, False)
