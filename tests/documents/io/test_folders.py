"""Which files a folder gives."""

import os
import subprocess
from pathlib import Path

import pytest

from reflection_graph import SetupError
from reflection_graph.documents.io.folders import expand_folders
from tests.projects import write

pytestmark = pytest.mark.usefixtures("folder")


def create(*names):
    write(dict.fromkeys(names, "Text."))


def find(*names):
    return expand_folders(names, [".md", ".txt"])


def test_documents_come_sorted_without_what_is_hidden_installed_or_for_programs():
    create("b.md", "A.MD", "a/z.txt", "a.py", "env/guide.md")
    create(".hg/a.md", ".github/a.md", "._b.md", "a/node_modules/x/a.md")
    create("py/pyvenv.cfg", "py/a.md", "conda/conda-meta/history", "conda/a.md")
    create("requirements-dev.txt", "requirements/base.txt", "a/CMakeLists.txt")
    assert find(".") == ["A.MD", "a/z.txt", "b.md", "env/guide.md"]


def test_named_file_is_always_taken_and_only_once():
    create("docs/a.md", "docs/b.md", "docs/c.md", "x.py")
    write({".gitignore": "c.md"})
    named = ["docs/c.md", "./docs/b.md", "x.py", "gone.md", "-"]
    assert find("docs", "docs/", *named) == ["docs/a.md", *named]


def test_rules_hold_from_the_repositorys_root_down():
    create(*(f"repo/docs/{name}.md" for name in ("a", "b", "c", "d", "e/b")))
    subprocess.run(["git", "init", "-q", "repo"], check=True)
    write({".gitignore": "a.md", "repo/docs/e/.gitignore": "!b.md"})
    Path("repo/.gitignore").write_bytes(b"\xef\xbb\xbfb.md\r\n/docs/c.md\r\n!\r\n\xff\r\n/d.md")
    assert find("repo/docs") == ["repo/docs/a.md", "repo/docs/d.md", "repo/docs/e/b.md"]


def test_tracked_file_is_taken_and_one_that_is_excluded_locally_is_not():
    create("kept.md", "mine.md", "gone.md", "inner/a.md")
    write({".gitignore": "kept.md"})
    for command in ("init -q", "init -q inner", "add -f kept.md gone.md"):
        subprocess.run(["git", *command.split()], check=True)
    write({".git/info/exclude": "mine.md"})
    Path("gone.md").unlink()
    assert find(".") == ["inner/a.md", "kept.md"]


def test_only_a_repository_needs_git(monkeypatch):
    monkeypatch.setenv("PATH", "")
    create("docs/a.md", "repo/.git/HEAD", "repo/a.md")
    assert find("docs") == ["docs/a.md"]
    with pytest.raises(SetupError, match="It takes git"):
        find("repo")


def test_ignored_folder_gives_its_files_if_it_is_named():
    create("build/a.md", "build/b.md")
    write({".gitignore": "build/", "build/.gitignore": "b.md"})
    assert find("build") == ["build/a.md"]


def test_links_neither_leave_the_folder_nor_repeat_a_file():
    create("docs/a.md", "docs/README", "out/b.md")
    links = {"b.md": "../out/b.md", "out": "../out", "c.md": "a.md", "up": ".", "r.md": "README"}
    for name, target in (links | {"loop.md": "loop.md", "gone.md": "nothing"}).items():
        Path("docs", name).symlink_to(target)
    os.mkfifo("docs/pipe.md")
    assert find("docs") == ["docs/a.md", "docs/r.md"]


@pytest.mark.parametrize("blank", [b"", b"\r\n \n", b"\xef\xbb\xbf", "\n".encode("utf-16")])
def test_blank_file_is_left_out(blank):
    Path("a.md").write_bytes(blank)
    assert find(".") == []


def test_folder_with_no_document_is_refused():
    create("src/a.py")
    with pytest.raises(SetupError, match=r"src has no file that ends in \.md, \.txt"):
        find("src")
