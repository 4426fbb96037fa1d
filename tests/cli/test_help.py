"""Help, and a mistyped check."""

import pytest
import regex

from reflection_graph import checks
from reflection_graph.cli import main


@pytest.mark.parametrize("name", main.commands)
def test_help_begins_with_examples_and_has_each_option_once(shell, name):
    text = shell(name, "--help").stdout
    assert text.split("\n\n")[2].lstrip().startswith("Example")
    for option in main.commands[name].params:
        if option.param_type_name == "option":
            assert len(regex.findall(rf"(?m)^  (-\w, )?{option.opts[-1]}(?![\w-])", text)) == 1


def test_help_names_every_check(shell):
    section = shell("run", "--help").stdout.partition("Checks, each given")[2]
    words = regex.findall(r"[\w-]+", regex.sub(r"-\n\s*", "-", section))
    assert {*checks.TEXT_CHECKS, *checks.TRUSTED_CHECKS, *checks.counts.UNITS} <= set(words)


@pytest.mark.parametrize(
    ("typed", "nearest"),
    [
        ("max_words=40", "max-words=N"),
        ("maxwords=40", "max-words=N"),
        ("min-bullet=2", "min-bullets=N"),
        ("Grounded", "grounded"),
        ("groundedness", "grounded"),
        ("pytests=tests", "pytest=FILE"),
        ("excludes=x", "exclude=TEXT"),
    ],
)
def test_mistyped_check_suggests_the_nearest(shell, typed, nearest):
    done = shell("check", "-", "--check", typed)
    assert (done.returncode, f"The nearest is {nearest}." in done.stderr) == (2, True)


def test_nothing_is_suggested_that_is_not_near(shell):
    assert "nearest" not in shell("check", "-", "--check", "tone=friendly").stderr
