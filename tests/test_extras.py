"""The core does without the extras, and a message names the one that is missing."""

import sys

import pytest

from reflection_graph import SetupError, build_graph


@pytest.mark.parametrize(
    ("module", "check", "extra"),
    [
        ("sqlglot", "sql=shop.db", "sql"),
        ("jsonschema", "json-schema=a.json", "schema"),
        ("transformers", "grounded=nli", "nli"),
        ("fqdn", "json-schema=a.json", "schema"),
    ],
)
def test_a_check_names_its_extra(monkeypatch, module, check, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(SetupError, match=rf"pip install '\.\[{extra}\]'"):
        build_graph(checks=[check])


def test_with_no_key_and_no_extra_both_ways_forward_are_given(monkeypatch, shell):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(SetupError) as error:
        build_graph().invoke({"task": "Describe tea"})
    done = shell("run", "Describe tea")
    assert done.returncode == 2
    for message in (str(error.value), done.stderr):
        assert ".[local]" in message and "OPENAI_API_KEY" in message


def test_with_no_model_the_replacements_are_written_all_the_same(monkeypatch, shell, folder):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    page = folder / "page.md"
    page.write_text("We utilize tea.\n\nIt is a paradigm.\n")
    done = shell("fix", ".", "--check", "avoid=utilize->use", "--check", "avoid=paradigm")
    assert page.read_text() == "We use tea.\n\nIt is a paradigm.\n"
    assert done.returncode == 1 and "page.md:3:" in done.stderr and ".[local]" in done.stderr
