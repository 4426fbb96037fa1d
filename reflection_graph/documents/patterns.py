"""Regular expressions that are compiled on first use. All at once would double a command's start."""

from functools import cached_property
from typing import Any, cast

import regex


class _LazyPattern:
    def __init__(self, source: str, flags: int, lists: dict[str, Any]) -> None:
        self.pattern = source
        self._flags = flags
        self._lists = lists

    @cached_property
    def _compiled(self) -> regex.Pattern[str]:
        return regex.compile(self.pattern, self._flags, **self._lists)

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._compiled, name)
        setattr(self, name, value)  # so it is found at once from now on
        return value


def lazy_pattern(source: str, flags: int = 0, **lists: Any) -> regex.Pattern[str]:
    """For a constant. Use its methods: the functions of `regex` do not take it."""
    return cast(regex.Pattern[str], _LazyPattern(source, flags, lists))
