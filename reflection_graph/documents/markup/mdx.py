"""MDX: Markdown with imports, JSX tags and expressions, and without indented code.

A scanner finds the JavaScript, which is then masked so that the Markdown parser can read the rest.
"""

from collections.abc import Iterator

import regex

from reflection_graph.documents.markup import markdown
from reflection_graph.documents.markup.blocks import (
    Format,
    Parsed,
    Piece,
    Unreadable,
    require_depth,
)
from reflection_graph.documents.markup.markdown.front_matter import find_front_matter
from reflection_graph.documents.markup.markdown.masking import FENCED_CODE, INLINE_CODE, read_around
from reflection_graph.documents.patterns import lazy_pattern

_NEXT = lazy_pattern(
    # Markdown in which a bracket or a brace starts no JavaScript.
    rf"(?P<skip>{FENCED_CODE}|{INLINE_CODE}"
    r"|\\.|(?m:^[ \t]*+:::[^\n]*+)|\{#[\w-]++\}|\]\([^\s()]*+\)|(?s:\$\$.*?\$\$))"
    r"|(?P<comment><!--(?s:.*?)-->|\{\s*+/\*(?s:.*?)\*/\s*+\})"
    r"|(?P<element><(?P<name>pre|script|style|svg|Code|CodeBlock|Mermaid)\b(?s:.*?)</(?P=name)>)"
    r"|(?P<module>(?<=\A|\n[ \t\r]*\n|---\r?\n)(?:import|export)(?=[\s{*]))"
    r"|(?P<tag><(?=/?>|/?[A-Za-z][\w.-]*+[\s/>]))"
    r"|(?P<expression>\{)"
)
# What matters in finding the end of JavaScript: strings, comments, brackets and blank lines.
_TOKEN = lazy_pattern(
    r"""(?<![\w])"(?:[^"\\\n]|\\.)*+"|(?<![\w])'(?:[^'\\\n]|\\.)*+'|(?<==)"[^"]*+"|"""
    r"`(?:[^`\\]|(?s:\\.))*+`|/\*(?s:.*?)\*/|(?<=\s)//[^\n]*+|[{}>]|\n[ \t\r]*+(?=\n)"
)


def read(source: str) -> Parsed:
    front_matter = find_front_matter(source)
    scripts = list(_find_javascript(source, front_matter.end() if front_matter else 0))
    parsed = read_around(scripts, source, source, has_indented_code=False)
    return Parsed(parsed.blocks, [*parsed.faults, *_unpaired_tags(scripts, source)])


def _find_javascript(source: str, offset: int) -> Iterator[Piece]:
    while found := _NEXT.search(source, offset):
        offset = found.end()
        if found["comment"]:
            yield Piece("comment", found.start(), offset)
        elif found["element"]:
            yield Piece("target", found.start(), offset)
        elif found["expression"]:
            offset = _find_end(source, found.start(), closer="}")
            yield Piece("code", found.start(), offset, source[found.start() : offset])
        elif not found["skip"]:
            offset = _find_end(source, found.start(), closer=">" if found["tag"] else "\n")
            yield Piece("target", found.start(), offset)


def _find_end(source: str, start: int, closer: str) -> int:
    """The end of the JavaScript at `start`: the first `closer` outside its braces and strings."""
    depth = 0
    for token in _TOKEN.finditer(source, start):
        if token[0] == "{":
            depth += 1
            require_depth(depth)
        elif token[0] == "}":
            depth -= 1
        if depth <= 0 and token[0][0] == closer:
            return token.start() if closer == "\n" else token.end()
    if closer == "\n" and depth <= 0:
        return len(source)
    line = source.count("\n", 0, start) + 1
    raise Unreadable(f"the {source[start]} in line {line} is never closed")


def _unpaired_tags(scripts: list[Piece], source: str) -> list[str]:
    """A fault for each name that is opened more often than it is closed, or the other way round."""
    balance: dict[str, int] = {}
    for piece in scripts:
        tag = regex.fullmatch(
            r"(?s)<(/?)([\w.-]*+)(?!.*</).*(?<!/)>", source[piece.start : piece.end]
        )
        if tag and piece.kind == "target":
            balance[tag[2]] = balance.get(tag[2], 0) + (-1 if tag[1] else 1)
    return [f"the tag <{name}> has no partner" for name, count in balance.items() if count]


def escape(text: str) -> str:
    return markdown.escape(text).replace("{", "\\{")


FORMAT = Format("MDX", read, escape)
