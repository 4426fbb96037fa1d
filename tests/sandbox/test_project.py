"""What the sandbox's copy of a project holds."""

import subprocess
from pathlib import Path

import pytest

from reflection_graph.sandbox.project import Project
from reflection_graph.sandbox.scratch import Sandbox
from tests.projects import SHOP, write


@pytest.fixture(autouse=True)
def shop(folder, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    write(SHOP)


@pytest.mark.external
@pytest.mark.parametrize("in_git", [False, True])
def test_copy_has_no_secret_and_nothing_that_git_ignores(in_git, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "diary"
    hidden = [".env", "shop/.env.local", ".aws/credentials", ".npmrc", "build/x", "shop/x.log"]
    write(dict.fromkeys([*hidden, outside], "secret") | {".gitignore": "build/\n*.log"})
    write({".eslintrc.json": "{}"})
    Path("link").symlink_to(outside)
    if in_git:
        subprocess.run("git init -q && git add .", shell=True, check=True)
    project = Project(Sandbox(file=Path("shop/pricing.py")))
    ran = project.run(["/bin/sh", "-c", "grep -Rs secret .; ls -A; touch tests/new"], "")
    assert (ran.code, "secret" in ran.output, ".eslintrc.json" in ran.output) == (0, False, True)
    assert not Path("tests/new").exists()
