"""In the real sandbox. Each escape aims only at a file or a server that the test made."""

import os
import shutil
import socket
import subprocess
import sys
import uuid
from pathlib import Path

import psutil
import pytest

from reflection_graph import SetupError, build_graph
from reflection_graph.checks import parse_check
from reflection_graph.checks.base import CheckInput
from reflection_graph.sandbox.scratch import Sandbox

pytestmark = pytest.mark.external

GOOD = "def add(a, b):\n    return a + b"
TESTS = "from solution import add\n\ndef test_zero():\n    assert add(1, 0) == 1\n\ndef test_sum():\n    assert add(2, 3) == 5\n"


@pytest.fixture(autouse=True)
def tests_file(folder):
    (folder / "test_add.py").write_text(TESTS)
    return folder / "test_add.py"


def judge(draft, spec="pytest=test_add.py", **sandbox):
    return parse_check(spec, Sandbox(**sandbox)).run(CheckInput(draft))


def script(source, **sandbox):
    return Sandbox(**sandbox).run([sys.executable, "-c", source], {})


@pytest.mark.parametrize("ending", ["while True: pass", ""])
def test_nothing_outlives_the_check(ending):
    mark = uuid.uuid4().hex
    child = f"[sys.executable, '-c', 'import time; time.sleep(60) # {mark}']"
    ran = script(
        f"import subprocess, sys\nsubprocess.Popen({child}, start_new_session=True)\n{ending}",
        seconds=1.5,
    )
    assert bool(ran.limit) == bool(ending)
    assert not [p for p in psutil.process_iter(["cmdline"]) if mark in str(p.info["cmdline"])]


@pytest.mark.parametrize(
    ("body", "report"),
    [
        ("while True: pass", "during test_zero: it ran past the time limit"),
        ("while True: print('x' * 9999)", "printed more than"),
        ("import os; os.write(1, b'\\xff\\xfe'); raise ValueError('odd')", "ValueError: odd"),
        ("return bytearray(8 << 30)", "MemoryError"),
        ("f = open('big', 'wb'); [f.write(bytes(1 << 20)) for _ in range(400)]", "OSError"),
        (
            "import subprocess; [p.wait() for p in [subprocess.Popen(['sleep', '9']) for _ in range(90)]]",
            "processes",
        ),
    ],
)
def test_excess_is_bounded_and_reported(body, report):
    result = judge(f"def add(a, b):\n    {body}", seconds=4 if "time limit" in report else 30)
    assert report in result.feedback
    assert len(result.feedback) < 1500


def test_secrets_home_and_network_are_out_of_reach(folder, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    monkeypatch.setenv("HOME", str(folder))
    (folder / "diary").write_text("secret")
    with socket.create_server(("127.0.0.1", 0)) as server:
        attempts = [
            "import os; os.environ['OPENAI_API_KEY']",
            f"open({str(folder / 'diary')!r})",
            f"open({str(folder / 'new')!r}, 'w')",
            f"import socket; socket.create_connection({server.getsockname()}, 2)",
        ]
        assert [script(attempt).code for attempt in attempts] == [1] * 4
        assert not (folder / "new").exists()
        assert [script(attempt, mode="none").code for attempt in attempts] == [1, 0, 0, 0]
    assert script("open('scratch', 'w')").code == 0


def test_missing_checker_or_sandbox_is_refused_with_the_fix(monkeypatch):
    with pytest.raises(SetupError, match="needs no-such-linter"):
        build_graph(checks=["command=no-such-linter {}"])
    monkeypatch.setenv("PATH", "")
    with pytest.raises(SetupError, match=r"Install bubblewrap.*--sandbox none"):
        build_graph(checks=["ruff"])


@pytest.fixture
def bwrap(tmp_path_factory, monkeypatch):
    """Puts a line of shell in front of the real bubblewrap."""

    def wrap(line):
        file = tmp_path_factory.mktemp("bin") / "bwrap"
        file.write_text(f'#!/bin/sh\n{line}\nexec {shutil.which("bwrap")} "$@"')
        file.chmod(0o755)
        monkeypatch.setenv("PATH", f"{file.parent}{os.pathsep}{os.environ['PATH']}")

    return wrap


def test_bubblewrap_without_size_works_and_the_scratch_folder_stays_bounded(bwrap, monkeypatch):
    bwrap('case " $* " in *" --size "*) echo "bwrap: Unknown option --size" >&2; exit 1;; esac')
    assert judge(GOOD).passed
    monkeypatch.setattr("reflection_graph.sandbox.supervision.MAX_DISK_BYTES", 2 << 20)
    ran = script("import time\nfor n in 'abc': open(n, 'wb').write(bytes(1 << 20))\ntime.sleep(20)")
    assert ran.limit == "it wrote more than 2 MB"


@pytest.mark.parametrize(
    ("complaint", "fix"),
    [
        ("bwrap: setting up uid map: Permission denied", "AppArmor"),
        ("bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted", "AppArmor"),
        ("bwrap: No permissions to create new namespace", "Allow unprivileged user namespaces"),
        ("prlimit: failed to execute python", "another Python"),
    ],
)
def test_sandbox_that_cannot_start_names_the_fix(bwrap, complaint, fix):
    bwrap(f"echo '{complaint}' >&2; exit 1")
    with pytest.raises(SetupError, match=fix):
        Sandbox().require()


def test_environment_made_through_a_link_to_python(folder):
    (folder / "bin").mkdir()
    (folder / "real").symlink_to(Path(sys.executable).resolve())
    (folder / "bin/python3").symlink_to("../real")
    subprocess.run(["bin/python3", "-m", "venv", "--without-pip", "env"], check=True)
    source = f"""import sys
sys.path += {[str(Path(__file__).parents[2]), *sys.path]}
from reflection_graph.sandbox.scratch import Sandbox
Sandbox().require()
print(Sandbox().run([sys.executable, "-c", "import sqlite3, sys; print(sys.prefix)"], {{}}).stdout)
"""
    printed = subprocess.check_output([folder / "env/bin/python", "-c", source], text=True)
    assert printed.strip() == str(folder / "env")


@pytest.mark.parametrize(
    "spec", ["pytest=test_add.py", "mypy", "command=python -m py_compile {}.py"]
)
def test_python_may_be_started_by_a_path_that_leads_upward(folder, spec):
    (folder / "draft.py").write_text(GOOD)
    line = [os.path.relpath(sys.executable), "-m", "reflection_graph", "check", "draft.py"]
    done = subprocess.run([*line, "--check", spec], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
