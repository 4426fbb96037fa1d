import asyncio
import gc
import os
import signal
import subprocess

import pytest
from hypothesis import settings

from benchmarks.stub import Stub
from tests.commands import COMMAND, restore_logger, run_in_new_process, run_in_this_process

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# At the default of 700, the collector spends many seconds scanning the imported libraries.
gc.set_threshold(50_000)

# The files in tests/release pin a release, so their cases that need the sandbox are marked here.
EXTERNAL_RELEASE_TESTS = {
    "test_requests_are_as_recorded[code]",
    "test_requests_are_as_recorded[small model, code]",
}


def pytest_itemcollected(item):
    # A test that spawns the command, to signal or kill it, takes seconds.
    if item.name in EXTERNAL_RELEASE_TESTS or "spawn" in item.fixturenames:
        item.add_marker(pytest.mark.external)


def pytest_sessionfinish():
    # On a busy machine the last collections take so long that xdist interrupts its workers.
    gc.freeze()


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path_factory):
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "REFLECTION_GRAPH_", "LANGSMITH_", "TEMPORAL_")):
            monkeypatch.delenv(name)
    # An active conda environment would be taken for that of the tests' small projects.
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    monkeypatch.setenv("REFLECTION_GRAPH_HOME", str(tmp_path_factory.mktemp("home")))


@pytest.fixture(autouse=True)
def clean_logger():
    """Covers the tests that call the command without `shell`."""
    with restore_logger():
        yield


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def stub(monkeypatch):
    """A server that the default model talks to."""
    with Stub("APPROVE") as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "secret-key-12345")
        yield server


@pytest.fixture(params=["invoke", "ainvoke", "stream"])
def call(request):
    """Each way of running a graph."""

    def run(graph, given):
        if request.param == "invoke":
            return graph.invoke(given)
        if request.param == "ainvoke":
            return asyncio.run(graph.ainvoke(given))
        events = graph.stream(given, stream_mode=["values", "messages"])
        return [event for mode, event in events if mode == "values"][-1]

    return run


@pytest.fixture
def shell(folder):
    """Runs the command in this process, and gives its `returncode`, `stdout` and `stderr`."""
    return run_in_this_process


@pytest.fixture
def shell_process(folder):
    """Like `shell`, but in a new process. It costs seconds, so use it only to test the process."""
    return run_in_new_process


@pytest.fixture
def spawn(folder):
    """Starts the command in a new process without waiting, and kills it after the test."""
    started = []
    # A shell's background job ignores SIGINT, and would pass that on to the command.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def start(*args, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
        started.append(subprocess.Popen([*COMMAND, *map(str, args)], text=True, **pipes | options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
