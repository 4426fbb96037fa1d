"""The checks that run code, in the real sandbox."""

from pathlib import Path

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
def tests_file(folder):
    (folder / "test_add.py").write_text(TESTS)
    return folder / "test_add.py"


def judge(draft, spec="pytest=test_add.py", **sandbox):
    return parse_check(spec, Sandbox(**sandbox)).run(CheckInput(draft))


@pytest.mark.parametrize(
    "sandbox", [pytest.param("bubblewrap", marks=pytest.mark.external), "none"]
)
def test_feedback_is_exact_and_the_draft_is_bare_source(sandbox):
    drafts = [f"```python\n{BAD}\n```", f"Fixed:\n```python\n{GOOD}\n```"]
    result, _, _ = loop(drafts, checks=["pytest=test_add.py", "ruff", "mypy"], sandbox=sandbox)
    assert (result["draft"], result["approved_by"]) == (GOOD, ["checks"])
    first = result["rounds"][0]["checks"][0]
    assert "`assert add(2, 3) == 5` gave: assert -1 == 5" in first["feedback"]
    assert first["distance"] == 0.5


@pytest.mark.external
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


@pytest.mark.external
@pytest.mark.parametrize("tests", ["", "import pytest\n@pytest.mark.skip\ndef test_a(): pass"])
def test_suite_that_runs_nothing_is_not_a_pass(tests_file, tests):
    tests_file.write_text(f"import solution\n{tests}")
    assert "No test ran" in judge(GOOD).feedback


@pytest.mark.external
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


@pytest.mark.external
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


@pytest.mark.external
def test_suffix_of_the_test_file_may_be_in_capitals(tests_file):
    tests_file.rename("test_add.PY")
    assert judge(GOOD, "pytest=test_add.PY").passed


@pytest.mark.external
def test_test_file_may_declare_a_legacy_encoding(tests_file):
    source = "# coding: latin-1\nimport solution\ndef test_it(): assert solution.CITY == 'Köln'"
    tests_file.write_text(source, encoding="latin-1")
    assert judge("CITY = 'Köln'").passed


@pytest.mark.external
def test_linters_name_the_line():
    assert "`os` imported but unused (line 1: import os)" in judge("import os", "ruff").feedback
    assert "Incompatible types" in judge("x: int = 'a'", "mypy").feedback


@pytest.mark.external
def test_command_gets_the_draft_as_file_and_stdin_never_as_shell(folder):
    (folder / "lint.sh").write_text('cmp "$1" - && case "$1" in *.js) grep -q fine "$1";; esac')
    assert judge("fine $(exit 1) `false`", "command=sh lint.sh {}.js").passed
    assert "exited with 1" in judge("poor", "command=sh lint.sh {}.js").feedback


@pytest.mark.external
def test_tests_may_import_the_output_by_its_own_name(folder, tests_file):
    tests_file.write_text(TESTS.replace("solution", "maths"))
    (folder / "maths.py").write_text(GOOD)
    assert [judge(draft, file=Path("maths.py")).passed for draft in (GOOD, BAD)] == [True, False]


@pytest.mark.external
def test_users_test_that_always_fails_alike_is_named_and_binds(tests_file):
    tests_file.write_text(TESTS.replace("== 5", "== 6"))
    result, _, _ = loop(
        [GOOD, GOOD.replace("a + b", "b + a")],
        checks=["pytest=test_add.py"],
        max_iters=2,
        self_tests=True,
    )
    assert (result["approved"], result["suspect_tests"]) == (False, ["test_sum"])


@pytest.mark.external
def test_the_shell_names_all_such_tests_in_one_line(tests_file, stub, shell):
    tests_file.write_text(TESTS.replace("== 5", "== 6").replace("== 1", "== 2"))
    stub.script(GOOD, GOOD.replace("a + b", "b + a"))
    flags = ("--check", "pytest=test_add.py", "--max-iters", "2", "--critic", "none")
    lines = shell("run", "Write add.", *flags).stderr.splitlines()
    assert [line for line in lines if "Worth a look" in line] == [
        "Worth a look, as every attempt failed in the same way: test_sum, test_zero"
    ]


@pytest.mark.external
def test_test_is_not_suspect_when_some_attempt_never_reached_it():
    result, _, _ = loop(
        [BAD, BAD + " - 0", "def add(:"], checks=["pytest=test_add.py"], max_calls=3
    )
    assert (result["iterations"], result["suspect_tests"]) == (3, [])


@pytest.mark.external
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


@pytest.mark.external
def test_doubtful_self_test_is_set_aside_and_costs_no_good_draft():
    worse = "def add(a, b):\n    return a * b"
    result, writer, _ = loop([OWN, GOOD, worse], self_tests=True)
    assert (result["draft"], result["approved_by"]) == (GOOD, ["self_tests"])
    assert (result["suspect_tests"], result["rounds"][0]["checks"][0]["tests"]) == (
        ["test_wrong"],
        2,
    )
    assert writer.prompts[1] == writer.prompts[2]


@pytest.mark.external
def test_sound_self_test_catches_a_bad_draft():
    result, _, _ = loop([OWN.replace("2) == 5", "2) == 4"), BAD, GOOD], self_tests=True)
    assert (result["draft"], result["approved"], result["suspect_tests"]) == (GOOD, True, [])


@pytest.mark.external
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
