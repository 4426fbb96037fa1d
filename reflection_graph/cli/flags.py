"""Make the flag of a setting from its declaration."""

from collections.abc import Callable
from typing import Any

import click

from reflection_graph.settings import forms
from reflection_graph.settings.declaration import DECLARATIONS
from reflection_graph.settings.forms import Form

Decorator = Callable[[Any], Any]


def flag_for(name: str) -> Decorator:
    """The click option of the setting with this name."""
    declaration = DECLARATIONS[name]
    flag = declaration.flag
    assert flag
    names = flag.names or ("--" + name.replace("_", "-"),)
    parsing = _parsing(flag.form or declaration.form, declaration.default)
    return click.option(*names, name, metavar=flag.metavar, help=declaration.help, **parsing)


def _parsing(form: Form, default: Any) -> dict[str, Any]:
    """The arguments of `click.option` that say which values a flag takes.

    A number that was not typed is None, and not its default, so that a command can tell.
    """
    if form == forms.SWITCH:
        return {"is_flag": True, "default": default}
    if form == forms.TEXTS:
        return {"multiple": True}
    if form == forms.PRICE:
        return {"type": (float, float)}
    if form.bounds:
        return {"type": _range(form)}
    parsing: dict[str, Any] = {} if default is None else {"default": default}
    if form.choices:
        parsing["type"] = click.Choice(form.choices)
    return parsing


def _range(form: Form) -> click.ParamType[Any]:
    bounds: dict[str, Any] = form.bounds
    range_type = click.IntRange if form.python_type is int else click.FloatRange
    return range_type(
        min=bounds.get("ge", bounds.get("gt")),
        max=bounds.get("le", bounds.get("lt")),
        min_open="gt" in bounds,
        max_open="lt" in bounds,
    )
