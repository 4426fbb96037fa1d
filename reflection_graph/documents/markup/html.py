"""HTML, whole or in fragments, with the tags and templates that real pages have."""

import html
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from html.entities import html5
from html.parser import HTMLParser
from typing import Literal, NamedTuple

import regex

from reflection_graph.documents.markup import templates
from reflection_graph.documents.markup.blocks import (
    Block,
    Format,
    Parsed,
    Piece,
    Unreadable,
    require_depth,
)
from reflection_graph.documents.markup.editing import replace_spans
from reflection_graph.documents.markup.plain import text_pieces
from reflection_graph.documents.patterns import lazy_pattern


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


CODE_TAGS = _names("code kbd samp tt var")
VOID_TAGS = _names("area base br col embed hr img input link meta param source track wbr")
INLINE_TAGS = CODE_TAGS | _names(
    "a abbr acronym b bdi bdo big br cite data del dfn em font i img input ins label mark nobr "
    "picture q rp rt ruby s small source span strike strong sub sup time u wbr"
)
_EMPHASIS_TAGS = _names("b em i strong")
_HEADING_TAGS = _names("h1 h2 h3 h4 h5 h6 title")
_CELL_TAGS = _names("td th")
_LIST_TAGS = _names("menu ol ul")
_TABLE_SECTIONS = _names("tbody tfoot thead")
_RAW_TEXT_TAGS = _names("script style textarea xmp")
_NO_PROSE_TAGS = CODE_TAGS | _RAW_TEXT_TAGS | _names("math pre svg")
_NO_PROSE_CLASSES = _names("math mermaid")
_ENDS_A_PARAGRAPH = (_HEADING_TAGS - {"title"}) | _names(
    "address article aside blockquote center dd details dialog div dl dt fieldset figcaption "
    "figure footer form header hgroup hr li main menu nav ol p pre search section summary table ul"
)
_OPTIONAL_END_TAGS = _names(
    "body caption colgroup dd dt head html li optgroup option p rp rt tbody td tfoot th thead tr"
)
_BLOCK_TAGS = (
    _ENDS_A_PARAGRAPH | _RAW_TEXT_TAGS | (_OPTIONAL_END_TAGS - INLINE_TAGS) | {"legend", "title"}
)

MAX_BROKEN_TAGS = 20  # each costs a scan to the end of the source
MAX_TITLED_COLUMNS = 100


class _ImpliedEnd(NamedTuple):
    """One of `starts` ends an open one of `ends`, unless one of `barriers` lies between them."""

    starts: frozenset[str]
    ends: frozenset[str]
    barriers: frozenset[str]


_IMPLIED_ENDS = [
    _ImpliedEnd(_ENDS_A_PARAGRAPH, _names("p"), _names("button object svg table template")),
    _ImpliedEnd(_names("li"), _names("li"), _LIST_TAGS | {"table"}),
    _ImpliedEnd(_names("dd dt"), _names("dd dt"), _names("dl table")),
    _ImpliedEnd(_CELL_TAGS, _CELL_TAGS | {"caption"}, _names("table")),
    _ImpliedEnd(_TABLE_SECTIONS | {"tr"}, _CELL_TAGS | {"caption"}, _names("table")),
    _ImpliedEnd(_TABLE_SECTIONS | {"tr"}, _names("colgroup tr"), _names("table")),
    _ImpliedEnd(_TABLE_SECTIONS, _TABLE_SECTIONS, _names("table")),
    _ImpliedEnd(_names("optgroup option"), _names("option"), _names("select")),
    _ImpliedEnd(_names("optgroup"), _names("optgroup"), _names("select")),
    _ImpliedEnd(_names("body"), _names("head"), _names("template")),
]

