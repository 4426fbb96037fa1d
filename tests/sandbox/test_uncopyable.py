"""A project that cannot be copied is an error, and not a reason to drop its settings."""

from pathlib import Path

import pytest

from tests.projects import write

CHECKS = ["ruff", "mypy", "command=grep x {}", "pytest=test_a.py"]


@pytest.fixture(autouse=True)
def files(folder, stub, monkeypatch):
    monkeypatch.setattr("reflection_graph.sandbox.project.MAX_FILES", 5)
    write({"a.py": "x = 1\n", "test_a.py": "from a import x\ndef test_x(): assert x == 1"})


def add_many_files():
    write({f"data/{number}.py": "" for number in range(9)})


def fix(shell, spec):
    return shell("fix", "a.py", "--check", spec, "--sandbox", "none")


@pytest.mark.parametrize("spec", CHECKS)
@pytest.mark.parametrize("settings", ["pyproject.toml", "ruff.toml", ".flake8"])
def test_project_over_the_limit_is_refused(shell, stub, spec, settings):
    add_many_files()
    write({settings: ""})
    done = fix(shell, spec)
    assert (done.returncode, stub.requests) == (2, [])
    assert "too large to copy" in done.stderr


@pytest.mark.parametrize("spec", CHECKS)
def test_project_that_git_will_not_list_is_refused(shell, spec):
    write({".git": "gitdir: gone"})
    done = fix(shell, spec)
    assert done.returncode == 2
    assert "git cannot list" in done.stderr


@pytest.mark.parametrize("spec", ["ruff", "command=grep x {}", "pytest=test_a.py"])
@pytest.mark.parametrize("is_home", [False, True])
def test_file_in_no_project_is_checked_alone(shell, folder, monkeypatch, spec, is_home):
    add_many_files()
    Path("loop").symlink_to("loop")
    if is_home:
        monkeypatch.setenv("HOME", str(folder))
    assert fix(shell, spec).returncode == 0
