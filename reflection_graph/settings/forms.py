"""The kinds of value that a setting can take, as a program, a file and a flag give them."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Form:
    """One kind of value, such as a whole number from 1 up."""

    description: str  # completes the error message "KEY must be ..."
    toml_types: tuple[type, ...]  # empty if no file can hold such a value
    python_type: Any = None  # for Pydantic to validate; None if `Settings.of` does that itself
    bounds: dict[str, float] = field(default_factory=dict)  # by Pydantic's names: ge, gt, le, lt
    choices: tuple[str, ...] = ()  # that a flag offers


def whole_number(**bounds: float) -> Form:
    return Form("a whole number", (int,), int, bounds)


def number(python_type: Any = float, **bounds: float) -> Form:
    return Form("a number, 0 or more", (int, float), python_type, bounds)


def one_of(*choices: str) -> Form:
    return Form("a text", (str,), choices=choices)


def text_or_switch(python_type: Any = None) -> Form:
    return Form("a text, true or false", (str, bool), python_type)


COUNT = whole_number(ge=1)
AMOUNT = number(gt=0)
SWITCH = Form("true or false", (bool,), bool)
TEXT = Form("a text", (str,), str)
TEXT_OR_OBJECT = Form("a text", (str,))  # a program may give an object in place of its name
TEXTS = Form("a list of texts", (list,))
TEXT_TABLE = Form("a table of texts", (dict,))
PRICE = Form("two numbers, as [IN, OUT]", (list,))
OBJECT = Form("an object", ())
