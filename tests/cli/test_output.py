import pytest

IN_PLACE = ["run", "Shorten", "--draft", "a.txt", "-o", "a.txt", "--critic", "none"]


def files(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_unapproved_draft_keeps_each_file_that_it_replaces(shell, stub, folder):
    stub.script("still too long")
    for old in ("first of mine", "second of mine", "still too long\n"):
        (folder / "a.txt").write_text(old)
        done = shell("run", "Write", "-o", "a.txt", "--critic", "none", "--check", "max-words=2")
        assert (done.returncode, ".bak" in done.stderr) == (3, "mine" in old)
    assert files(folder) == {
        "a.txt": "still too long\n",
        "a.txt.bak": "first of mine",
        "a.txt.2.bak": "second of mine",
    }


@pytest.mark.parametrize(("most", "kept"), [(2, {"a.txt.bak": "my own long text"}), (3, {})])
def test_draft_is_improved_in_place(shell, stub, folder, most, kept):
    (folder / "a.txt").write_text("my own long text")
    stub.script("my own text")
    shell(*IN_PLACE, "--check", f"max-words={most}")
    assert files(folder) == {"a.txt": "my own text\n", **kept}


@pytest.mark.parametrize(
    ("option", "offered"),
    [
        (["--draft", "in/a.md"], True),
        (["--document", "in/a.md"], True),
        (["--sources", "in"], False),
        (["--check", "json-schema=in/a.md"], False),
    ],
)
def test_encoding_is_offered_only_where_it_holds(shell, stub, folder, option, offered):
    (folder / "in").mkdir()
    (folder / "in/a.md").write_text('{"title": "Grüße aus Köln"}', encoding="cp1252")
    said = shell("run", "Grüße", "--max-iters", "1", *option).stderr
    assert ("read as Windows-125" in said, "--encoding" in said) == (True, offered)


@pytest.mark.parametrize("option", ["--draft", "--document"])
def test_empty_file_is_named(shell, stub, folder, option):
    (folder / "a.txt").touch()
    assert "a.txt is empty" in shell("run", "Write", option, "a.txt").stderr
