"""A file that is edited in place keeps its form."""

import os
import resource
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import given
from hypothesis import strategies as st

from reflection_graph import SetupError
from reflection_graph.documents.io.files import home_folder, require_writable, resolve_path
from reflection_graph.documents.io.in_place import TextFile
from reflection_graph.documents.io.transaction import NotWritten, write_all


def replace_text(file, draft):
    write_all(file.path.parent, [file.change_to(draft)])


@given(st.lists(st.tuples(st.sampled_from(["", " ", "a", "b "]), st.sampled_from(["\n", "\r\n"]))))
def test_every_line_keeps_its_own_end(tmp_path_factory, lines):
    path = tmp_path_factory.mktemp("file") / "f.txt"
    text = "".join(map("".join, lines))
    path.write_bytes(f"{text}old\r\n{text}".encode())
    file = TextFile(path)
    replace_text(file, file.text.strip("\n").rstrip().replace("old", "new"))
    assert path.read_bytes() == f"{text}new\r\n{text}".encode()


@pytest.fixture
def note(folder):
    Path("note.md").write_text("Old text.\n")
    return Path("note.md")


@given(st.text("a \t\r\n", max_size=8))
def test_a_files_own_text_gives_its_own_bytes(tmp_path_factory, content):
    path = tmp_path_factory.mktemp("file") / "f.txt"
    path.write_bytes(content.encode())
    file = TextFile(path)
    assert file.to_bytes(file.text.strip("\n")) == content.encode()


def test_of_two_writes_at_once_one_is_refused(note, folder, monkeypatch):
    both_have_compared = threading.Barrier(2)
    replace = Path.replace

    def replace_together(partial, target):
        with suppress(threading.BrokenBarrierError):
            both_have_compared.wait(timeout=0.5)
        return replace(partial, target)

    monkeypatch.setattr(Path, "replace", replace_together)
    files = {"One.": TextFile(note), "Two.": TextFile(note)}
    with ThreadPoolExecutor() as pool:
        writes = {draft: pool.submit(replace_text, file, draft) for draft, file in files.items()}
    winner = note.read_text().strip()
    assert writes.pop(winner).exception() is None
    assert "changed in the meantime" in str(writes.popitem()[1].exception())
    assert list(folder.iterdir()) == [folder / note]


def test_wait_for_the_lock_has_an_end(note, monkeypatch):
    monkeypatch.setattr("reflection_graph.documents.io.transaction._LOCK_SECONDS", 0)
    home_folder("cache").mkdir()
    with FileLock(home_folder("cache") / "writing.lock"), pytest.raises(NotWritten, match="held"):
        replace_text(TextFile(note), "New.")
    assert note.read_text() == "Old text.\n"


def test_file_is_written_where_no_lock_can_be_made(note, caplog):
    home_folder("cache").write_text("A file is in the folder's place.")
    replace_text(TextFile(note), "New.")
    assert note.read_text() == "New.\n"
    assert "REFLECTION_GRAPH_HOME" in caplog.text


@pytest.mark.parametrize("draft", ["New.", "A text that is longer than the old one."])
def test_hard_link_gets_the_new_text_too(note, draft):
    Path("twin.md").hardlink_to(note)
    replace_text(TextFile(note), draft)
    assert Path("twin.md").read_text() == f"{draft}\n"
    assert note.samefile("twin.md")


def test_linked_file_that_cannot_grow_keeps_its_text(note, monkeypatch):
    Path("twin.md").hardlink_to(note)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill_disk(_descriptor):
        resource.setrlimit(resource.RLIMIT_FSIZE, (15, limits[1]))

    monkeypatch.setattr(os, "fsync", fill_disk)
    try:
        with pytest.raises(NotWritten, match="too large"):
            replace_text(TextFile(note), "A text that is longer than the old one.")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert note.read_text() == "Old text.\n"


def test_extended_attributes_stay_and_the_time_of_change_moves(note):
    os.setxattr(note, "user.tag", b"red")
    os.utime(note, (1, 1))
    replace_text(TextFile(note), "New.")
    assert os.getxattr(note, "user.tag") == b"red"
    assert note.stat().st_mtime > 1


@pytest.mark.parametrize("name", ["n" * 240 + ".md", "n" * 252 + ".md", "語" * 84 + ".md"])
def test_longest_names_are_written(note, name):
    path = note.rename(name)
    require_writable(path)
    replace_text(TextFile(path), "New.")
    assert path.read_text() == "New.\n"


@pytest.mark.parametrize("use", [TextFile, require_writable])
@pytest.mark.parametrize(
    ("name", "cause"),
    [("loop", "symbolic links"), ("loop/a.md", "symbolic links"), ("n" * 256, "too long")],
)
def test_impossible_path_is_refused_with_its_cause(folder, use, name, cause):
    Path("loop").symlink_to("loop")
    assert resolve_path(name) == folder / name
    with pytest.raises(SetupError, match=cause):
        use(Path(name))


@pytest.mark.parametrize("name", ["link.md", "note.md/a.md", "."])
def test_output_with_no_folder_to_go_in_is_refused(note, name):
    Path("link.md").symlink_to("gone/a.md")
    with pytest.raises(SetupError, match="writable folder"):
        require_writable(Path(name))


def test_writable_file_in_a_locked_folder_is_refused(note, monkeypatch):
    # Permissions do not bind root, who may be running the tests.
    monkeypatch.setattr(os, "access", lambda path, _mode: not Path(path).is_dir())
    with pytest.raises(SetupError, match="writable folder"):
        require_writable(note)
