import signal

import pytest

from benchmarks.stub import Stall
from tests.scripts import wait_until

CHECKED = ["--critic", "none", "--check", "max-words=2"]


@pytest.fixture
def terminated(spawn, stub):
    """Runs a command as a background job, which ignores SIGINT, until a call hangs."""

    def run(*args, calls):
        process = spawn(*args, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN))
        wait_until(lambda: len(stub.requests) == calls)
        process.terminate()
        out, said = process.communicate(timeout=60)
        assert (process.returncode, "Traceback" in said) == (130, False)
        return out, said

    return run


def test_run_and_resume_give_the_best_draft(terminated, stub):
    stub.script("much too long", Stall("hang"))
    for calls, args in enumerate((["run", "Write", *CHECKED, "--thread", "t"], ["resume", "t"]), 2):
        out, said = terminated(*args, calls=calls)
        assert (out, "resume t" in said) == ("much too long\n", True)


def test_batch_writes_its_finished_rows(terminated, stub, folder):
    (folder / "in.csv").write_text("task\none\ntwo")
    stub.script("just right", Stall("hang"))
    terminated("batch", "in.csv", "-o", "out.csv", "--concurrency", 1, *CHECKED, calls=2)
    assert "one,just right" in (folder / "out.csv").read_text()


def test_eval_is_interrupted(terminated, stub, folder):
    (folder / "in.csv").write_text("task\none")
    stub.script(Stall("hang"))
    assert "Interrupted." in terminated("eval", "in.csv", "--arms", "single", *CHECKED, calls=1)[1]
