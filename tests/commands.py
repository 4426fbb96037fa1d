"""Two ways to run the `reflection-graph` command to its end, which give the same result."""

import gc
import logging
import signal
import subprocess
import sys
import threading
import warnings
from contextlib import chdir, contextmanager
from pathlib import Path
from unittest.mock import patch

import pytest
from click.testing import CliRunner

from reflection_graph.cli import main

COMMAND = [sys.executable, "-m", "reflection_graph"]
TIMEOUT_SECONDS = 240
WARNINGS_HIDDEN_BY_DEFAULT = (
    DeprecationWarning,
    PendingDeprecationWarning,
    ImportWarning,
    ResourceWarning,
)


def run_in_new_process(*args, stdin=b""):
    done = subprocess.run(
        [*COMMAND, *map(str, args)], input=stdin, capture_output=True, timeout=TIMEOUT_SECONDS
    )
    return _make_result(args, done.returncode, done.stdout, done.stderr)


def run_in_this_process(*args, stdin=b""):
    """Run the command as if its process were new. An uncaught exception reaches the test."""
    with (
        chdir(Path.cwd()),
        restore_logger(),
        _restore_signal_handlers(),
        _empty_caches(),
        _keep_earlier_garbage(),
        _report_to_stderr(),
        _limit_time(),
    ):
        done = CliRunner().invoke(
            main, list(map(str, args)), stdin, catch_exceptions=False, prog_name="reflection-graph"
        )
    # The runner's own `stdout` would turn each CRLF into LF.
    return _make_result(args, done.exit_code, done.stdout_bytes, done.stderr_bytes)


def _make_result(args, returncode, stdout, stderr):
    result = subprocess.CompletedProcess(args, returncode, stdout.decode(), stderr.decode())
    assert "Traceback" not in result.stderr, result.stderr
    return result


@contextmanager
def restore_logger():
    """Undo a command's takeover of the package's logger, which other tests listen to."""
    logger = logging.getLogger("reflection_graph")
    level = logger.level
    try:
        with patch.multiple(logger, handlers=list(logger.handlers), propagate=logger.propagate):
            yield
    finally:
        logger.setLevel(level)


@contextmanager
def _restore_signal_handlers():
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGALRM)
    handlers = {number: signal.getsignal(number) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


@contextmanager
def _empty_caches():
    """Let the command neither read what an earlier test cached nor leave anything to a later one."""
    _clear_caches()
    try:
        yield
    finally:
        _clear_caches()


def _clear_caches():
    for name, module in list(sys.modules.items()):
        # `concurrency` caches running event loops, which hold no results and would leak.
        if not name.startswith("reflection_graph.") or name == "reflection_graph.concurrency":
            continue
        for value in list(vars(module).values()):
            if hasattr(type(value), "cache_clear"):
                value.cache_clear()


@contextmanager
def _keep_earlier_garbage():
    """Put off the finalisers of earlier tests, whose complaints would reach the command's stderr."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


@contextmanager
def _report_to_stderr():
    """Show what a user would see but pytest collects: warnings, logs and the errors of threads."""
    with (
        warnings.catch_warnings(action="default"),
        patch.object(warnings, "showwarning", _print_warning),
        patch.object(logging.getLogger(), "handlers", []),
        patch.object(threading, "excepthook", threading.__excepthook__),
        patch.object(sys, "unraisablehook", sys.__unraisablehook__),
    ):
        for category in WARNINGS_HIDDEN_BY_DEFAULT:
            warnings.simplefilter("ignore", category)
        yield


def _print_warning(message, category, filename, lineno, file=None, line=None):
    sys.stderr.write(warnings.formatwarning(message, category, filename, lineno, line))


@contextmanager
def _limit_time():
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail("The command did not end in time."))
    signal.alarm(TIMEOUT_SECONDS)
    try:
        yield
    finally:
        signal.alarm(0)
