"""Many files are parsed on other cores, and get the verdicts that they would without that."""

from pathlib import Path

import pytest

import reflection_graph
from reflection_graph.documents import markup
from reflection_graph.documents.io import ahead

PAGES = {
    "a.md": b"We utilize `utilize`.\n",
    "b.md": "\ufeff\nCafé.\r\n\r\nUtilize it.\r\n".encode(),
    "c.rst": b"We keep ``utilize``.\n",
    "d.md": "We utilize tea.\n".encode("utf-16"),
    "e.md": b"> " * 500 + b"deep",
    "f.md": b"We utilize `utilize`.\n",
}


@pytest.fixture
def pages(folder, monkeypatch):
    monkeypatch.setattr(ahead, "count_usable_cores", lambda: 2)
    for name, data in PAGES.items():
        Path(name).write_bytes(data)
    return list(PAGES)


def test_the_parse_is_at_hand_in_the_files_turn(pages, monkeypatch):
    monkeypatch.setattr(ahead, "FILES_A_WORKER", 1)
    Path("pickle.py").write_text("raise SystemExit")  # a module of the folder is never imported
    with ahead.parsing_ahead(pages) as take_next_parse:
        take_next_parse()
        take_next_parse()
        read = {text: parsed.blocks for (text, _), parsed in markup.read_ahead.items()}
    texts = ["We utilize `utilize`.", "Café.\n\nUtilize it."]
    assert read == {text: markup.parse(text).blocks for text in texts}


@pytest.mark.parametrize("worker", [ahead._WORKER, ["true"], ["no-such-program"]])
def test_verdicts_and_patches_are_the_same_even_if_a_worker_fails(pages, monkeypatch, worker):
    def outcomes():
        markup.parse.cache_clear()
        options = {"checks": ["avoid=utilize->use"]}
        fixed = reflection_graph.fix(pages, diff=True, **options)["files"]
        return reflection_graph.check(pages, **options), [file["patch"] for file in fixed]

    alone = outcomes()
    monkeypatch.setattr(ahead, "FILES_A_WORKER", 1)
    monkeypatch.setattr(ahead, "_WORKER", worker)
    assert outcomes() == alone
    assert list(map(bool, alone[1])) == [True, True, False, True, False, True]
