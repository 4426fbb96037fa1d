"""The diff of a file applies with `git apply`, whatever its name and wherever it lies."""

import subprocess
from pathlib import Path

import pytest

from reflection_graph.documents.io.in_place import TextFile
from reflection_graph.documents.io.patches import find_patch_folder
from tests.projects import write


def apply(file, folder="."):
    patch = file.patch("Café new").encode(file.encoding)
    subprocess.run(["git", "apply"], input=patch, cwd=folder, check=True)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("start", [".", "docs"])
@pytest.mark.parametrize(
    "name", ["é.md", "語 é.md", "a b.md", 'a"b\\.md', "a\tb\n.md", "\udce9.md", "-a.md"]
)
def test_any_name_applies(folder, monkeypatch, name, start, encoding):
    subprocess.run(["git", "init", "-q"], check=True)
    Path("docs").mkdir()
    monkeypatch.chdir(start)
    Path(name).write_text("Café old\n", encoding=encoding)
    apply(TextFile(Path(name), encoding))
    assert Path(name).read_text(encoding=encoding) == "Café new\n"


@pytest.mark.parametrize("in_git", [False, True])
@pytest.mark.parametrize("path", ["../docs/b.md", "link.md", "linked/b.md"])
def test_file_in_another_folder_applies_from_the_top(folder, monkeypatch, path, in_git):
    if in_git:
        subprocess.run(["git", "init", "-q"], check=True)
    write({"docs/b.md": "Old\n", "src/a.md": ""})
    monkeypatch.chdir("src")
    Path("link.md").symlink_to("../docs/b.md")
    Path("linked").symlink_to("../docs")
    assert find_patch_folder(Path(path)) == folder
    apply(TextFile(Path(path)), folder)
    assert Path("../docs/b.md").read_text() == "Café new\n"


def test_file_in_another_repository_is_named_from_its_root(folder, monkeypatch):
    write({"one/a.md": "", "two/docs/b.md": "Old\n"})
    for repository in ("one", "two"):
        subprocess.run(["git", "init", "-q", repository], check=True)
    monkeypatch.chdir("one")
    apply(TextFile(Path("../two/docs/b.md")), "../two")
    assert Path("../two/docs/b.md").read_text() == "Café new\n"
