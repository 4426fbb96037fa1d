"""The embedded server's process: when it starts, and how it ends."""

import multiprocessing
import signal
import sys
from contextlib import suppress

import psutil
import pytest

from benchmarks.stub import Stub
from reflection_graph import ModelError, SetupError, build_graph
from reflection_graph.models.local import server
from tests.engine import Engine
from tests.scripts import TASK, wait_until

CHECKS_ALONE = {"critic": False, "checks": ["include=tea"]}


@pytest.fixture(autouse=True)
def no_server_is_kept(monkeypatch):
    monkeypatch.setattr(server, "_processes", {})


@pytest.fixture
def serving(folder, monkeypatch):
    """An engine whose model always says "tea"."""
    with Stub("tea") as stub:
        yield Engine(folder, monkeypatch, f"self.listening_address = {stub.host!r}")


def has_ended(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def test_a_model_that_was_started_early_is_loaded_once(serving):
    server.start_early(serving.spec)
    wait_until(lambda: serving.starts)
    for _ in range(2):
        assert build_graph(model=serving.spec, **CHECKS_ALONE).invoke(TASK)["approved"]
    assert len(serving.starts) == 1


@pytest.mark.parametrize("spec", [None, "local", "local:missing.gguf", "gpt-5.4-mini"])
def test_only_a_model_on_disk_is_started_early(folder, spec):
    server.start_early(spec)
    assert server._processes == {}


@pytest.mark.parametrize("command", ["check", "fix"])
def test_a_command_that_needs_no_model_starts_none(shell, folder, serving, command):
    (folder / "a.txt").write_text("Drink tea.")
    assert shell(command, "a.txt", "--check", "include=tea", "-m", serving.spec).returncode == 0
    assert server._processes == {}


def test_a_crash_while_loading_is_an_error_with_a_fix(folder, monkeypatch):
    engine = Engine(folder, monkeypatch, "os.kill(os.getpid(), 9)")
    with pytest.raises(SetupError, match=r"code -9\. If memory ran out"):
        build_graph(model=engine.spec).invoke(TASK)


def test_a_crash_in_a_request_is_named_and_the_next_run_starts_again(folder, monkeypatch):
    loading = """
if (folder / "crashed").exists():
    self.listening_address = HOST
    return
import socket, threading
listener = socket.create_server(("127.0.0.1", 0))
self.listening_address = f"http://127.0.0.1:{listener.getsockname()[1]}"
(folder / "crashed").touch()
threading.Thread(target=lambda: (listener.accept(), os._exit(7))).start()
"""
    with Stub("tea") as stub:
        engine = Engine(folder, monkeypatch, loading.replace("HOST", repr(stub.host)))
        graph = build_graph(model=engine.spec, **CHECKS_ALONE)
        with pytest.raises(ModelError, match="process ended with code 7"):
            graph.invoke(TASK)
        assert graph.invoke(TASK)["approved"]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_worker_shares_its_parents_server(serving):
    process = server.get_or_start_process(serving.folder / "model.gguf")
    process.wait()
    fork = multiprocessing.get_context("fork")
    worker = fork.Process(target=lambda: sys.exit(process.has_ended()))
    worker.start()
    worker.join()
    assert (worker.exitcode, process.has_ended()) == (0, False)


def test_the_server_ends_with_its_command(shell_process, serving):
    done = shell_process(
        "run", "Name a drink", "-m", serving.spec, "--critic", "none", "--check", "include=tea"
    )
    assert (done.returncode, done.stderr) == (0, "")
    (start,) = serving.starts
    assert not psutil.pid_exists(start["pid"])


def test_the_server_does_not_outlive_a_killed_command(spawn, folder, monkeypatch):
    loading = "self.listening_address = 'never asked'\nos.kill(os.getppid(), 9)"
    engine = Engine(folder, monkeypatch, loading)
    command = spawn("run", "Name a drink", "-m", engine.spec)
    assert command.wait(60) == -signal.SIGKILL
    wait_until(lambda: has_ended(engine.starts[0]["pid"]))
