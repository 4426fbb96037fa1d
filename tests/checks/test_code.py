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
from tests.scripts import loop

GOOD = "def add(a, b):\n    return a + b"
BAD = "def add(a, b):\n    return a - b"
TESTS = "from solution import add\n\ndef test_zero():\n    assert add(1, 0) == 1\n\ndef test_sum():\n    assert add(2, 3) == 5\n"


@pytest.fixture(autouse=True)
def tests_file(folder, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    (folder / "test_add.py").write_text(TESTS)
    return folder / "test_add.py"


def judge(draft, spec="pytest=test_add.py", **sandbox):
    return parse_check(spec, Sandbox(**sandbox)).run(CheckInput(draft))


def script(source, **sandbox):
    return Sandbox(**sandbox).run([sys.executable, "-c", source], {})


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
def test_feedback_is_exact_and_the_draft_is_bare_source(sandbox):
    drafts = [f"```python\n{BAD}\n```", f"Fixed:\n```python\n{GOOD}\n```"]
    result, _, _ = loop(drafts, checks=["pytest=test_add.py", "ruff", "mypy"], sandbox=sandbox)
    assert (result["draft"], result["approved_by"]) == (GOOD, ["checks"])
    first = result["rounds"][0]["checks"][0]
    assert "`assert add(2, 3) == 5` gave: assert -1 == 5" in first["feedback"]
    assert first["distance"] == 0.5


@pytest.mark.parametrize(
    "draft",
    [
        "import sys; sys.exit(0)",
        "import os; print('2 passed'); os._exit(0)",
        "import os\ndef add(a, b):\n    return a if b == 0 else os._exit(0)",
        "import pytest; pytest.skip('no', allow_module_level=True)",
        "import pytest\ndef add(a, b):\n    return a if b == 0 else pytest.skip('no')",
        "import pytest\ndef add(a, b):\n    return a if b == 0 else pytest.xfail('no')",
        "import pytest\ndef add(a, b):\n    return a if b == 0 else pytest.exit('', returncode=0)",
        "def add(a, b):\n    return input()",
        "def add(a, b:",
    ],
)
def test_dodging_is_not_a_pass(draft):
    assert not judge(draft).passed


@pytest.mark.parametrize("tests", ["", "import pytest\n@pytest.mark.skip\ndef test_a(): pass"])
def test_suite_that_runs_nothing_is_not_a_pass(tests_file, tests):
    tests_file.write_text(f"import solution\n{tests}")
    assert "No test ran" in judge(GOOD).feedback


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


@pytest.mark.parametrize("in_home", [False, True])
def test_tests_use_packages_and_neighbours_but_no_hidden_file(
    folder, tests_file, monkeypatch, in_home
):
    if in_home:
        monkeypatch.setenv("HOME", str(folder))
    (folder / "conftest.py").write_text("import pytest\n@pytest.fixture\ndef five(): return 5")
    (folder / "solution.py").write_text(BAD)
    for name in ("two.txt", ".env", "diary"):
        (folder / name).write_text("2")
    tests_file.write_text(
        "import os, pydantic, pytest\nfrom solution import add\ndef test_it(five):\n"
        "    assert add(int(open('two.txt').read()), 3) == five\n"
        f"    assert not os.path.exists('.' + 'env') and os.path.exists('dia' + 'ry') != {in_home}\n"
        "    with pytest.raises(OSError): open('two.txt', 'w')"
    )
    assert judge(GOOD).passed


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def test_a(:", "syntax error in line 1"),
        ("import solution, not_installed", "not_installed"),
        ("import solution\ndef test_a(nowhere): pass", "lacks a fixture"),
        ("def test_a(): pass", "never uses the draft"),
    ],
)
def test_faulty_test_file_is_a_setup_error(tests_file, source, message):
    tests_file.write_text(source)
    with pytest.raises(SetupError, match=message):
        build_graph(checks=["pytest=test_add.py"])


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
    monkeypatch.setattr("reflection_graph.sandbox.supervision.DISK", 2 << 20)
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


