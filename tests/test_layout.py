"""The package keeps its shape. `make lint` holds the direction of imports."""

import ast
from pathlib import Path

import reflection_graph
from reflection_graph.small import table as small
from reflection_graph.writers import table


def test_root_has_few_modules():
    assert len(list(Path(reflection_graph.__file__).parent.glob("*.py"))) <= 20


def test_at_most_twelve_folders_each_state_their_purpose():
    folders = list(Path(reflection_graph.__file__).parent.glob("*/__init__.py"))
    assert len(folders) <= 12 and all(ast.get_docstring(ast.parse(x.read_text())) for x in folders)


def test_no_two_writers_of_a_table_share_a_name():
    for writers in (table.STRATEGIES, small.STRATEGIES):
        assert len({writer.action for writer in writers}) == len(writers)
