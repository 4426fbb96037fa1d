"""A configuration file that names paths, and gives checks by pattern."""

import subprocess
from pathlib import Path

import pytest

import reflection_graph
from tests.projects import write

CONFIGURATION = """
paths = ["docs", "README.md", "!docs/old"]
checks = ["avoid=utilize->use"]

[checks_for]
"docs/api/**" = ["avoid=github->GitHub"]
"""
TEXT = "We utilize github.\n"
NAMES = ["README.md", "docs/a.md", "docs/api/b.md", "docs/old/c.md", "src/README.md"]


@pytest.fixture(autouse=True)
def repository(folder):
    write({"reflection-graph.toml": CONFIGURATION, **dict.fromkeys(NAMES, TEXT)})
    subprocess.run(["git", "init", "-q"], check=True)


def places(output):
    return [line.partition(":")[0] for line in output.splitlines()]


def test_bare_check_takes_the_paths_and_the_checks_of_each(shell):
    done = shell("check")
    assert places(done.stdout) == ["README.md", "docs/a.md", "docs/api/b.md", "docs/api/b.md"]
    assert done.returncode == 3


def test_what_is_left_out_counts_only_if_it_is_named(shell):
    assert "docs/old/c.md" not in shell("check", "docs").stdout
    assert shell("check", "docs/old/c.md").returncode == 3


def test_annotations_start_at_the_repository(shell, monkeypatch):
    monkeypatch.chdir("docs/api")
    assert "file=docs/api/b.md," in shell("check", "b.md", "--format", "github").stdout


def test_bare_fix_does_the_same_from_python():
    assert reflection_graph.fix(config="reflection-graph.toml")["approved"]
    fixed = ["We use github.\n", "We use github.\n", "We use GitHub.\n", TEXT, TEXT]
    assert [Path(name).read_text() for name in NAMES] == fixed


def test_patterns_alone_say_which_files_are_checked(shell):
    write({"reflection-graph.toml": '[checks_for]\n"*.json" = ["json"]', "x/a.json": "{"})
    assert places(shell("check").stdout) == ["x/a.json"]


def test_profile_adds_to_the_checks_of_a_pattern(shell):
    more = '[profiles.x.checks_for]\n"docs/api/**" = ["max-words=1"]'
    write({"reflection-graph.toml": CONFIGURATION + more})
    assert len(places(shell("check", "docs/api", "--profile", "x").stdout)) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('paths = "docs"', "paths must be a list"),
        ('paths = ["dcos"]\nchecks = ["json"]', "No file in"),
        ('checks_for = ["json"]', "under [checks_for]"),
        ('[checks_for]\n"*.md" = ["avid=x"]', "The nearest is avoid"),
        ('[checks_for]\n"*.sql" = ["sql=postgresql://a/b"]', "may not set a database URL"),
        ('checks = ["json"]', "Name files or folders"),
    ],
)
def test_mistake_is_refused_with_its_cure(shell, text, message):
    write({"reflection-graph.toml": text})
    done = shell("check")
    assert (done.returncode, message in " ".join(done.stderr.split())) == (2, True)


def test_other_commands_pass_over_these_keys(shell, stub):
    stub.script("We utilize it.")
    assert shell("run", "Say it", "--critic", "none").stdout.strip() == "We use it."
