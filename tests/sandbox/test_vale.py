"""Vale finds, the writer mends, and Vale confirms."""

import subprocess
from pathlib import Path

import pytest

from benchmarks.stub import prompt_of
from reflection_graph.checks import parse_check
from reflection_graph.checks.base import CheckInput
from reflection_graph.sandbox.listing import list_files
from reflection_graph.sandbox.scratch import Sandbox
from tests.projects import write
from tests.scripts import edit

RULE = "extends: existence\nmessage: \"Say '%s' plainly.\"\nlevel: error\ntokens: [leverage]\n"
TEXT = (
    "\n\n# Café\n\nThe crème is fresh. We leverage the oven. Guests wait.\n\n```\nleverage\n```\n"
)
FIXED = TEXT.replace("We leverage", "We use")
VALE = ["--check", "command=vale --output line {}", "--critic", "none"]


@pytest.fixture(autouse=True)
def repository(folder, stub):
    subprocess.run(["git", "init", "-q"], check=True)
    write({"docs/doc.md": TEXT})
    stub.script(edit("We leverage", "We use"))


def set_up_vale(styles="styles", rule=RULE):
    settings = f"StylesPath = {styles}  # ours\n\n[*.md]\nBasedOnStyles = House\n"
    write({".vale.ini": settings, f"{styles}/House/Plain.yml": rule})


@pytest.mark.external
@pytest.mark.parametrize(
    ("styles", "start", "path"),
    [
        ("styles", ".", "docs/doc.md"),
        (".github/styles", "docs", "doc.md"),
        (".vale", ".", "docs/doc.md"),
        ("synced", "synced", "../docs/doc.md"),
    ],
)
def test_only_the_sentence_that_vale_names_is_rewritten(
    shell, stub, monkeypatch, styles, start, path
):
    set_up_vale(styles)
    write({".gitignore": "synced/"})
    monkeypatch.chdir(start)
    done = shell("fix", path, *VALE)
    assert (done.returncode, Path(path).read_text()) == (0, FIXED), done.stderr
    [request] = stub.requests
    assert "Say 'leverage' plainly." in prompt_of(request)


@pytest.mark.external
def test_warning_alone_passes_as_it_does_for_vale(shell, stub):
    set_up_vale(rule=RULE.replace("error", "warning"))
    assert (shell("fix", "docs/doc.md", *VALE).returncode, stub.requests) == (0, [])


@pytest.mark.external
def test_styles_outside_the_project_are_refused_before_any_call(shell, stub, tmp_path_factory):
    set_up_vale(tmp_path_factory.mktemp("styles"))
    done = shell("fix", "docs/doc.md", *VALE)
    assert (done.returncode, stub.requests) == (2, [])
    assert "does not exist" in done.stderr and "Keep .vale.ini there" in done.stderr


@pytest.mark.external
def test_vale_may_read_stdin(shell):
    set_up_vale()
    spec = "command=vale --output line --ext=.md"
    assert shell("fix", "docs/doc.md", "--check", spec, "--critic", "none").returncode == 0
    assert Path("docs/doc.md").read_text() == FIXED


@pytest.mark.parametrize("styles", [".github", ".", ".private", "ignored"])
def test_styles_path_brings_in_only_vales_own_files(folder, styles):
    write({".vale.ini": f"StylesPath = {styles}", ".gitignore": "ignored/\nsecret*\nkeys/"})
    secrets = ["secret.yml", "House/secret.yml", "House/.env", "config/secret.yml", "keys/a.txt"]
    write({f"{styles}/{name}": "password: secret" for name in secrets})
    wanted = {"House/Plain.yml": RULE, "config/vocabularies/Shop/accept.txt": "Café"}
    write({f"{styles}/{name}": text for name, text in wanted.items()})
    listed = list(list_files(folder))
    assert {folder / styles / name for name in wanted} <= set(listed)
    assert not [path for path in listed if "password" in path.read_text()]
    assert len(listed) == len(set(listed))


@pytest.mark.external
@pytest.mark.parametrize("mode", ["bubblewrap", "none"])
@pytest.mark.parametrize("is_inside", [False, True])
@pytest.mark.parametrize("in_place", [False, True])
def test_program_finds_the_libraries_of_its_prefix(
    folder, tmp_path_factory, monkeypatch, mode, is_inside, in_place
):
    prefix = folder / ".tools" if is_inside else tmp_path_factory.mktemp("prefix")
    script = '#!/bin/sh\ngrep -f "${0%/*}/../lib/words" "$1"'
    write({prefix / "bin/lint": script, prefix / "lib/words": "oven"})
    (prefix / "bin/lint").chmod(0o755)
    monkeypatch.setenv("PATH", str(prefix / "bin"), prepend=":")
    sandbox = Sandbox(mode, file=folder / "docs/doc.md", in_place=in_place)
    check = parse_check("command=lint {}", sandbox)
    assert [check.run(CheckInput(draft)).passed for draft in ("oven", "pan")] == [True, False]
    assert ("docs/doc.md" in check.hints) == in_place
