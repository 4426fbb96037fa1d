"""The blocks of a Markdown text.

The parser reads a *masked* copy of the source, of the same length. What it would misread is replaced
there by something harmless, so its offsets hold for the source too.
"""

from collections.abc import Callable, Iterator, Mapping
from itertools import groupby
from typing import Any

import regex

from reflection_graph.documents.markup import html
from reflection_graph.documents.markup.blocks import Block, Parsed, Piece
from reflection_graph.documents.markup.markdown.front_matter import (
    find_front_matter,
    read_front_matter,
)
from reflection_graph.documents.markup.markdown.inline import read_inline, split_off_code
from reflection_graph.documents.markup.markdown.tree import Node, parse_tree
from reflection_graph.documents.markup.offsets import Dedented, relocate
from reflection_graph.documents.patterns import lazy_pattern

_CONTAINERS = {"BlockQuote", "List", "Item", "FootnoteDefinition"}
_BLOCKS = {*_CONTAINERS, "Paragraph", "Heading", "Table", "CodeBlock", "HtmlBlock", "Rule"}
# The directives of MyST and its extensions whose content is prose. Any other's is code.
PROSE_DIRECTIVE = (
    r"(?:admonition|attention|caution|danger|error|hint|important|note|seealso|tip|warning|todo"
    r"|version(?:added|changed|removed)|deprecated|topic|sidebar|margin|epigraph|highlights|pull-quote"
    r"|container|div|only|figure|table|list-table|dropdown|toggle|card|card-carousel|grid|grid-item"
    r"|grid-item-card|tab-set|tab-item|tabs|tab)"
)
_PROSE_FENCE = lazy_pattern(rf"\{{{PROSE_DIRECTIVE}\}}")
# The options with which a directive's content begins.
_OPTIONS = lazy_pattern(
    r"(?:[ \t]*+:[\w-]++:[^\n]*+\n(?:[ \t]++[^\s:][^\n]*+\n)*+)++|[ \t]*+---\s(?s:.*?)\n[ \t]*+---\s"
)
_OPTIONS_AFTER_COLONS = lazy_pattern(
    r"(?m)^[ \t]*+:{3,}+ ?\{\w[^\n]*+\n\K(?:[ \t]*+:[\w-]++:[^\n]*+\n)++"
)
# A line of MkDocs, whose content is indented: `!!! note "Title"` or `=== "Tab"`.
_ADMONITION = (
    r"""(?P<indents>(?:!!!|\?\?\?\+?) +\w[\w -]*+|===\+? +(?="))(?:"(?P<title>[^\n]*)")?"""
)
# A line of Docusaurus and others: `:::tip[Title]`, `:::tip Title`, `::: a.module` or `:::`.
_TITLED = r"\w++|\{(?:admonition|dropdown|card|grid-item-card|topic|sidebar)\}"
_FENCED_DIRECTIVE = (
    rf"(?::{{3,}}+|///(?= |$))(?: ?(?:{_TITLED})[\[ ](?P<title>[^\]\n{{]++))?[^\n]*+"
)
_DIRECTIVE = lazy_pattern(rf"(?m)^[ \t]*+\K(?:{_ADMONITION}[ \t\r]*+$|{_FENCED_DIRECTIVE})")
# The colon of "[Name]: Sam", which is a line of text, unlike "[docs]: docs.md".
_FALSE_DEFINITION = lazy_pattern(
    r"(?m)^[ \t>]*+\[(?!\^)(?P<label>[^\[\]\n]++)\]\K:(?=[ \t]*+[^\s/#:<]++(?:\s|\Z))(?!\s*+\S*\w\.\w)"
)
_MAY_BE_FALSE = lazy_pattern(r"\]:[ \t]*+[^\s/#:<]++(?!\S)")  # which is quicker to find
_DEFINITION_LINES = lazy_pattern(r"(?m)(?:^[ \t>]*+\[(?!\^)[^\[\]\n]++\]:[^\n]*+\n?)++")
_USED_LABEL = lazy_pattern(r"\]\[([^\[\]\n]++)(?=\])")


def _blanked(match: regex.Match[str]) -> str:
    return regex.sub(r"[^\n]", " ", match[0])


def _mask_false_definitions(lines: str, used_labels: set[str]) -> str:
    """Make text of lines that look like definitions of links, unless one of them plainly is one."""
    colons = _FALSE_DEFINITION.finditer(lines)
    unused = sum(colon["label"] not in used_labels for colon in colons)
    are_all_false = unused == lines.rstrip("\n").count("\n") + 1
    return _FALSE_DEFINITION.sub(";", lines) if are_all_false else lines


