"""A small judge is asked about each part of a criterion, with only the draft in view."""

import pytest

from benchmarks.stub import prompt_of
from reflection_graph import build_graph
from reflection_graph.small.criteria import parts_of_criterion
from tests.scripts import small_judge

BOTH = "Gives the date and the place"


@pytest.mark.parametrize(
    ("criterion", "parts"),
    [
        (BOTH, ["Gives the date", "Gives the place"]),
        ("Keeps a, b, and c", ["Keeps a", "Keeps b", "Keeps c"]),
        ("Still says why and when", ["Still says why", "Still says when"]),
        ("Friendly, with no blame", []),
        ("Gives no names and addresses", []),
        (" and ", []),
    ],
)
def test_parts(criterion, parts):
    assert parts_of_criterion(criterion) == parts


@pytest.mark.parametrize(("doubts", "reason"), [([], "approved"), (["Gives the place"], "doubted")])
def test_half_of_a_criterion_does_not_pass_for_the_whole(stub, doubts, reason):
    stub.script(small_judge("We meet on Monday.", doubts=doubts))
    graph = build_graph(model="small", small_model=True, max_iters=1, criteria=[BOTH])
    result = graph.invoke({"task": "Invite them for Monday, to the mill."})
    assert result["stop_reason"] == reason
    assert [doubt["text"] for doubt in result["doubts"]] == [BOTH] * len(doubts)
    (asked,) = [x for x in map(prompt_of, stub.requests) if "Criterion: Gives the place" in x]
    assert "mill" not in asked
