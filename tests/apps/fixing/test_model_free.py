"""`fix` on a file that its checks alone can settle."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from reflection_graph.apps.fixing import model_free
from tests.projects import write

UNPROTECTED = ["--sandbox", "none"]


def without_times(done):
    (result,) = json.loads(done.stdout)["files"]
    assert result["usage"].pop("seconds") >= 0
    events = [json.loads(line) for line in done.stderr.splitlines() if line.startswith("{")]
    return result, [event | {"task_id": None} for event in events], done.returncode


@pytest.mark.parametrize(
    ("name", "text", "arguments"),
    [
        ("a.md", "\n\nWe use it.  \n", ["--check", "exclude=leverage", "--check", "max-words=9"]),
        ("a.md", "We Use It.\n", ["--check", "case=lower", "--escalate-to", "strong"]),
        ("a.md", "Tea.\n", ["--check", "regex=T", "--critic", "none", "--kind", "factual"]),
        ("a.md", "Tea.\n", ["--check", "include=tea", "--remember", "--critic", "other"]),
        ("a.md", "We leverage it.\n", ["--check", "avoid=leverage->use"]),
        ("a.md", "We use `leverage`.\n", ["--check", "exclude=leverage", "--escalate-to", "big"]),
        ("a.json", "{'a': [1, 2,],}\n", ["--check", "json"]),
        ("a.json", '{"a": 1e999}\n', ["--check", "json"]),
        ("a.py", "a = 1\n", ["--check", f"command={sys.executable} {{}}", *UNPROTECTED]),
    ],
)
def test_result_is_that_of_the_graph(shell, stub, monkeypatch, name, text, arguments):
    def run():
        write({name: text})
        return without_times(shell("fix", name, *arguments, "--json", "--log"))

    monkeypatch.setenv("REFLECTION_GRAPH_LOG_DRAFTS", "1")
    with monkeypatch.context() as no_graph:
        no_graph.delattr("reflection_graph.apps.fixing.files.Fixer._run_loop")
        settled = run()
    monkeypatch.setattr(model_free, "checks_decide_alone", lambda *_: False)
    assert settled == run()
    assert not stub.requests


def test_passing_fix_imports_no_graph_and_no_model(folder):
    write({"docs/a.md": "fine.\n", "docs/b.md": "We leverage it.\n"})
    program = (
        "import atexit, sys; from reflection_graph.cli import main;"
        "atexit.register(lambda: print('modules', *sys.modules)); main()"
    )
    command = [sys.executable, "-c", program, "fix", "docs", "--check", "avoid=leverage->use"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    packages = {name.partition(".")[0] for name in done.stdout.partition("modules")[2].split()}
    heavy = {"langgraph", "langchain", "langchain_core", "openai", "pydantic", "xllamacpp"}
    assert ("reflection_graph" in packages, packages & heavy) == (True, set())
    assert Path("docs/b.md").read_text() == "We use it.\n"


def test_costly_check_is_built_once_and_sees_each_draft_once(shell, stub, folder, monkeypatch):
    script = f"import sys\ntext = open(sys.argv[1]).read()\nopen({str(folder / 'seen')!r}, 'a').write(text)\n"
    write({"a.md": "We leverage it.\n", "lint.py": script + "sys.exit('leverage' in text)"})
    stub.script("We use it.")
    check = ["--check", f"command={sys.executable} lint.py {{}}", *UNPROTECTED]
    assert shell("fix", "a.md", *check, "--critic", "none").returncode == 0
    assert Path("seen").read_text() == "We leverage it.\nWe use it.\n"


@pytest.mark.parametrize(
    "demand", [["--criterion", "Is kind"], ["--document", "a.md"], ["--task", "Go"], ["--revise"]]
)
def test_any_other_demand_still_brings_in_the_model(shell, stub, demand):
    write({"a.md": "Fine.\n"})
    shell("fix", "a.md", "--check", "exclude=!", "--max-iters", 1, *demand)
    assert stub.requests