# `{{ x }}`, `{% x %}`, `{# x #}`, `<% x %>` and `<?php x ?>`. A scan stops at the next opener of
# its kind, which keeps the time linear. Only in quotes or in PHP may a template hold an end tag,
# so `<code>{{</code> and <code>}}</code>` is none.
_TEMPLATE = lazy_pattern(
    r"""
    (?(DEFINE) (?P<part> "[^"\n{}%]*+" | '[^'\n{}%]*+' | (?!</\w|-->). ))
      \{\{\{? (?: (?!\{\{|\}\}) (?&part) )*+ \}\}\}?
    | \{%     (?: (?!\{%|%\})   (?&part) )*+ %\}
    | \{\#    (?: (?!\{\#|\#\}) . )*+        \#\}
    | <%      (?: (?!<%|%>)     . )*+        %>
    | <\?     (?: (?!<\?|\?>)   . )*+        \?>
    | <\?php\b (?: (?!<\?) . )*+ \Z
    """,
    regex.VERBOSE | regex.DOTALL,
)
# The tags of a page's template that only say when or where its text is shown.
_AROUND_PROSE = _names(
    "if unless case for block macro call with autoescape spaceless filter trans blocktrans "
    "blocktranslate cache language localize"
)
_MASK = "\x1a"  # stands for each character of a template, so that the parser sees no tags in it
# Within text whose templates are masked: a URL without the punctuation after it, or an entity.
_CODE_OR_ENTITY = lazy_pattern(
    rf"""
      (?P<code> \b(?:(?:https?|ftp|file)://|mailto:|www\.) [^\s<>"]* [\w/=\#{_MASK}] | {_MASK}+ )
    | & (?: \#[0-9]{{1,8}};? | \#[xX][0-9a-fA-F]{{1,8}};? | (?P<name> [a-zA-Z0-9]{{2,32}};? ) )
    """,
    regex.VERBOSE,
)
_FRONT_MATTER = lazy_pattern(r"\ufeff?---\r?\n(?:[^\n]*+\n)*?---\r?(?:\n|\Z)|\ufeff")


class _Token(NamedTuple):
    kind: Literal["start", "empty", "end", "text", "comment", "declaration", "broken"]
    start: int
    end: int
    name: str = ""
    attributes: Mapping[str, str | None] = {}


class _Tokenizer(HTMLParser):
    """Lists the tokens from an offset on, up to the first that never ends."""

    # Versions of Python differ in these.
    CDATA_CONTENT_ELEMENTS = tuple(_RAW_TEXT_TAGS)  # type: ignore[misc]
    RCDATA_CONTENT_ELEMENTS = ()  # type: ignore[misc]

    def __init__(self, source: str, offset: int) -> None:
        super().__init__()
        line_ends = regex.finditer("\n", source, pos=offset)
        self._line_starts = [offset, *(match.end() for match in line_ends)]
        self.tokens: list[_Token] = []
        # `close` is not called, as it takes quadratic time on tags that never end.
        self.feed(source[offset:])
        self.stop = self._end_last_token()

    def _end_last_token(self) -> int:
        line, column = self.getpos()
        offset = self._line_starts[line - 1] + column
        if self.tokens:
            self.tokens[-1] = self.tokens[-1]._replace(end=offset)
        return offset

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        kind: Literal["start", "empty"] = "empty" if tag in VOID_TAGS else "start"
        self.tokens.append(_Token(kind, self._end_last_token(), 0, tag, dict(attrs)))

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.tokens.append(_Token("empty", self._end_last_token(), 0, tag))

    def handle_endtag(self, tag: str) -> None:
        self.tokens.append(_Token("end", self._end_last_token(), 0, tag))

    def handle_data(self, data: str) -> None:
        self.tokens.append(_Token("text", self._end_last_token(), 0))

    def handle_comment(self, data: str) -> None:
        self.tokens.append(_Token("comment", self._end_last_token(), 0))

    def handle_decl(self, decl: str) -> None:
        self.tokens.append(_Token("declaration", self._end_last_token(), 0))

    def handle_pi(self, data: str) -> None:
        self.handle_decl(data)


