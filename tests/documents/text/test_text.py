"""Words, sentences and diffs."""

import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from reflection_graph.documents.text import composed, sentences, words
from reflection_graph.documents.text.diff import change_ratio, word_diff
from tests.scripts import loop


def test_unspaced_scripts_and_accents_read_as_a_reader_expects():
    japanese, loose = "今日は晴れです。明日は雨です。", unicodedata.normalize("NFD", "un café")
    assert (len(words(japanese)), len(sentences(japanese))) == (13, 2)
    assert change_ratio(japanese, japanese.replace("雨", "雪")) < 0.1
    assert ("added", "雪") in word_diff(japanese, japanese.replace("雨", "雪"))
    assert change_ratio(loose, "un café") == 0
    assert loop([f"{japanese}{loose}"], checks=["include=晴れ", "include=café", "words=15"])[0][
        "approved"
    ]


def test_guard_and_diff_at_a_megabyte():
    old = " ".join(f"w{n}" for n in range(160_000))
    new = old.replace("w5 ", "x ").replace("w159990 ", "y ")
    assert change_ratio(old, new) < 0.01 < 0.9 < change_ratio(old, old.replace("w", "v"))
    assert "".join(text for change, text in word_diff(old, new) if change != "removed") == new


@given(st.text(), st.text())
def test_diff_gives_both_texts_back(old, new):
    spans = word_diff(old, new)
    assert "".join(text for change, text in spans if change != "added") == composed(old)
    assert "".join(text for change, text in spans if change != "removed") == composed(new)
