"""`avoid=` and `max-sentence-words=`, which read the prose alone."""

import pytest

from reflection_graph import SetupError
from reflection_graph.checks import parse_check
from tests.scripts import loop


@pytest.mark.parametrize(
    ("spec", "before", "after"),
    [
        ("utilize->use", "Utilize it, or UTILIZE `utilize`.", "Use it, or USE `utilize`."),
        ("in order to->to", "> Wear boots in order\n> to stay dry.", "> Wear boots to stay dry."),
        ("in order to->to", "Go in *order to see* it.", "Go *to see* it."),
        (
            "whitelist->allowlist",
            "Keep a [whitelist](whitelist).",
            "Keep an [allowlist](whitelist).",
        ),
        ("github->GitHub", "Use Github, or GitHub.", "Use GitHub, or GitHub."),
        ("simply->", "Simply run it. It simply works.", "Run it. It works."),
        (
            "log->log file",
            "Read the log, the only log file.",
            "Read the log file, the only log file.",
        ),
    ],
)
def test_a_replacement_needs_no_model(spec, before, after):
    result, writer, _ = loop(["unused"], given={"initial_draft": before}, checks=[f"avoid={spec}"])
    assert (result["draft"], result["approved"], writer.prompts) == (after, True, [])


@pytest.mark.parametrize(
    ("draft", "passes"),
    [
        ("Run `git push origin main --force` now.", True),
        ("One two three. Four five\nsix.", True),
        ("One two\nthree four.", False),
        ("- one two\n- three four", True),
        ("```\none two three four\n```\n\nOne.", True),
        ("<!-- reflection-graph: off -->\nOne two three four.", True),
    ],
)
def test_length_of_sentences(draft, passes):
    given = {"initial_draft": draft}
    result, _, _ = loop([draft], given=given, checks=["max-sentence-words=3"], max_iters=1)
    assert result["approved"] is passes


@pytest.mark.parametrize("spec", ["avoid=", "avoid=->x", "avoid=a->a", "max-sentence-words=0"])
def test_a_spec_that_could_never_work_is_refused(spec):
    with pytest.raises(SetupError, match=r"avoid|max-sentence-words"):
        parse_check(spec)