def _tokenize(source: str, faults: list[str]) -> Iterator[_Token]:
    """Yield the tokens, and read on after a tag that never ends."""
    # The parser raises an error on some entities and on some of `<![`, and drops `</>` in silence.
    source = source.replace("&", "_").replace("<![", "<!_").replace("</>", "<!>")
    front_matter = _FRONT_MATTER.match(source)
    offset = front_matter.end() if front_matter else 0
    last_tag_end = source.rfind(">")
    for _ in range(MAX_BROKEN_TAGS + 1):
        tokenizer = _Tokenizer(source, offset)
        yield from tokenizer.tokens
        stop = tokenizer.stop
        if stop == len(source):
            return
        is_raw_text = tokenizer.cdata_elem is not None
        if not is_raw_text and source.startswith("<!--", stop):
            faults.append("a comment is never closed")
            yield _Token("comment", stop, len(source))
            return
        if is_raw_text or stop > last_tag_end:
            yield _Token("text", stop, len(source))
            return
        faults.append("a quotation mark in a tag is never closed")
        offset = source.index(">", stop) + 1
        yield _Token("broken", stop, offset)
    line = source.count("\n", 0, offset) + 1
    raise Unreadable(
        f"By line {line}, over {MAX_BROKEN_TAGS} tags have an unclosed quotation mark."
    )


@dataclass
class _Table:
    titles: dict[int, str] = field(default_factory=dict)  # by column
    row_count: int = 0
    filled_until: dict[int, int] = field(
        default_factory=dict
    )  # by column, the last row with a cell
    next_column: int = 0

    def start_row(self) -> None:
        self.row_count += 1
        self.next_column = 0

    def place_cell(self, tag: _Token) -> range:
        """Take the columns that the row's next cell covers."""
        first = self.next_column
        while self.filled_until.get(first, -1) >= self.row_count:
            first += 1
        self.next_column = min(first + _count_spanned(tag, "colspan"), MAX_TITLED_COLUMNS)
        columns = range(first, self.next_column)
        for column in columns:
            self.filled_until[column] = self.row_count + _count_spanned(tag, "rowspan") - 1
        return columns


def _count_spanned(tag: _Token, attribute: str) -> int:
    number = regex.match(r"[1-9][0-9]{0,4}", tag.attributes.get(attribute) or "")
    return int(number[0]) if number else 1


@dataclass
class _Cell:
    is_header: bool
    columns: range
    block_indexes: list[int] = field(default_factory=list)


@dataclass
class _Element:
    tag: _Token
    is_inline: bool
    depth: int  # inline elements do not count, as tag soup leaves any number of them open
    piece_index: int = 0  # of its start tag, in the block where that stands
    table: _Table = field(default_factory=_Table)
    cells: list[_Cell] = field(default_factory=list)  # of a row; of a cell, that cell itself


def _holds_no_prose(tag: _Token) -> bool:
    classes = (tag.attributes.get("class") or "").split()
    is_submitted = tag.name == "option" and "value" not in tag.attributes
    return tag.name in _NO_PROSE_TAGS or is_submitted or not _NO_PROSE_CLASSES.isdisjoint(classes)


def _mask_templates(source: str) -> str:
    tags = (match.span() for match in _TEMPLATE.finditer(source))
    spans = templates.with_content(tags, source, _AROUND_PROSE)
    return replace_spans(source, {(start, end): _MASK * (end - start) for start, end in spans})


