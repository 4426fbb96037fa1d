"""The package keeps its shape. `make lint` holds the direction of imports."""

import ast
from pathlib import Path

import reflection_graph


def test_root_has_few_modules():
    assert len(list(Path(reflection_graph.__file__).parent.glob("*.py"))) <= 20


def test_at_most_twelve_folders_each_state_their_purpose():
    folders = list(Path(reflection_graph.__file__).parent.glob("*/__init__.py"))
    assert len(folders) <= 12 and all(ast.get_docstring(ast.parse(x.read_text())) for x in folders)
