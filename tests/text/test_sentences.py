"""Where sentences start and end."""

from reflection_graph.text import sentence_spans


def test_a_repeated_sentence_has_a_place_of_its_own():
    text = '  Go on. "Go on."\n\n- Go on.\n'
    assert sentence_spans(text) == [(2, 8), (9, 17), (19, 27)]
