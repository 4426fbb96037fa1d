"""The output limit to send. What a budget leaves may be more than a server accepts."""

import regex

from reflection_graph.models.base import USUAL_OUTPUT, Request, least

_NAME = regex.compile(r"max_?(?:completion|output|new)?_?tokens", regex.I)
_SIZE = regex.compile(r"too (?:large|big|high)|less than|at most|range|exceed|maximum|must be|[<>]")
_NUMBER = regex.compile(r"(?<![\w-])\d{4,}(?![\w-])")
_WINDOW = regex.compile(r"(?:context length (?:is|of) (?:only )?|max_model_len=[a-z_=]*|<= )(\d+)")


def is_about_size(said: str) -> bool:
    """Whether a refusal is of the limit's value, and not of its name."""
    return bool(_NAME.search(said) and _SIZE.search(said))


class OutputLimit:
    """Lowers a budget's limit to what one server takes. A limit that a user set is left alone."""

    def __init__(self, own: int | None = None, most: int = 128_000) -> None:
        self.own = own  # of the user's object
        self.most = most  # that the server accepts, as far as is known
        self.window: int | None = None  # for prompt and reply together
        self._instead: dict[int, int | None] = {}  # by refused request

    def of(self, request: Request) -> int | None:
        limit = request.max_tokens
        if limit and request.budgeted:
            if self.window and limit >= self.window:
                return self.own  # the window holds the budget by itself
            limit = min(limit, self.most)
            if self._instead:
                limit = self._instead.get(_identity(request), limit)
        return least(limit, self.own)

    def make_way(self, request: Request, said: str) -> None:
        """Prompt and limit overflow the window, so even with no limit the reply is within it."""
        if window := _WINDOW.search(said):
            self.window = int(window[1])
        self._instead[_identity(request)] = None

    def lower(self, request: Request, sent: int, said: str) -> None:
        smaller = [number for number in map(int, _NUMBER.findall(said)) if number < sent]
        if smaller and _NAME.search(said):
            self.most = min(self.most, max(smaller))
        elif sent > USUAL_OUTPUT:
            self._instead[_identity(request)] = USUAL_OUTPUT


def _identity(request: Request) -> int:
    return hash((request.text, request.max_tokens))
