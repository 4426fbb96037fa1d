"""The fenced code blocks of a model's reply, each with the line that introduces it."""

import textwrap
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import regex

from reflection_graph.documents.patterns import lazy_pattern

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_ANNOUNCES_EXAMPLE = lazy_pattern(
    r"(?i)\b(?:examples?|usage|tests?|testing|demo\w*|e\.g)\b(?! (?:impl|solution|query))"
)
_ANNOUNCES_REPLACEMENT = lazy_pattern(
    r"(?i)\b(?:after|now|fixed|correct\w*|updated|revised|better|final|full|instead|alternativ\w+|or)\b"
)


class Fence(NamedTuple):
    language: str
    body: str
    lead: str  # the line of text before it
    lines: range  # of the reply

    @property
    def is_example(self) -> bool:
        return bool(_ANNOUNCES_EXAMPLE.search(self.lead))

    @property
    def may_replace(self) -> bool:
        """Whether it seems to be offered in place of the block before it."""
        return bool(_ANNOUNCES_REPLACEMENT.search(self.lead))


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Unlike a document's author, a model puts fences directly inside tags.
    return MarkdownIt().disable(["html_block", "html_inline", "reference"])


def find_fences(reply: str) -> list[Fence]:
    """The fenced blocks that hold something. The last one need not be closed."""
    if "```" not in reply and "~~~" not in reply:
        return []
    fences = []
    lead = ""
    for token in _parser().parse(reply):
        body = textwrap.dedent(token.content).strip("\n")
        lines = range(*token.map or [0])
        if token.type == "inline":
            lead = token.content.rpartition("\n")[2]
        elif token.type == "fence" and body.strip():
            language = token.info.strip().partition(" ")[0].lower()
            fences.append(Fence(language, body, lead, lines))
            lead = ""
        elif token.type == "code_block" and body.startswith(("```", "~~~")):  # an indented fence
            fences += [inner._replace(lead=lead, lines=lines) for inner in find_fences(body)]
    return fences


def outside_fences(reply: str) -> str:
    """The reply with the lines of its fenced blocks left empty."""
    fenced = {line for fence in find_fences(reply) for line in fence.lines}
    lines = enumerate(regex.split(r"\r\n?|\n", reply))
    return "\n".join("" if number in fenced else line for number, line in lines)