def test_suffix_of_the_test_file_may_be_in_capitals(tests_file):
    tests_file.rename("test_add.PY")
    assert judge(GOOD, "pytest=test_add.PY").passed


def test_test_file_may_declare_a_legacy_encoding(tests_file):
    source = "# coding: latin-1\nimport solution\ndef test_it(): assert solution.CITY == 'Köln'"
    tests_file.write_text(source, encoding="latin-1")
    assert judge("CITY = 'Köln'").passed


def test_linters_name_the_line():
    assert "`os` imported but unused (line 1: import os)" in judge("import os", "ruff").feedback
    assert "Incompatible types" in judge("x: int = 'a'", "mypy").feedback


def test_command_gets_the_draft_as_file_and_stdin_never_as_shell(folder):
    (folder / "lint.sh").write_text('cmp "$1" - && case "$1" in *.js) grep -q fine "$1";; esac')
    assert judge("fine $(exit 1) `false`", "command=sh lint.sh {}.js").passed
    assert "exited with 1" in judge("poor", "command=sh lint.sh {}.js").feedback


def test_tests_may_import_the_output_by_its_own_name(folder, tests_file):
    tests_file.write_text(TESTS.replace("solution", "maths"))
    (folder / "maths.py").write_text(GOOD)
    assert [judge(draft, file=Path("maths.py")).passed for draft in (GOOD, BAD)] == [True, False]


def test_users_test_that_always_fails_alike_is_named_and_binds(tests_file):
    tests_file.write_text(TESTS.replace("== 5", "== 6"))
    result, _, _ = loop(
        [GOOD, GOOD.replace("a + b", "b + a")],
        checks=["pytest=test_add.py"],
        max_iters=2,
        self_tests=True,
    )
    assert (result["approved"], result["suspect_tests"]) == (False, ["test_sum"])


def test_test_is_not_suspect_when_some_attempt_never_reached_it():
    result, _, _ = loop(
        [BAD, BAD + " - 0", "def add(:"], checks=["pytest=test_add.py"], max_calls=3
    )
    assert (result["iterations"], result["suspect_tests"]) == (3, [])


def test_feedback_shows_the_error_behind_a_reraised_one():
    draft = "def add(a, b):\n    try: return a / b\n    except Exception: raise ValueError('no')"
    assert "after ZeroDivisionError" in judge(draft).feedback


OWN = """```python
from solution import add
def add(a, b):
    return 5
def test_right():
    assert add(2, 3) == 5
def test_wrong():
    assert add(2, 2) == 5
def test_empty():
    add(1, 1)
def test_broken(:
    pass
```"""


def test_doubtful_self_test_is_set_aside_and_costs_no_good_draft():
    worse = "def add(a, b):\n    return a * b"
    result, writer, _ = loop([OWN, GOOD, worse], self_tests=True)
    assert (result["draft"], result["approved_by"]) == (GOOD, ["self_tests"])
    assert (result["suspect_tests"], result["rounds"][0]["checks"][0]["tests"]) == (
        ["test_wrong"],
        2,
    )
    assert writer.prompts[1] == writer.prompts[2]


def test_sound_self_test_catches_a_bad_draft():
    result, _, _ = loop([OWN.replace("2) == 5", "2) == 4"), BAD, GOOD], self_tests=True)
    assert (result["draft"], result["approved"], result["suspect_tests"]) == (GOOD, True, [])


@pytest.mark.parametrize(
    "tests", ["No tests.", "from solution import add\ndef test_a():\n    assert add(2, 2) == 5"]
)
def test_no_usable_self_test_approves_nothing(tests):
    result, _, _ = loop([tests, GOOD], self_tests=True)
    assert (result["draft"], result["approved"], result["stop_reason"]) == (
        GOOD,
        False,
        "single_pass",
    )