class Reader:
    """Reads one source. `stand_ins` are the pieces that `masked` has filled in, by their start."""

    def __init__(
        self,
        source: str,
        masked: str,
        stand_ins: Mapping[int, Piece] | None = None,
        *,
        has_indented_code: bool = True,
    ) -> None:
        self._source = source
        self._stand_ins = stand_ins or {}
        self._has_indented_code = has_indented_code
        masked = regex.sub(r"\r(?!\n)", "\n", masked)
        self._directives: dict[int, regex.Match[str]] = {}
        if any(sign in masked for sign in (":::", "!!!", "???", "===", "///")):
            masked = _OPTIONS_AFTER_COLONS.sub(_blanked, masked)
            self._directives = {line.start(): line for line in _DIRECTIVE.finditer(masked)}
            # A thematic break ends a paragraph, as a directive does.
            masked = _DIRECTIVE.sub(lambda line: "___".ljust(len(line[0])), masked)
        used_labels = set(_USED_LABEL.findall(source))
        if _MAY_BE_FALSE.search(masked):
            masked = _DEFINITION_LINES.sub(
                lambda x: _mask_false_definitions(x[0], used_labels), masked
            )
        self._masked = masked
        self._faults: list[str] = []

    def read(self) -> Parsed:
        front_matter = find_front_matter(self._source)
        blocks = read_front_matter(front_matter) if front_matter else []
        body_start = front_matter.end() if front_matter else 0
        blocks += self._read_part(self._masked[body_start:], lambda at: at + body_start, depth=0)
        return Parsed(blocks, self._faults)

    def _read_part(self, text: str, to_source: Callable[[int], int], depth: int) -> list[Block]:
        return list(self._read_nodes(parse_tree(text, to_source, depth), depth))

    def _read_nodes(self, nodes: list[Node], depth: int) -> Iterator[Block]:
        previous = None
        for is_block, run in groupby(nodes, key=lambda node: node.name in _BLOCKS):
            if not is_block:  # the text of a tight list's item has no paragraph around it
                yield from self._prose("paragraph", list(run))
                continue
            for node in run:
                if self._is_indented_content(node, previous):
                    line_start = self._masked.rfind("\n", 0, node.start) + 1
                    part = Dedented(self._masked, line_start, node.end)
                    yield from self._read_part(part.text, part.to_source, depth + 1)
                else:
                    yield from self._read_node(node, depth)
                previous = node

    def _is_indented_content(self, node: Node, previous: Node | None) -> bool:
        """Whether what the parser took for indented code is the content of an admonition or a tag."""
        if node.name != "CodeBlock" or node.value != "Indented":
            return False
        directive = self._directives.get(previous.start) if previous else None
        if self._has_indented_code and not (directive and directive["indents"]):
            return False
        line_start = self._masked.rfind("\n", 0, node.start) + 1
        return self._masked[line_start : node.start].isspace()

    def _read_node(self, node: Node, depth: int) -> list[Block]:
        if node.name == "Paragraph":
            return self._prose("paragraph", node.children)
        if node.name == "Heading":
            return self._prose("heading", node.children, pinned=True, is_section=True)
        if node.name == "Table":
            return self._table(node)
        if node.name == "CodeBlock":
            return self._code(node, depth)
        if node.name == "HtmlBlock":
            return self._html(node)
        if node.name == "Rule":
            return self._directive_title(node)
        if node.name == "List":
            return self._list(node, depth)
        blocks = list(self._read_nodes(node.children, depth + 1))
        if blocks and node.name == "FootnoteDefinition":
            blocks[0] = blocks[0]._replace(pinned=True)
        return blocks

    def _prose(self, kind: Any, nodes: list[Node], **traits: Any) -> list[Block]:
        pieces = read_inline(nodes, self._source, self._stand_ins)
        return [Block(kind, pieces, **traits)] if pieces else []

    def _list(self, node: Node, depth: int) -> list[Block]:
        has_bullets = node.value is None  # a numbered list has its first number here
        blocks = []
        for item in node.children:
            item_blocks = list(self._read_nodes(item.children, depth + 1))
            if item_blocks:
                first = item_blocks[0]
                item_blocks[0] = first._replace(
                    bullet=first.bullet or has_bullets, pinned=first.pinned or len(item_blocks) > 1
                )
            blocks += item_blocks
        return blocks

    def _table(self, node: Node) -> list[Block]:
        blocks = []
        titles: dict[int, str] = {}
        for row in node.children:
            span = (row.start, row.start + len(self._source[row.start : row.end].rstrip()))
            for column, cell in enumerate(row.children):
                title = titles.get(column, "")
                cells = self._prose(
                    "cell", cell.children, pinned=True, row=span, column_title=title
                )
                if cells and row.name == "TableHead":
                    titles[column] = cells[0].text
                blocks += cells
        return blocks

    def _code(self, node: Node, depth: int) -> list[Block]:
        is_indented = node.value == "Indented"
        content_end = node.children[-1].end if node.children else node.start + 3
        is_closed = self._source[content_end : node.end].rstrip().endswith(("```", "~~~"))
        if not is_indented and not is_closed:
            self._faults.append("a code block is never closed")
        start = node.children[0].start if node.children else content_end
        code = self._source[start:content_end].rstrip()
        if not code:
            return []
        if not is_indented and _PROSE_FENCE.match(node.value["Fenced"]):
            return self._directive_content(start, start + len(code), depth)
        piece = Piece("code", start, start + len(code), code)
        return [Block("code", [piece], pinned=True, indented=is_indented)]

    def _directive_content(self, start: int, end: int, depth: int) -> list[Block]:
        start = self._masked.rfind("\n", 0, start) + 1
        if options := _OPTIONS.match(self._masked, start, end + 1):
            start = options.end()
        if start >= end:
            return []
        part = Dedented(self._masked, start, end)
        blocks = self._read_part(part.text, part.to_source, depth + 1)
        return [block._replace(pinned=True) for block in blocks[:1]] + blocks[1:]

    def _html(self, node: Node) -> list[Block]:
        parsed = html.FORMAT.read(self._source[node.start : node.end])
        self._faults += parsed.faults
        blocks = relocate(parsed.blocks, lambda offset: offset + node.start)
        return [
            block._replace(pieces=split_off_code(block.pieces, self._source)) for block in blocks
        ]

    def _directive_title(self, node: Node) -> list[Block]:
        directive = self._directives.get(node.start)
        if not directive or not (directive["title"] or "").strip():
            return []
        start, end = directive.span("title")
        title = Piece("text", start, end, self._source[start:end])
        return [Block("heading", split_off_code([title], self._source), pinned=True)]
