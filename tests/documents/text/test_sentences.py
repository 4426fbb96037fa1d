"""Where sentences start and end."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reflection_graph.documents.text import sentence_spans, sentences


def test_a_repeated_sentence_has_a_place_of_its_own():
    text = '  Go on. "Go on."\n\n- Go on.\n'
    assert sentence_spans(text) == [(2, 8), (9, 17), (19, 27)]


# In each text, "|" stands where a sentence ends. They are model-labelled.
ENDS_IN_A_CAPITAL = [
    "It ships with an SDK.| It is sold in the EU.| Ask for plan B.| Nobody minds.",
    "It calls an LLM.| Latency varies.| It fails in IE.| Edge is fine.| Tell the SEC.| Lawyers do.",
    "Take vitamin D.| Sunlight helps.| She got an A.| Her brother did not.",
    "It is written in C.| Python wraps it.| Heat it to 90 C.| Stir well.",
    "We sell in the U.S.| Nobody else does.| The U.S. Army buys it.",
    "John F. Kennedy met J. K. Rowling and the physicist R. Feynman.",
    "It was found in E. coli by the group J. R. Ames led.",
    "Ask MR. SMITH about FIG. 3.",
]
LOWER_CASE_NAMES = [
    "It runs.| macOS needs more.| npm does the rest.| iPhones are fine.| pip installs it.",
    "Is it slow?| npm is.| It works!| git agrees.| Use uv.| pip is slower.",
    "It needs Node 18.| npm comes with it.| It has an SDK.| curl works too.",
    "Choose plan B.| npm does the rest.",
    "Run the command.| `flask run` uses it.| ``app`` is the name.",
    "it works.| we ship it.",
    "Use a tool, e.g. npm, i.e. software, for approx. ten days, at 9 a.m. daily.",
    "It waits... npm is slow… pip is too.",
    'Yahoo! sells ads.| "Why?" she asked.| "Stop!" cried Ann.',
    "Pens, paper, etc. cost 5 lbs. sterling at Acme Inc. stores.",
    "Ask the Mktg. and sales teams for a rod 6 in. long.",
    "Wir liefern z.&nbsp;B. `en` usw. morgen, d. h. am 3. Werktag.",
]
OTHER_STOPS = [
    "Use logging.Formatter with ../guide/a.md and url_for(..., x=1).| Run `pip install .` first.",
    "See :meth:`~.Flask.run` or https://example.org/a?B=1.| It is in `index.md`.| Open it.",
    "It serves on port\n5000.| You can change that.",
    "1. Boil it.| 2. Pour it.",
    "It opened on Jan. 5.| We went to St. Louis.| It costs 5 euros incl. VAT.",
    "I said no.| Ann read no. 4 in Vol. II.",
    "We open at 9 a.m. Monday.| We close at 5 p.m.| Staff leave later.",
    "It boils.[^1]| **It is hot.**| (Take care.)| « Il bout. »| Wait...| Pour it.",
    "設定します。|`label`を使います。|他来了.|她走了。",
    "A heading|\r\n\r\nIts text|\r\n- an item",
]


@pytest.mark.parametrize("marked", [*ENDS_IN_A_CAPITAL, *LOWER_CASE_NAMES, *OTHER_STOPS])
def test_a_text_is_cut_where_a_reader_cuts_it(marked):
    assert sentences(marked.replace("|", "")) == [part.strip() for part in marked.split("|")]


FRAGMENTS = [*".!?…。\"'`*()「」 \n\r\ud800", "[1]", ". ", "- ", "1", "B", "It", "npm", "e.g", "晴"]


@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3)).map("".join))
def test_sentences_are_in_order_and_leave_out_no_word(text):
    previous_end = 0
    for start, end in sentence_spans(text):
        assert previous_end <= start < end
        assert text[start:end] == text[start:end].strip()
        assert not any(map(str.isalnum, text[previous_end:start]))
        previous_end = end
    assert not any(map(str.isalnum, text[previous_end:]))


@pytest.mark.parametrize(
    ("unit", "count"), [(".", 1), (" .", 1), ("!?", 1), ("今日は晴れです。", 50_000)]
)
def test_a_long_paragraph_is_split(unit, count):
    assert len(sentences("Go" + unit * 50_000)) == count
