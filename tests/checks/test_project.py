"""A file in a project, in the real sandbox."""

import json
from pathlib import Path

import pytest

from reflection_graph import SetupError
from reflection_graph.checks import parse_check
from reflection_graph.checks.base import CheckInput
from reflection_graph.sandbox.scratch import Sandbox
from tests.projects import GOOD, NODE, SHOP, WRONG, check, environment, verdicts, write

SANDBOX_MODES = [pytest.param("bubblewrap", marks=pytest.mark.external), "none"]


@pytest.fixture(autouse=True)
def shop(folder, monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    write(SHOP)


@pytest.mark.parametrize("mode", SANDBOX_MODES)
@pytest.mark.parametrize(
    "tests", ["tests", "tests/test_pricing.py", "tests/test_pricing.py::test_total"]
)
def test_draft_is_tested_at_its_own_path_and_the_project_stays_as_it_is(tests, mode, folder):
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    assert verdicts(check(f"pytest={tests}", mode=mode)) == [True, False]
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before


@pytest.mark.external
def test_wrong_draft_is_not_approved_on_the_strength_of_the_old_file(stub, shell):
    write({"shop/pricing.py": GOOD})
    stub.script("def total(prices):\n    return -1")
    line = ["run", "Write total", "--check", "pytest=tests/test_pricing.py", "--critic", "none"]
    assert shell(*line, "-o", "shop/pricing.py", "--max-iters", 1).returncode == 3
    assert Path("shop/pricing.py").read_text() == GOOD
    stub.script(GOOD)
    refused = shell(*line)
    assert (refused.returncode, stub.requests) == (2, [])
    assert "with -o" in refused.stderr


@pytest.mark.external
def test_file_that_does_not_exist_yet():
    Path("shop/pricing.py").unlink()
    built = check(in_place=False)
    assert verdicts(built) == [True, False]
    assert "def test_total" in built.hints


@pytest.mark.parametrize("mode", SANDBOX_MODES)
def test_src_layout_with_its_own_environment_and_an_installed_copy(mode):
    Path("src").mkdir()
    Path("shop").rename("src/shop")
    packages = environment()
    write({packages / "only_here.py": "", packages / "shop/__init__.py": ""})
    write({packages / "shop/pricing.py": "def total(prices):\n    return 33"})
    write({"tests/conftest.py": "import only_here"})
    assert verdicts(check(file="src/shop/pricing.py", mode=mode)) == [True, False]


@pytest.mark.external
def test_editable_install_leads_to_the_draft():
    Path("lib").mkdir()
    Path("shop").rename("lib/shop")
    environment("lib")
    assert verdicts(check(file="lib/shop/pricing.py")) == [True, False]


@pytest.mark.external
def test_settings_of_the_project_hold_from_any_folder_in_it(monkeypatch):
    settings = "[tool.pytest.ini_options]\naddopts = \"-x -m 'not slow'\"\nmarkers = ['slow']"
    slow = "import pytest\n@pytest.mark.slow\ndef test_slow(): assert False\ndef test_z(): pass"
    write({"pyproject.toml": settings, "tests/test_slow.py": slow})
    monkeypatch.chdir("shop")
    built = check("pytest=../tests", "pricing.py")
    assert built.run(CheckInput(GOOD)).passed
    assert "1 of 2 tests failed" in built.run(CheckInput(WRONG)).feedback


@pytest.mark.external
def test_writer_sees_the_failing_test_and_what_the_file_imports():
    built = check()
    assert "assert total([10, 20]) == 33" in built.hints
    assert "def with_tax(amount)" in built.hints
    assert "gave: assert 30 == 33" in built.run(CheckInput(WRONG)).feedback


@pytest.mark.external
def test_feedback_names_the_values_of_a_case_even_if_it_hangs():
    cases = (
        "import pytest\nfrom shop.pricing import total\n@pytest.mark.parametrize('x', [[7, 8]])\n"
    )
    write({"tests/test_pricing.py": cases + "def test_it(x): assert total(x) == 1"})
    built = check(seconds=4)
    for draft in (WRONG, "def total(x):\n    while True: pass"):
        assert "x=[7, 8]" in built.run(CheckInput(draft)).feedback


@pytest.mark.external
@pytest.mark.parametrize(
    ("files", "tests", "reason"),
    [
        ({"tests/test_pricing.py": "def test_a(): pass"}, "tests", "they pass"),
        (
            {"tests/test_pricing.py": "import shop.pricing\ndef test_a(): pass"},
            "tests",
            "they pass",
        ),
        ({"tests/test_pricing.py": "def test_a(): assert 0"}, "tests", "fail in the same way"),
        ({"tests/test_pricing.py": "import absent"}, "tests", "no module absent"),
        ({"tests/test_pricing.py": "def test_a(:"}, "tests", "SyntaxError"),
        ({"tests/test_pricing.py": "x = 1"}, "tests", "holds no test"),
        ({".gitignore": "test_*"}, "tests", "git ignores it"),
        ({}, "tests/test_pricing.py::test_typo", "not found"),
    ],
)
def test_tests_that_cannot_judge_the_file_are_refused(files, tests, reason):
    write(files)
    with pytest.raises(SetupError, match=reason):
        check(f"pytest={tests}")


@pytest.mark.external
def test_project_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("reflection_graph.sandbox.project.MAX_BYTES", 1 << 20)
    write({"data.csv": "x" * (2 << 20)})
    with pytest.raises(SetupError, match=r"1 MB.*\.gitignore"):
        check()


@pytest.mark.external
@pytest.mark.parametrize("mode", SANDBOX_MODES)
@pytest.mark.parametrize("line", ["npm test", "node --test test/sum.test.js", "./run.sh"])
def test_command_runs_a_node_projects_own_tests(line, mode):
    write(NODE | {"run.sh": "#!/bin/sh\nexec node --test"})
    Path("run.sh").chmod(0o755)
    built = check(f"command={line}", "src/sum.js", mode=mode)
    assert verdicts(built, [NODE["src/sum.js"].replace("a - b", f"a {x} b") for x in "+*"]) == [
        True,
        False,
    ]
    assert "sum(2, 3), 5" in built.hints
    assert "Math.round" in built.hints


@pytest.mark.external
@pytest.mark.parametrize(
    ("script", "reason"),
    [("no-such-runner", "cannot start"), ("true", "it passes"), ("false", "fails in the same way")],
)
def test_command_that_cannot_start_or_ignores_the_file_is_refused(script, reason):
    write(NODE | {"package.json": json.dumps({"scripts": {"test": script}})})
    with pytest.raises(SetupError, match=reason):
        check("command=npm test", "src/sum.js")


@pytest.mark.external
@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("line", ["grep -q with_tax", "grep -q with_tax {}"])
def test_command_that_takes_the_draft_needs_no_proof(line, in_place):
    built = check(f"command={line}", in_place=in_place)
    assert verdicts(built, ["with_tax", "x"]) == [True, False]


@pytest.mark.external
def test_command_that_ignores_a_draft_with_no_place_gets_a_warning(shell):
    done = shell("check", "-", "--check", "command=true", stdin="x = 1")
    assert "does not seem to read the draft" in done.stderr


@pytest.mark.external
def test_linters_follow_the_project():
    write({"ruff.toml": "lint.select = ['T20']"})
    assert verdicts(check("ruff"), ["import os", "print(1)"]) == [True, False]
    typed = "from .tax import RATE\nx: {} = RATE"
    assert verdicts(check("mypy"), [typed.format("int"), typed.format("str")]) == [True, False]


@pytest.mark.external
def test_folder_or_node_of_tests_that_import_solution():
    tests = "from solution import f\ndef test_a(): assert f() > 0\ndef test_b(): assert f() > 1"
    write({"own/test_f.py": tests})
    drafts = [f"def f(): return {n}" for n in (2, 1)]
    assert verdicts(parse_check("pytest=own", Sandbox()), drafts) == [True, False]
    assert verdicts(parse_check("pytest=own/test_f.py::test_a", Sandbox()), drafts) == [True, True]


SCRIPT = (
    "import runpy, sys, uuid\nprint(uuid.uuid4())\nassert runpy.run_path(sys.argv[1])['x'] == 1"
)


@pytest.mark.external
@pytest.mark.parametrize("in_place", [False, True])
def test_command_that_names_the_file_gets_the_draft_and_not_the_old_one(in_place):
    write({"try.py": SCRIPT, "one.py": "x = 1"})
    built = check("command=python try.py one.py", "one.py", in_place)
    assert verdicts(built, ["x = 1", "x = 2"]) == [True, False]


@pytest.mark.external
def test_command_that_swallows_its_failure_is_refused():
    write({"t.sh": "python -c 'import shop.pricing'\necho done"})
    with pytest.raises(SetupError, match="it passes"):
        check("command=sh t.sh")


@pytest.mark.external
def test_command_may_read_the_file_solution_by_name():
    built = check("command=grep -q hello solution", "x.txt", in_place=False)
    assert verdicts(built, ["hello", "bye"]) == [True, False]


@pytest.mark.external
@pytest.mark.parametrize("in_place", [False, True])
def test_bare_import_is_no_proof(in_place):
    write({"one.py": "x = 1", "test_one.py": "import one\ndef test_a(): assert 1 + 1 == 2"})
    with pytest.raises(SetupError, match="do not depend"):
        check("pytest=test_one.py", "one.py", in_place)


@pytest.mark.external
@pytest.mark.parametrize(
    ("files", "test"),
    [
        ({}, "assert ON"),
        ({}, "with pytest.raises(RuntimeError): fail()"),
        (
            {"pytest.ini": "[pytest]\nfilterwarnings = ignore::shop.pricing.Old"},
            "assert ON is True",
        ),
        ({"shop/types.py": "", "shop/logging.py": ""}, "assert ON is True"),
        ({"tests/test_other.py": "if False:\n    import solution"}, "assert ON is True"),
    ],
)
def test_unusual_tests_that_do_use_the_file_are_taken(files, test, monkeypatch):
    module = "ON = True\nclass Old(Warning): pass\ndef fail(): raise RuntimeError"
    tests = f"import pytest\nfrom shop.pricing import ON, fail\ndef test_it():\n    {test}"
    write(files | {"shop/pricing.py": module, "tests/test_pricing.py": tests})
    monkeypatch.chdir("shop")
    wrong = module.replace("True", "False").replace("raise ", "")
    assert verdicts(check("pytest=../tests", "pricing.py"), [module, wrong]) == [True, False]
