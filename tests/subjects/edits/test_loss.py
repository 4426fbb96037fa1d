"""What a revision may do to a file, and which marks only silence a check."""

import pytest

from reflection_graph.documents import markup
from reflection_graph.subjects.edits.loss import Permissions, find_losses
from reflection_graph.subjects.edits.silencing import find_new_silencers

OLD = "We open at nine. Run `make tea` first. Dogs are welcome here.\n\n```sh\nmake cake\n```"


def place(words):
    return [(OLD.index(words), OLD.index(words) + len(words))]


ANYWHERE = Permissions(rewordable=place(OLD))


@pytest.mark.parametrize(
    ("old", "new", "permissions", "lost"),
    [
        ("Dogs", "Cats sleep. Dogs", Permissions(), []),
        ("open at nine. Run", "open\nat nine.\nRun", Permissions(), []),
        ("nine", "ten", Permissions(), ["We open at nine."]),
        ("nine", "ten", Permissions(flagged=place("nine")), []),
        ("We open at nine. ", "", Permissions(flagged=place("nine")), []),
        ("`make tea`", "it", Permissions(flagged=place("first")), ["Run `make tea` first."]),
        ("Dogs are welcome here.", "Hunde sind hier willkommen.", ANYWHERE, []),
        (" Dogs are welcome here.", "", ANYWHERE, ["Dogs are welcome here."]),
        ("Dogs are welcome here.", "(rest as before)", ANYWHERE, ["Dogs are welcome here."]),
        (" Dogs are welcome here.", "", Permissions(excess=0.3), []),
        ("make cake\n", "", Permissions(excess=0.3), ["make cake"]),
        ("cake", "pie", Permissions(rewordable=place(OLD), protected=place("cake")), ["make cake"]),
    ],
)
def test_losses(old, new, permissions, lost):
    revision = markup.parse(OLD.replace(old, new))
    losses = find_losses(markup.parse(OLD), revision, permissions, is_prose=True)
    assert [loss.old for loss in losses] == lost


@pytest.mark.parametrize(
    "line",
    [
        "x = f()  # type: ignore[arg-type]",
        "import os  # NOQA",
        "# ruff: noqa: F401",
        "# mypy: ignore-errors",
        "@pytest.mark.skip(reason='later')",
        "@unittest.skipIf(True, 'later')",
        "    pytest.xfail('later')",
        "// @ts-ignore",
        "/* eslint-disable no-undef */",
        "it.skip('adds', () => {})",
        "<!-- vale off -->",
        "#[allow(dead_code)]",
    ],
)
def test_a_new_mark_is_a_silencer_and_an_old_one_is_not(line):
    assert find_new_silencers("", line, "")
    assert not find_new_silencers(line, f"y = 1\n{line}", "")


def test_a_task_may_ask_for_a_mark_but_forbidding_it_is_no_request():
    assert not find_new_silencers("import os", "import os  # noqa", "Mark the import noqa")
    assert find_new_silencers("import os", "import os  # noqa", "Fix it without noqa")
