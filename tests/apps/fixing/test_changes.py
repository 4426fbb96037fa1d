"""A revision, as changes to take or leave."""

from hypothesis import given
from hypothesis import strategies as st

from reflection_graph.apps.fixing.changes import apply_changes, find_changes

TEXTS = st.lists(st.sampled_from(["", "a", "b", "c\x0c", "d\u2028"]), max_size=12).map("\n".join)


@given(TEXTS, TEXTS)
def test_all_changes_give_the_new_text_and_none_the_old(old, new):
    assert apply_changes(old, find_changes(old, new)) == new
    assert apply_changes(old, []) == old


@given(st.lists(st.tuples(st.integers(0, 3), st.booleans()), max_size=8))
def test_exactly_the_chosen_changes_are_made(parts):
    def build(takes):
        lines = []
        for number, ((length, _), is_taken) in enumerate(zip(parts, takes, strict=True)):
            lines += [f"new {number}"] * length if is_taken else [f"old {number}"]
            lines.append(f"kept {number}")
        return "\n".join(lines)

    old = build([False] * len(parts))
    takes = [is_taken for _, is_taken in parts]
    changes = find_changes(old, build([True] * len(parts)))
    chosen = [change for change, is_taken in zip(changes, takes, strict=True) if is_taken]
    assert apply_changes(old, chosen) == build(takes)
