"""Templates: texts in which `{column}` stands for a row's value."""

import difflib
import logging
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import regex

from reflection_graph.checks import is_trusted
from reflection_graph.documents.io.tables import column_key
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.errors import SetupError

logger = logging.getLogger("reflection_graph")
ColumnReader = Callable[[str], str]  # returns a row's text in the named column

# In each of these three patterns, the group is a column's name. A match without it is no placeholder.
# In a task or a document, {name} is a placeholder, and {{ and }} stand for single braces.
_BRACES_IN_TASK = lazy_pattern(r"\{\{|\}\}|\{([^{}]+)\}")
# A check or a criterion may have braces of its own, such as {{Jinja}}.
_BRACES_IN_REQUIREMENT = lazy_pattern(r"\{\{[^{}]*\}\}|\{([^{}]+)\}")
# A regular expression has yet more, such as \p{L}, \{ and \d{3}.
_BRACES_IN_REGEX = lazy_pattern(r"\\[pPNx]\{|\\.|\{[\d,\s]*\}|" + _BRACES_IN_REQUIREMENT.pattern)
# This matches "rival-name" or "Preis (€)", which may be a mistyped column, but not the inside of
# {"a": 1}, {color: red} or {...}.
_LIKELY_COLUMN_NAME = lazy_pattern(r"""(?=.*\w)[^":;,=|<>\\]+""")


def find_placeholders(template: str) -> list[str]:
    """Return the columns that a task or document template names. It must name at least one."""
    names = [name for name in _BRACES_IN_TASK.findall(template) if name]
    if not names:
        raise SetupError("The template names no column. Write one in braces, as in {name}.")
    return names


def fill_template(template: str, read_column: ColumnReader) -> str:
    """Fill a task or document template with a row's values."""

    def replace(braces: regex.Match[str]) -> str:
        if column := braces[1]:
            return read_column(column)
        return "{" if braces[0] == "{{" else "}"

    return _BRACES_IN_TASK.sub(replace, template)


class Templates(NamedTuple):
    """The parts of the graph's input that each row fills in."""

    task: str = "{task}"
    document: str = ""
    checks: Sequence[str] = ()
    criteria: Sequence[str] = ()
    columns: Collection[str] = ()  # the keys of the columns that the checks and criteria name

    @property
    def required_columns(self) -> list[str]:
        """The columns that the task and the document name, which the table must have."""
        names = find_placeholders(self.task)
        if self.document:
            names += find_placeholders(self.document)
        return names

    def take_from_options(self, options: dict[str, Any], columns: list[str]) -> "Templates":
        """Move the checks and criteria that name a column from `options` to a copy of these."""
        table_keys = {column_key(name) for name in columns}
        checks, check_keys = _pop_templates(options, "checks", table_keys)
        criteria, criterion_keys = _pop_templates(options, "criteria", table_keys)
        return self._replace(checks=checks, criteria=criteria, columns=check_keys | criterion_keys)

    def fill_criterion(self, template: str, read_column: ColumnReader) -> str:
        return self._fill_known_columns(template, read_column, _BRACES_IN_REQUIREMENT)

    def check(self, template: str, read_column: ColumnReader) -> str:
        """Fill a check's template. A value stays literal text, whatever it means to the check."""
        name, _, argument = template.partition("=")

        def read_literal(column: str) -> str:
            text = read_column(column)
            if name.strip() == "one-of" and "|" in text:
                raise SetupError(f"The column {column!r} holds a |, which one-of would split.")
            if name.strip() == "regex":
                return regex.escape(text, literal_spaces=True)
            return text

        return f"{name}={self._fill_known_columns(argument, read_literal, _choose_braces(name))}"

    def _fill_known_columns(
        self, template: str, read_column: ColumnReader, pattern: regex.Pattern[str]
    ) -> str:
        """Fill the placeholders that name one of `columns`, and leave all other braces alone."""

        def replace(braces: regex.Match[str]) -> str:
            column = braces[1]
            if column and column_key(column) in self.columns:
                return read_column(column)
            return braces[0]

        return pattern.sub(replace, template)


def _choose_braces(check_name: str) -> regex.Pattern[str]:
    return _BRACES_IN_REGEX if check_name.strip() == "regex" else _BRACES_IN_REQUIREMENT


def _pop_templates(
    options: dict[str, Any], option: str, table_keys: set[str]
) -> tuple[list[str], set[str]]:
    """Remove the checks or criteria that name a column. Return them, and those columns' keys."""
    requirements = options.get(option)
    if not isinstance(requirements, list | tuple):
        return [], set()
    find_columns = _find_check_columns if option == "checks" else _find_criterion_columns
    templates = []
    used_keys = set()
    for requirement in requirements:
        if not isinstance(requirement, str):  # A check may also be a function or a class.
            continue
        if keys := find_columns(requirement, table_keys):
            templates.append(requirement)
            used_keys |= keys
    options[option] = [requirement for requirement in requirements if requirement not in templates]
    return templates, used_keys


def _find_check_columns(spec: str, table_keys: set[str]) -> set[str]:
    """Return the keys of the table's columns that a check takes."""
    name, _, argument = spec.partition("=")
    named_keys = _find_placeholder_keys(argument, _choose_braces(name))
    if is_trusted(spec):  # A row must not choose which file is read or which code is run.
        if named_keys & table_keys:
            logger.warning("Only text checks take a column, so %s keeps its braces.", name)
        return set()
    _warn_of_unknown_column(spec, named_keys, table_keys)
    return named_keys & table_keys


def _find_criterion_columns(criterion: str, table_keys: set[str]) -> set[str]:
    """Return the keys of the table's columns that a criterion takes."""
    named_keys = _find_placeholder_keys(criterion, _BRACES_IN_REQUIREMENT)
    _warn_of_unknown_column(criterion, named_keys, table_keys)
    return named_keys & table_keys


def _find_placeholder_keys(text: str, pattern: regex.Pattern[str]) -> set[str]:
    return {column_key(name) for name in pattern.findall(text) if name}


def _warn_of_unknown_column(requirement: str, named_keys: set[str], table_keys: set[str]) -> None:
    for key in sorted(named_keys - table_keys):
        if _LIKELY_COLUMN_NAME.fullmatch(key) or difflib.get_close_matches(key, table_keys):
            logger.warning("There is no column %r, so %s is taken as it stands.", key, requirement)
