"""Markdown as a reader sees it."""

import textwrap
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

import regex
from markdown_it import MarkdownIt
from markdown_it.token import Token

from reflection_graph.text import whole_lines

# Models put fences inside tags, and `[Name]: Sam` is a line of text.
_PARSER = MarkdownIt().disable(["html_block", "html_inline", "reference"])
_MARKUP = regex.compile(r"(?m)[`<\[&\\*_#~\r]|^[ \t]*+(?:\d++[.)]|[-+>=])")
_INLINE_CODE = regex.compile(r"(?<!`)(`++)[^\n]+?(?<!`)\1(?!`)")
_EXAMPLE = regex.compile(
    r"(?i)\b(?:examples?|usage|tests?|testing|demo\w*|e\.g)\b(?! (?:impl|solution|query))"
)
_REPLACES = regex.compile(
    r"(?i)\b(?:after|now|fixed|correct\w*|updated|revised|better|final|full|instead|alternativ\w+|or)\b"
)
_TAG = regex.compile(
    r"</?(?:p|br|hr|a|b|i|u|em|strong|span|div|ul|ol|li|h[1-6]|img|table|t[rdh])(?:\s[^<>]*+)?/?>"
)


class Block(NamedTuple):
    language: str
    body: str
    lead: str  # the line of text before it
    lines: range

    @property
    def is_example(self) -> bool:
        return bool(_EXAMPLE.search(self.lead))

    @property
    def replaces(self) -> bool:
        """Whether it is offered in place of the block before it."""
        return bool(_REPLACES.search(self.lead))


@lru_cache(maxsize=4)  # each check reads the same draft
def _tokens(text: str) -> list[Token]:
    return _PARSER.parse(text)


def blocks(text: str) -> list[Block]:
    """The fenced blocks. The last one need not be closed."""
    found, lead = [], ""
    for token in _tokens(text) if "```" in text or "~~~" in text else ():
        body, lines = textwrap.dedent(token.content).strip("\n"), range(*token.map or [0])
        if token.type == "inline":
            lead = token.content.rpartition("\n")[2]
        elif token.type == "fence" and body.strip():
            found.append(Block(token.info.strip().partition(" ")[0].lower(), body, lead, lines))
            lead = ""
        elif token.type == "code_block" and body.startswith(("```", "~~~")):  # an indented fence
            found += [inner._replace(lead=lead, lines=lines) for inner in blocks(body)]
    return found


def regions(text: str) -> Iterator[tuple[Literal["heading", "text", "code"], int, int]]:
    """The blocks that hold words, each with where its lines start and end."""
    starts = [0, *(found.end() for found in regex.finditer(r"\r\n?|\n", text)), len(text)]
    tokens = _tokens(text)
    for place, token in enumerate(tokens):
        first, last = token.map or (0, 0)
        if token.type == "fence":
            yield "code", starts[first + 1], starts[first + 1 + len(whole_lines(token.content))]
        elif token.type in ("inline", "code_block"):
            is_heading = tokens[place - 1].type == "heading_open"
            yield "heading" if is_heading else "text", starts[first], starts[last]


def _in_fences(text: str, change: Callable[[str], str]) -> str:
    fenced = {line for block in blocks(text) for line in block.lines}
    lines = enumerate(regex.split(r"\r\n?|\n", text))
    return "\n".join(change(line) if place in fenced else line for place, line in lines)


def outside_fences(text: str) -> str:
    return _in_fences(text, lambda line: "")


def in_code(text: str, change: Callable[[str], str]) -> str:
    """The text with a change made to its code, fenced or inline."""
    return _INLINE_CODE.sub(lambda found: change(found[0]), _in_fences(text, change))


def without_code(text: str) -> str:
    return in_code(text, lambda code: "code")


def visible(text: str, *, body_only: bool = False) -> str:
    """The words on the page, without markup and link targets; or without headings and code too."""
    if not _MARKUP.search(text):  # parsing costs more than all the rest of a round
        return text
    parts, tokens = [], _tokens(text)
    for place, token in enumerate(tokens):
        is_body = token.type != "fence" and tokens[place - 1].type != "heading_open"
        if token.content and (is_body or not body_only):
            shown = ("\n" if "break" in x.type else x.content for x in token.children or [token])
            parts.append(_TAG.sub(" ", "".join(shown)).removeprefix("[x] "))
    return "\n\n".join(parts)