class _Reader:
    """Follows the open elements, and ends a block at each tag that is not inline."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.masked = _mask_templates(source)
        self.blocks: list[Block] = []
        self.faults: list[str] = []
        self.open: list[_Element] = []
        self.positions: dict[str, list[int]] = defaultdict(list)  # in `open`, by name
        self.pieces: list[Piece] = []  # of the block that is being read
        self.has_content = False  # those pieces hold something that is seen
        self.is_bullet_due = False
        self.code: _Element | None = None  # the outermost open element that holds no prose
        self.code_text: list[str] = []

    def read(self) -> Parsed:
        for token in _tokenize(self.masked, self.faults):
            if token.kind in ("start", "empty"):
                self._read_start_tag(token)
            elif token.kind == "end":
                self._read_end_tag(token)
            elif token.kind == "text":
                self._read_text(token)
            elif self.code:
                continue
            elif token.kind == "comment":
                self.pieces.append(Piece("comment", token.start, token.end))
            else:
                self._end_block()
        self._close_from(0, len(self.source))
        self._end_block()
        return Parsed(self.blocks, self.faults)

    def _innermost_position(self, names: Iterable[str]) -> int:
        return max((self.positions[name][-1] for name in names if self.positions[name]), default=-1)

    def _innermost(self, names: Iterable[str]) -> _Element | None:
        position = self._innermost_position(names)
        return self.open[position] if position >= 0 else None

    def _is_inline(self, name: str) -> bool:
        """A button, a formula or a custom element is inline only within running text."""
        return name in INLINE_TAGS or (self.has_content and name not in _BLOCK_TAGS)

    def _read_text(self, token: _Token) -> None:
        if self.code and self.code.tag.name in _RAW_TEXT_TAGS:
            self.code_text.append(self.source[token.start : token.end])
            return
        for piece in self._split_text(token):
            if self.code:
                is_verbatim = self.code.tag.name == "pre" and piece.text == " "
                spelled = self.source[piece.start : piece.end]
                self.code_text.append(spelled if is_verbatim else piece.text)
            else:
                self._add(piece)

    def _split_text(self, token: _Token) -> Iterator[Piece]:
        offset = token.start
        for match in _CODE_OR_ENTITY.finditer(self.masked, token.start, token.end):
            if match["name"] and match["name"] not in html5:
                continue
            yield from text_pieces(self.source, offset, match.start())
            offset = match.end()
            if match["code"]:
                yield Piece("code", *match.span(), self.source[match.start() : offset])
            else:
                yield Piece("text", *match.span(), html.unescape(match[0]))
        yield from text_pieces(self.source, offset, token.end)

    def _add(self, piece: Piece) -> None:
        follows_a_break = bool(self.pieces) and self.pieces[-1].text == "\n"
        if follows_a_break and piece.kind == "text" and piece.text == " ":
            self.pieces[-1] = self.pieces[-1]._replace(end=piece.end)
            return
        self.pieces.append(piece)
        if piece.kind == "code" or piece.text.strip():
            self.has_content = True

    def _add_tag(self, tag: _Token, *, is_inline: bool) -> None:
        if self.code:
            if tag.name == "br":
                self.code_text.append("\n")
        elif tag.name == "br":
            self._add(Piece("text", tag.start, tag.end, "\n"))
        elif is_inline:
            self._add(Piece("target", tag.start, tag.end))
        else:
            self._end_block()

    def _read_start_tag(self, tag: _Token) -> None:
        for rule in _IMPLIED_ENDS:
            if tag.name in rule.starts:
                position = self._innermost_position(rule.ends)
                if position > self._innermost_position(rule.barriers):
                    self._close_from(position, tag.start)
        is_inline = self._is_inline(tag.name)
        self._add_tag(tag, is_inline=is_inline)
        if tag.kind == "empty":
            return
        outer_depth = self.open[-1].depth if self.open else 0
        depth = outer_depth + 1 if tag.name in _BLOCK_TAGS else outer_depth
        require_depth(depth)
        element = _Element(tag, is_inline, depth, piece_index=len(self.pieces) - 1)
        if _holds_no_prose(tag) and not self.code:
            self.code = element
        elif tag.name == "li":
            enclosing_list = self._innermost(_LIST_TAGS)
            self.is_bullet_due = not enclosing_list or enclosing_list.tag.name != "ol"
        elif tag.name == "tr" or tag.name in _CELL_TAGS:
            self._place_in_table(element)
        self.positions[tag.name].append(len(self.open))
        self.open.append(element)

    def _read_end_tag(self, tag: _Token) -> None:
        position = self._innermost_position([tag.name])
        if position < 0:
            self.faults.append(f"</{tag.name}> closes nothing")
            self._add_tag(tag, is_inline=self._is_inline(tag.name))
            return
        self._close_from(position + 1, tag.start)
        self._close_innermost(tag)

    def _close_from(self, position: int, offset: int) -> None:
        """Close the open elements from `position` inwards, which have no end tags."""
        while len(self.open) > position:
            name = self.open[-1].tag.name
            if name not in _OPTIONAL_END_TAGS:
                self.faults.append(f"<{name}> is never closed")
            self._close_innermost(_Token("end", offset, offset, name))

    def _close_innermost(self, end_tag: _Token) -> None:
        element = self.open[-1]
        if element is self.code:
            self._end_code(element, end_tag)
        elif self.code:
            pass
        elif not element.is_inline:
            self._end_block()
        elif end_tag.start < end_tag.end:
            self._end_inline(element, end_tag)
        self.open.pop()
        self.positions[end_tag.name].pop()
        if end_tag.name == "tr":
            self._end_row(element, end_tag.end)
        elif end_tag.name == "li":
            self.is_bullet_due = False

    def _end_inline(self, element: _Element, end_tag: _Token) -> None:
        is_in_this_block = bool(self.pieces) and self.pieces[0].start <= element.tag.start
        if not is_in_this_block:
            self._add(Piece("target", end_tag.start, end_tag.end))
            return
        is_emphasis = end_tag.name in _EMPHASIS_TAGS and not element.tag.attributes
        kind: Literal["mark", "target"] = "mark" if is_emphasis else "target"
        opening = self.pieces[element.piece_index]
        self.pieces[element.piece_index] = opening._replace(kind=kind, nesting=1)
        self._add(Piece(kind, end_tag.start, end_tag.end, nesting=-1))

    def _end_code(self, element: _Element, end_tag: _Token) -> None:
        text = "".join(self.code_text)
        self.code = None
        self.code_text = []
        if element.is_inline:
            self.pieces.pop()  # the start tag, which becomes a part of the code
            self.pieces.append(Piece("code", element.tag.start, end_tag.end, text))
            self.has_content = True
        elif element.tag.end < end_tag.start:
            self.blocks.append(Block("code", [Piece("code", element.tag.end, end_tag.start, text)]))

    def _end_block(self) -> None:
        if self.has_content:
            self._add_prose_block()
        else:
            comments = [piece for piece in self.pieces if piece.kind == "comment"]
            self.blocks.extend(Block("comment", [comment]) for comment in comments)
        self.pieces = []
        self.has_content = False

    def _add_prose_block(self) -> None:
        filled = [
            index
            for index, piece in enumerate(self.pieces)
            if piece.kind != "text" or piece.text.strip()
        ]
        pieces = self.pieces[filled[0] : filled[-1] + 1]
        block = Block("paragraph", pieces, bullet=self.is_bullet_due, pinned=True)
        self.is_bullet_due = False
        container = self._innermost(_HEADING_TAGS | _CELL_TAGS)
        if container and container.cells:
            container.cells[0].block_indexes.append(len(self.blocks))
            # A fragment may lack the row, and then the cell's text is all that is known of it.
            block = block._replace(kind="cell", row=(block.start, block.end))
        elif container:
            block = block._replace(kind="heading")
        self.blocks.append(block)

    def _place_in_table(self, element: _Element) -> None:
        parent = self._innermost(["table", "tr"])
        if parent:
            element.table = parent.table
        if element.tag.name == "tr":
            element.table.start_row()
            return
        section = self._innermost(["table", "thead"])
        is_in_head = section is not None and section.tag.name == "thead"
        cell = _Cell(is_in_head or element.tag.name == "th", element.table.place_cell(element.tag))
        element.cells.append(cell)
        if parent:
            parent.cells.append(cell)

    def _end_row(self, row: _Element, end: int) -> None:
        is_header_row = all(cell.is_header for cell in row.cells)
        titles = row.table.titles
        for cell in row.cells:
            if is_header_row:
                title = " ".join(self.blocks[index].text for index in cell.block_indexes)
                titles.update(dict.fromkeys(cell.columns, title))
            column_title = "" if is_header_row else titles.get(cell.columns.start, "")
            for index in cell.block_indexes:
                block = self.blocks[index]
                self.blocks[index] = block._replace(
                    row=(row.tag.start, end), column_title=column_title
                )


def read(source: str) -> Parsed:
    return _Reader(source).read()


def escape(text: str) -> str:
    """Spell text so that no tag, entity or template is read in it."""
    return regex.sub(r"\{(?=[{%#])", "&#123;", html.escape(text, quote=False))


FORMAT = Format("HTML", read, escape)
