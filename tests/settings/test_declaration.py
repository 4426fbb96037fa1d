"""A setting is declared once, and all else follows from that declaration."""

import inspect

import pytest

from reflection_graph import SetupError, build_graph
from reflection_graph.cli import main
from reflection_graph.settings.declaration import DECLARATIONS, LIMITS
from reflection_graph.settings.resolved import Context

NO_SETTINGS = {"checkpointer", "store", "config", "profile"}


def test_build_graph_takes_each_declared_setting_with_its_declared_default():
    parameters = inspect.signature(build_graph).parameters
    defaults = {name: p.default for name, p in parameters.items() if name not in NO_SETTINGS}
    assert defaults == {name: declared.default for name, declared in DECLARATIONS.items()}


def test_each_declared_flag_is_offered_with_its_help():
    offered = {option.name: option for option in main.commands["run"].params}
    for name, declared in DECLARATIONS.items():
        if declared.flag:
            assert offered[name].help == declared.help


def test_each_limit_can_be_set_for_one_run():
    assert set(LIMITS) <= Context.model_fields.keys()


@pytest.mark.parametrize("name", [name for name, d in DECLARATIONS.items() if d.form.bounds])
def test_declared_bounds_hold_in_python_and_in_the_shell(name, shell):
    too_low = DECLARATIONS[name].form.bounds.get("ge", 1) - 1
    with pytest.raises(SetupError, match=f"Bad setting {name}"):
        build_graph(**{name: too_low})
    if DECLARATIONS[name].flag:
        done = shell("run", "Write", "--" + name.replace("_", "-"), too_low)
        assert (done.returncode, "not in the range" in done.stderr) == (2, True)
