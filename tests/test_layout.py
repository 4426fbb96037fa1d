"""The package keeps its shape. `make lint` holds the direction of imports."""

from pathlib import Path

import reflection_graph


def test_root_has_few_modules():
    assert len(list(Path(reflection_graph.__file__).parent.glob("*.py"))) <= 20
