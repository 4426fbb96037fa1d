"""The examples of the docs and notebooks run, here against a stub."""

import shlex
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import nbformat
import pytest
import regex
from nbclient import NotebookClient

from benchmarks.stub import is_critic, prompt_of
from tests.projects import write
from tests.scripts import ALL_MET

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), ROOT / "benchmarks/README.md", *sorted(ROOT.glob("docs/*.md"))]
EXTERNAL_PAGES = {"write.md", "check.md"}  # they need the sandbox, or download an encoder
HEREDOC = regex.compile(r"(?ms)^cat > (\S+) <<'EOF'\n(.*?)^EOF$")


def page_case(page):
    is_external = page.name in EXTERNAL_PAGES
    return pytest.param(
        page, id=str(page.relative_to(ROOT)), marks=[pytest.mark.external] if is_external else []
    )


def anchors_of(page):
    headings = regex.findall(r"(?m)^#+ (.*)", page.read_text().lower())
    return {regex.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings}


def reply(body):
    if "<claims-" in (prompt := prompt_of(body)):
        numbers = regex.findall(r"(?m)^(\d+)\. ", prompt)
        return {"claims": [{"number": n, "verdict": "unsupported"} for n in numbers]}
    return ALL_MET if is_critic(body) else "A steel kettle."


@pytest.fixture(autouse=True)
def setting(stub, folder, monkeypatch):
    stub.script(reply)
    monkeypatch.setenv("REFLECTION_GRAPH_MODEL", "gpt-5.4-mini")
    shutil.copytree(ROOT / "examples", folder / "examples")
    with closing(sqlite3.connect("shop.db")) as db:
        db.execute("CREATE TABLE orders (total)")


@pytest.mark.parametrize("page", [page_case(page) for page in PAGES])
def test_examples_run_and_links_lead_somewhere(page, shell):
    text = page.read_text().replace('critic="local"', 'critic="gpt-5.4-mini"')
    names = {}
    for language, block in regex.findall(r"(?ms)^```(python|sh)\n(.*?)^```", text):
        if language == "python":
            exec(block, names)
        for name, content in HEREDOC.findall(block):
            write({name: content})
        for line in block.replace("\\\n", "").splitlines():
            if line.startswith("reflection-graph ") and "--temporal" not in line:
                done = shell(*shlex.split(line, comments=True)[1:])
                assert done.returncode in (0, 3), (line, done.stderr)
    prose = regex.sub(r"(?ms)^```.*?^```", "", text)
    for file, anchor in regex.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors_of(target), (file, anchor)


@pytest.mark.external
@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda p: p.name)
def test_notebook_has_output_and_runs(path):
    notebook = nbformat.read(path, 4)
    assert all(cell.outputs for cell in notebook.cells if cell.cell_type == "code")
    NotebookClient(notebook, timeout=240, resources={"metadata": {"path": path.parent}}).execute()


@pytest.mark.external
def test_wheel_holds_all_that_a_run_needs(folder):
    build = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, ROOT]
    subprocess.run(build, check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall()
    assert (folder / "reflection_graph" / "py.typed").exists()
    run = [sys.executable, "-m", "reflection_graph", "run", "Write", "--report", "run.html"]
    assert subprocess.check_output(run, text=True) == "A steel kettle.\n"
