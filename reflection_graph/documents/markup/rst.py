"""reStructuredText, with the directives of Sphinx.

The blocks are found here, by their markers and indentation, and tree-sitter gets one paragraph at
a time. Given whole files, its grammar fails on some valid ones, and never ends on deep nesting.
"""

import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import accumulate, groupby, pairwise
from typing import Literal, NamedTuple

import regex

from reflection_graph.documents.markup.blocks import (
    Block,
    Format,
    Parsed,
    Piece,
    Span,
    require_depth,
)
from reflection_graph.documents.markup.offsets import relocate
from reflection_graph.documents.markup.rst_inline import read_inline
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.errors import SetupError

MAX_COLUMNS = 200  # of a simple table, whose every line is read once for each column

_TAB_SIZE = 8
_SURE_ADORNMENT = 4  # docutils takes an underline of this length for one, however long the title

_LINE = lazy_pattern(r"(?m)^\ufeff?(?P<indent>[ \t\f\v]*+)(?P<text>[^\n]*)")
_ADORNMENT = lazy_pattern(r"([!-/:-@\[-`{-~])\1*+")
_MARKERS_LIKE_ADORNMENTS = ("-", "*", "+", "|", "..", "__", "::", ">>>")
_BULLET = lazy_pattern(r"[-*+•‣⁃](?:[ \t]+|$)")
_ORDINAL = r"(?:[0-9]++|[a-zA-Z#]|[ivxlcdm]++|[IVXLCDM]++)"
_NUMBER = lazy_pattern(rf"(?:{_ORDINAL}[.)]|\({_ORDINAL}\))(?:[ \t]+|$)")
_FIELD = lazy_pattern(r":(?![: ])(?P<name>(?:[^:\\]|\\.|:(?![ \t`]|$))++)(?<! ):(?:[ \t]+|$)")
_TYPE_FIELD = lazy_pattern(r"(?:type|rtype|vartype|meta)(?: .*)?")
# One entry of an option list, such as "-o FILE, --output=FILE".
_VALUE = r"(?:[a-zA-Z][\w-]*+|<[^<>]++>)"
_FLAG = rf"(?:[-+][a-zA-Z0-9](?: ?{_VALUE})?|(?:--|/)[a-zA-Z0-9][\w-]*+(?:[ =]{_VALUE})?)"
_FLAGS = lazy_pattern(rf"{_FLAG}(?:, {_FLAG})*+(?:  +|\t\s*|$)")
_VERSE = lazy_pattern(r"\|(?:[ \t]+|$)")
_DOCTEST = lazy_pattern(r">>>(?: |$)")
_EXPLICIT = lazy_pattern(r"(?:\.\.|__)(?:[ \t]+|$)")
_FOOTNOTE = lazy_pattern(r"\.\.\s++\[[\w#*.+:-]++\](?:\s+|$)")
_LINK_TARGET = lazy_pattern(r"__|\.\.\s++_\S")
_DIRECTIVE = lazy_pattern(r"\.\.\s++(?:\|[^|]++\|\s++)?(?P<name>\w++(?:[-.+:]\w++)*+) ?::(?:\s+|$)")
_LITERAL_MARK = lazy_pattern(r"(?r)\s*(?<!\\)::")
_FIRST_WORD = lazy_pattern(r"\S*\s*")

# Directives whose content is prose, by what their argument is. Any other's content is code.
_WITHOUT_ARGUMENT = lazy_pattern(
    r"""(?x) attention | caution | danger | error | hint | important | note | tip | warning | seealso
    | todo | epigraph | highlights | pull-quote | compound | header | footer | replace | line-block
    | glossary | hlist | acks | tabs | tab-set | grid-item"""
)
_WITH_TITLE = lazy_pattern(
    r"""(?x) admonition | topic | sidebar | rubric | centered | contents | (?:list-|csv-)?table
    | tab | group-tab | tab-item | dropdown | collapse | toggle | (?:grid-item-)?card"""
)
_WITH_VERSION = lazy_pattern(r"version-?(?:added|changed|removed|deprecated)|deprecated")
_WITH_CODE_ARGUMENT = lazy_pattern(
    r"""(?x) container | only | ifconfig | figure | rst-class | cssclass | grid | card-carousel
    | (?:py|c|cpp|js|rst|std|http):.+ | describe | object | confval | envvar | option | cmdoption | event
    | (?:auto)? (?: module | function | data | exception | class | attribute | property | type
                  | (?:static|class|decorator)?method | decorator )"""
)

_GRID_BORDER = lazy_pattern(r"\+-[-+]+-\+")
_GRID_RULE = lazy_pattern(r"\+[-=+]*\+")
_SIMPLE_BORDER = lazy_pattern(r"=++(?: ++=++)++")
_SIMPLE_RULE = lazy_pattern(r"=[= ]*+|-[- ]*+")
# Words with single spaces between them, which is all that marks a cell of a malformed table.
_LOOSE_CELL = lazy_pattern(r"(?:(?!\|\s|\|$)\S)++(?: (?:(?!\|\s|\|$)\S)++)*+")


class _Line(NamedTuple):
    """A line, or what follows a marker on it, without the white space at either end."""

    indent: int
    start: int
    text: str
    indent_length: int = 0  # in characters, where `indent` is in columns

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    def after(self, marker: regex.Match[str]) -> "_Line":
        length = marker.end()
        indent = len((" " * self.indent + marker[0]).expandtabs(_TAB_SIZE))
        return _Line(indent, self.start + length, self.text[length:])


class _Title(NamedTuple):
    line: _Line
    underline: _Line
    overline: _Line | None = None

    @property
    def inset(self) -> int:
        return max(0, self.line.indent - self.underline.indent)


class _Cell(NamedTuple):
    spans: list[Span]  # one for each of its lines
    row: Span
    column: int  # any number that the cells of one column share
    is_header: bool = False


class _Cursor:
    """Goes through lines that belong together, such as those of one list item."""

    def __init__(self, lines: list[_Line]) -> None:
        self.lines = lines
        self.position = 0
        self.margin = min((line.indent for line in lines if line.text), default=0)

    def peek(self, ahead: int = 0) -> _Line:
        """A line near the cursor. Beyond either end, it is a blank one."""
        index = self.position + ahead
        return self.lines[index] if 0 <= index < len(self.lines) else _Line(0, 0, "")

    def take(self) -> _Line:
        self.position += 1
        return self.peek(-1)

    def take_while(self, belongs: Callable[[_Line], object]) -> list[_Line]:
        start = self.position
        while self.position < len(self.lines) and belongs(self.peek()):
            self.position += 1
        return self.lines[start : self.position]

    def take_indented(self) -> list[_Line]:
        return self.take_while(lambda line: not line.text or self.is_indented(line))

    def skip_blank_lines(self) -> bool:
        """Return whether any line is left."""
        self.take_while(lambda line: not line.text)
        return self.position < len(self.lines)

    def is_indented(self, line: _Line) -> bool:
        return bool(line.text) and line.indent > self.margin

    def is_at_margin(self, line: _Line) -> bool:
        return bool(line.text) and line.indent == self.margin


class _Reader:
    """Reads one text into blocks, and notes its faults and its titles on the way."""

    def __init__(self, source: str, depth: int = 0) -> None:
        self.source = regex.sub(r"\r(?!\n)", "\n", source)  # a lone CR ends a line too
        self.depth = depth
        self.faults: list[str] = []
        self.titles: list[_Title] = []

    def read(self) -> list[Block]:
        return self._read_body([_parse_line(match) for match in _LINE.finditer(self.source)])

    def _read_body(self, lines: list[_Line]) -> list[Block]:
        require_depth(self.depth)
        self.depth += 1
        cursor = _Cursor(lines)
        blocks = []
        while cursor.skip_blank_lines():
            blocks += self._read_element(cursor)
        self.depth -= 1
        return blocks

    def _read_element(self, cursor: _Cursor) -> list[Block]:
        text = cursor.peek().text
        if cursor.is_indented(cursor.peek()):
            return self._read_body(cursor.take_indented())
        if marker := _BULLET.match(text):
            return self._read_bullet_item(_take_item(cursor, marker))
        if marker := _match_number(cursor):
            return _pin_first(self._read_body(_take_item(cursor, marker)))
        if marker := _FIELD.match(text):
            body = _take_hanging(cursor, marker)
            is_type = _TYPE_FIELD.fullmatch(marker["name"])
            return self._read_code(body) if is_type else _pin_first(self._read_body(body))
        if marker := _match_flags(cursor) or _FOOTNOTE.match(text):
            return _pin_first(self._read_body(_take_hanging(cursor, marker)))
        if marker := _VERSE.match(text):
            first = cursor.take().after(marker)
            return _pin_first(self._read_prose([first, *cursor.take_while(cursor.is_indented)]))
        if marker := _DIRECTIVE.match(text):
            return self._read_directive(marker["name"].lower(), _take_hanging(cursor, marker))
        if _EXPLICIT.match(text):
            return _read_comment_or_target(cursor)
        if _DOCTEST.match(text):
            return self._read_code(cursor.take_while(lambda line: line.text))
        if _GRID_BORDER.fullmatch(text):
            lines = cursor.take_while(lambda line: line.text.startswith(("+", "|")))
            return self._read_table(lines, _find_grid_cells(lines))
        if _SIMPLE_BORDER.fullmatch(text):
            lines = _take_simple_table(cursor)
            return self._read_table(lines, _find_simple_cells(lines))
        if title := _take_title(cursor):
            return self._read_title(title)
        if _ADORNMENT.fullmatch(text) and len(text) >= _SURE_ADORNMENT:
            cursor.take()
            if cursor.peek().text:
                self.faults.append("a title has an overline but no underline")
            return []
        return self._read_paragraph(cursor)

    def _read_prose(
        self, lines: list[_Line], kind: Literal["paragraph", "heading"] = "paragraph"
    ) -> list[Block]:
        span = _find_span(lines)
        if not span:
            return []
        start, end = span
        inline = read_inline(self.source[start:end])
        self.faults += inline.faults
        return relocate([Block(kind, inline.pieces)], lambda offset: start + offset)

    def _read_code(self, lines: list[_Line]) -> list[Block]:
        span = _find_span(lines)
        if not span:
            return []
        return [Block("code", [Piece("code", *span, self.source[slice(*span)])])]

    def _read_title(self, title: _Title) -> list[Block]:
        self.titles.append(title)
        if len(title.underline.text) < title.inset + _measure(title.line.text):
            self.faults.append("an underline is shorter than its title")
        if title.overline and title.overline.text != title.underline.text:
            self.faults.append("a title's overline and underline differ")
        blocks = _pin_first(self._read_prose([title.line], "heading"))
        return [block._replace(is_section=True) for block in blocks]

    def _read_paragraph(self, cursor: _Cursor) -> list[Block]:
        previous = cursor.peek(-1)
        may_touch = _ADORNMENT.fullmatch(previous.text) or _EXPLICIT.match(previous.text)
        lines = cursor.take_while(cursor.is_at_margin)
        touches_indented = cursor.is_indented(cursor.peek())
        is_term = touches_indented and len(lines) == 1
        if previous.text and not may_touch and not is_term:
            self.faults.append("a list or an indented block ends without a blank line")
        if touches_indented and not is_term:
            self.faults.append("a line of a paragraph is indented")
        if any(_is_long_adornment(line) for line in lines):
            self.faults.append("a title takes more than one line")
        if mark := _LITERAL_MARK.match(lines[-1].text):
            return self._read_introduction(lines, mark) + self._read_literal_block(cursor)
        if is_term:
            definition = self._read_body(cursor.take_indented())
            return _pin_first(self._read_prose(lines)) + _pin_first(definition)
        return self._read_prose(lines)

    def _read_introduction(self, lines: list[_Line], mark: regex.Match[str]) -> list[Block]:
        """Read a paragraph that ends with the "::" of a literal block."""
        last = lines[-1]
        blocks = self._read_prose([*lines[:-1], last._replace(text=last.text[: mark.start()])])
        return [
            block._replace(
                pieces=[*block.pieces, Piece("target", block.end, last.end)], pinned=True
            )
            for block in blocks
        ]

    def _read_literal_block(self, cursor: _Cursor) -> list[Block]:
        if blocks := self._read_code(cursor.take_indented()):
            return blocks
        # A literal block need not be indented if each line begins with the same punctuation.
        quote = cursor.peek().text[:1]
        if _ADORNMENT.fullmatch(quote):
            return self._read_code(cursor.take_while(lambda line: line.text.startswith(quote)))
        self.faults.append('no literal block follows a "::"')
        return []

    def _read_bullet_item(self, lines: list[_Line]) -> list[Block]:
        blocks = self._read_body(lines)
        if not blocks or blocks[0].kind != "paragraph":
            return blocks
        first = blocks[0]
        holds_more = (first.start, first.end) != _find_span(lines)
        return [first._replace(bullet=True, pinned=first.pinned or holds_more), *blocks[1:]]

    def _read_directive(self, name: str, lines: list[_Line]) -> list[Block]:
        cursor = _Cursor(lines)
        argument = [] if cursor.peek().text else [cursor.take()]
        argument += cursor.take_while(lambda line: line.text and not _FIELD.match(line.text))
        options = cursor.take_while(lambda line: line.text)
        content = cursor.lines[cursor.position :]
        if name == "glossary":
            return self._read_glossary(content)
        if _WITHOUT_ARGUMENT.fullmatch(name):
            return _pin_first(self._read_body(argument + content))
        if _WITH_VERSION.fullmatch(name):
            return _pin_first(
                self._read_prose(_drop_first_word(argument)) + self._read_body(content)
            )
        if _WITH_CODE_ARGUMENT.fullmatch(name):
            return _pin_first(self._read_body(content))
        if not _WITH_TITLE.fullmatch(name):
            return self._read_code(content)
        title = _pin_first(self._read_prose(argument, "heading"))
        if name == "list-table":
            return title + self._read_list_table(content, _parse_options(options))
        if name == "csv-table":
            return title + self._read_csv_table(content, _parse_options(options))
        return title + _pin_first(self._read_body(content))

    def _read_glossary(self, lines: list[_Line]) -> list[Block]:
        """Unlike a definition list, a glossary may have several terms for one definition."""
        cursor = _Cursor(lines)
        blocks = []
        while cursor.skip_blank_lines():
            if cursor.is_indented(cursor.peek()):
                blocks += _pin_first(self._read_body(cursor.take_indented()))
            elif _EXPLICIT.match(cursor.peek().text):
                blocks += _read_comment_or_target(cursor)
            else:  # a term is the label by which `:term:` finds it
                blocks += self._read_code([cursor.take()])
        return blocks

    def _read_list_table(self, lines: list[_Line], options: dict[str, str]) -> list[Block]:
        header_rows = _count_header_rows(options)
        titles: dict[int, str] = {}
        blocks = []
        for row_number, row in self._split_items(lines):
            if row_number is None:
                blocks += self._read_body(row)
                continue
            row_span = _find_span(row)
            for column, cell in self._split_items(row):
                content = _pin_first(self._read_body(cell))
                if column is None:
                    blocks += content
                elif row_number < header_rows:
                    titles[column] = _join_prose(content)
                    blocks += _mark_as_cell(content, row_span, "")
                else:
                    blocks += _mark_as_cell(content, row_span, titles.get(column, ""))
        return blocks

    def _split_items(self, lines: list[_Line]) -> Iterator[tuple[int | None, list[_Line]]]:
        """Yield the number and the lines of each bullet item. What lies between has no number."""
        cursor = _Cursor(lines)
        number = 0
        while cursor.skip_blank_lines():
            if marker := _BULLET.match(cursor.peek().text):
                yield number, _take_item(cursor, marker)
                number += 1
                continue
            if not _EXPLICIT.match(cursor.peek().text):
                self.faults.append("a list table has text outside its cells")
            yield None, [cursor.take(), *cursor.take_indented()]

    def _read_csv_table(self, lines: list[_Line], options: dict[str, str]) -> list[Block]:
        span = _find_span(lines)
        delimiter = options.get("delim", ",")
        delimiter = {"tab": "\t", "space": " "}.get(delimiter, delimiter)
        if not span or len(delimiter) != 1 or options.keys() & {"quote", "escape"}:
            return self._read_code(lines)
        rows = _split_csv(self.source, span, delimiter)
        return self._read_cells(_find_csv_cells(self.source, rows, _count_header_rows(options)))

    def _read_table(self, lines: list[_Line], cells: list[_Cell] | None) -> list[Block]:
        if cells is None:
            self.faults.append("a table's cells do not line up with its borders")
            cells = _find_loose_cells(lines)
        return self._read_cells(cells)

    def _read_cells(self, cells: list[_Cell]) -> list[Block]:
        """Read each cell as a text of its own, and give one block for each of its lines."""
        titles: dict[int, str] = {}
        blocks = []
        for cell in cells:
            reader = _Reader(
                "\n".join(self.source[start:end] for start, end in cell.spans), self.depth
            )
            content = reader.read()
            self.faults += reader.faults
            if cell.is_header:
                titles[cell.column] = _join_prose(content)
            column_title = "" if cell.is_header else titles.get(cell.column, "")
            by_line = _split_by_line(content, reader.source, cell.spans)
            blocks += _mark_as_cell(by_line, cell.row, column_title)
        blocks.sort(key=lambda block: block.start)
        return [block._replace(editable=False, pinned=True) for block in blocks]


def _parse_line(match: regex.Match[str]) -> _Line:
    indent = match["indent"]
    return _Line(_measure(indent), match.start("text"), match["text"].rstrip(), len(indent))


def _find_span(lines: list[_Line]) -> Span | None:
    filled = [line for line in lines if line.text]
    return (filled[0].start, filled[-1].end) if filled else None


def _pin_first(blocks: list[Block]) -> list[Block]:
    for index, block in enumerate(blocks):
        if block.is_prose:
            return [*blocks[:index], block._replace(pinned=True), *blocks[index + 1 :]]
    return blocks


def _measure(text: str) -> int:
    """The number of columns that the text takes."""
    if text.isascii():
        return len(text.expandtabs(_TAB_SIZE))
    is_wide = [unicodedata.east_asian_width(character) in ("W", "F") for character in text]
    is_combining = [unicodedata.combining(character) > 0 for character in text]
    return len(text.expandtabs(_TAB_SIZE)) + sum(is_wide) - sum(is_combining)


def _is_long_adornment(line: _Line) -> bool:
    return len(line.text) >= _SURE_ADORNMENT and bool(_ADORNMENT.fullmatch(line.text))


def _match_number(cursor: _Cursor) -> regex.Match[str] | None:
    """Match an item's number, but not the "A." of "A. Smith" in a paragraph that wraps."""
    following = cursor.peek(1)
    wraps = cursor.is_at_margin(following) and not _NUMBER.match(following.text)
    return None if wraps else _NUMBER.match(cursor.peek().text)


def _match_flags(cursor: _Cursor) -> regex.Match[str] | None:
    """Match the flags of an option list's entry, if a description follows them."""
    text = cursor.peek().text
    marker = _FLAGS.match(text)
    if not marker or marker.end() < len(text):
        return marker
    following = cursor.peek(1) if cursor.peek(1).text else cursor.peek(2)
    return marker if cursor.is_indented(following) else None


def _take_item(cursor: _Cursor, marker: regex.Match[str]) -> list[_Line]:
    return [cursor.take().after(marker), *cursor.take_indented()]


def _take_hanging(cursor: _Cursor, marker: regex.Match[str]) -> list[_Line]:
    """Take an item whose later lines need not line up with the text after its marker."""
    first, *rest = _take_item(cursor, marker)
    return [first._replace(indent=_Cursor(rest).margin), *rest]


def _take_title(cursor: _Cursor) -> _Title | None:
    """Take a title, also one that has outgrown its underline."""
    first, second, third = (cursor.peek(ahead) for ahead in range(3))

    def is_adornment(line: _Line) -> bool:
        is_drawn = bool(_ADORNMENT.fullmatch(line.text)) and line.text != "::"
        return is_drawn and cursor.is_at_margin(line)

    if is_adornment(first) and second.text and is_adornment(third):
        cursor.position += 3
        return _Title(second, underline=third, overline=first)
    if is_adornment(second) and not is_adornment(first):
        cursor.position += 2
        return _Title(first, underline=second)
    return None


def _read_comment_or_target(cursor: _Cursor) -> list[Block]:
    first = cursor.take()
    if _LINK_TARGET.match(first.text):
        cursor.take_while(cursor.is_indented)
        return []
    is_empty = first.text == ".." and not cursor.peek().text
    rest = [] if is_empty else cursor.take_indented()
    end = max(line.end for line in [first, *rest] if line.text)
    return [Block("comment", [Piece("comment", first.start, end)])]


def _drop_first_word(lines: list[_Line]) -> list[_Line]:
    filled = [line for line in lines if line.text]
    word = _FIRST_WORD.match(filled[0].text) if filled else None
    return [filled[0].after(word), *filled[1:]] if word else []


def _parse_options(lines: list[_Line]) -> dict[str, str]:
    markers = [_FIELD.match(line.text) for line in lines]
    return {marker["name"]: marker.string[marker.end() :] for marker in markers if marker}


def _count_header_rows(options: dict[str, str]) -> int:
    count = options.get("header-rows", "")
    return int(count) if regex.fullmatch(r"[0-9]{1,9}", count) else 0


# Tables


class _DrawnLine:
    """A line of a drawn table, addressed by the columns in which an editor shows it."""

    def __init__(self, line: _Line) -> None:
        self.line = line
        self._offsets: list[int] = []  # in the line's text, of each column
        for offset, character in enumerate(line.text):
            to_tab_stop = _TAB_SIZE - (line.indent + len(self._offsets)) % _TAB_SIZE
            self._offsets += [offset] * (to_tab_stop if character == "\t" else _measure(character))
        self._columns = " " * line.indent + "".join(line.text[offset] for offset in self._offsets)

    def get_text(self, left: int, right: int) -> str:
        return self._columns[left:right]

    def get_span(self, left: int, right: int | None) -> Span:
        return self._locate(left), self.line.end if right is None else self._locate(right)

    def _locate(self, column: int) -> int:
        index = column - self.line.indent
        if index >= len(self._offsets):
            return self.line.end
        if index < 0:
            return self.line.start - min(-index, self.line.indent_length)
        return self.line.start + self._offsets[index]


def _find_grid_cells(lines: list[_Line]) -> list[_Cell] | None:
    """The cells of a table drawn with +, - and |, or None if it is malformed."""
    drawn = [_DrawnLine(line) for line in lines]
    header_end = next((n for n, line in enumerate(lines) if line.text.startswith("+=")), 0)
    cells = []
    tops: dict[Span, int] = {}  # the line above each open cell, by the columns of its two edges
    for number, line in enumerate(drawn):
        for (left, right), top in list(tops.items()):
            text = line.get_text(left, right + 1)
            if len(text) <= right - left or text[0] not in "+|" or text[-1] not in "+|":
                return None
            if not _GRID_RULE.fullmatch(text):
                continue
            del tops[left, right]
            spans = [inner.get_span(left + 1, right) for inner in drawn[top + 1 : number]]
            row = (lines[top + 1].start, lines[number - 1].end)
            cells.append(_Cell(spans, row, left, is_header=number <= header_end))
        if number + 1 < len(drawn):
            edges = _find_edges(line, drawn[number + 1], lines[0], tops)
            if edges is None:
                return None
            tops.update({edge: number for edge in edges if edge not in tops})
    return cells if cells and not tops else None


def _find_edges(
    line: _DrawnLine, below: _DrawnLine, border: _Line, open_cells: dict[Span, int]
) -> list[Span] | None:
    """The edges of the cells on the line `below`, or None if they do not fill the table's width."""
    right_edges = dict(open_cells.keys())
    last_column = border.indent + len(border.text) - 1
    corners = [border.indent]
    column = border.indent
    while column < last_column:
        if column in right_edges:
            column = right_edges[column]
            corners.append(column)
            continue
        column += 1
        if line.get_text(column, column + 1) == "+" and below.get_text(column, column + 1) in (
            "|",
            "+",
        ):
            corners.append(column)
    fills_width = corners[-1] == last_column and not below.get_text(
        last_column + 1, last_column + 2
    )
    return list(pairwise(corners)) if fills_width else None


def _take_simple_table(cursor: _Cursor) -> list[_Line]:
    """Take a table up to its third border, or to one with a blank line after it."""
    start = cursor.position
    cursor.take()
    for _ in range(2):
        cursor.take_while(
            lambda line: not (cursor.is_at_margin(line) and _SIMPLE_BORDER.fullmatch(line.text))
        )
        if not cursor.peek().text:  # The table is never closed, so it ends at the first blank line.
            cursor.position = start
            return cursor.take_while(lambda line: line.text)
        cursor.take()
        if not cursor.peek().text:
            break
    return cursor.lines[start : cursor.position]


def _find_simple_cells(lines: list[_Line]) -> list[_Cell] | None:
    """The cells of a table drawn with = alone, or None if it is malformed."""
    borders = [line for line in lines if _SIMPLE_BORDER.fullmatch(line.text)]
    if len(borders) < 2 or borders[-1] != lines[-1]:
        return None
    header_end = borders[1].start if len(borders) > 2 else 0
    columns = _find_columns(lines[0])
    cells = []
    for row, rule in _split_simple_rows(lines, columns[0]):
        # A rule below a row may join its columns.
        row_columns = _find_columns(rule) if rule else columns
        row_span = _find_span([line.line for line in row]) or (0, 0)
        # The columns beyond the row's longest line are empty, and are not read.
        last_column = max(line.line.indent + _measure(line.line.text) for line in row)
        row_columns = row_columns[: bisect_left(row_columns, (last_column, 0)) + 1]
        for (_, gap_start), (gap_end, _) in pairwise(row_columns):
            if any(line.get_text(gap_start, gap_end).strip() for line in row):
                return None
        lefts = [left for left, _ in row_columns]
        for left, right in zip(lefts, [*lefts[1:], None], strict=True):
            spans = [line.get_span(left, right) for line in row]
            cells.append(_Cell(spans, row_span, left, is_header=row_span[0] < header_end))
    return cells


def _find_columns(rule: _Line) -> list[Span]:
    columns = [match.span() for match in regex.finditer(r"\S+", " " * rule.indent + rule.text)]
    if len(columns) > MAX_COLUMNS:
        raise SetupError(f"A table has more than {MAX_COLUMNS} columns. Split it.")
    return columns


def _split_simple_rows(
    lines: list[_Line], first_column: Span
) -> Iterator[tuple[list[_DrawnLine], _Line | None]]:
    """Yield each row, with the rule below it. A line with an empty first column continues a row."""
    row: list[_DrawnLine] = []
    for line in lines:
        begins_row = bool(line.text) and line.indent < first_column[1]
        is_rule = line.indent == first_column[0] and bool(_SIMPLE_RULE.fullmatch(line.text))
        if row and begins_row:
            yield row, line if is_rule else None
            row = []
        if not is_rule and (row or line.text):
            row.append(_DrawnLine(line))


def _find_loose_cells(lines: list[_Line]) -> list[_Cell]:
    cells = []
    for line in lines:
        for column, match in enumerate(_LOOSE_CELL.finditer(line.text)):
            if regex.search(r"\w", match[0]):
                span = (line.start + match.start(), line.start + match.end())
                cells.append(_Cell([span], (line.start, line.end), column))
    return cells


def _split_csv(source: str, span: Span, delimiter: str) -> list[list[Span]]:
    """The place of each field in each row, without its quotes."""
    delimiter = regex.escape(delimiter)
    bare = rf"[^{delimiter}\n]*+"
    pattern = (
        rf' *+(?:"(?P<text>(?:[^"]|"")*+)"{bare}|(?P<text>{bare}))(?:(?P<more>{delimiter})|\n|$)'
    )
    rows: list[list[Span]] = [[]]
    for field in regex.compile(pattern).finditer(source, *span):
        rows[-1].append(field.span("text"))
        if not field["more"]:
            rows.append([])
    return rows


def _find_csv_cells(source: str, rows: list[list[Span]], header_rows: int) -> list[_Cell]:
    cells = []
    for number, row in enumerate(rows):
        for column, (start, end) in enumerate(row):
            lines = regex.finditer(r"(?:^|(?<=\n))[ \t]*+\K[^\n]*", source[start:end])
            spans = [(start + line.start(), start + line.end()) for line in lines]
            cells.append(_Cell(spans, (row[0][0], row[-1][1]), column, number < header_rows))
    return cells


def _split_by_line(blocks: list[Block], text: str, spans: list[Span]) -> list[Block]:
    """Carry blocks from a cell's `text` to the `spans` of its lines, and cut them at each line."""
    starts = [0, *accumulate(end - start + 1 for start, end in spans)]

    def find_line(offset: int) -> int:
        return bisect_right(starts, offset) - 1

    def to_source(offset: int) -> int:
        line = find_line(offset)
        return spans[line][0] + offset - starts[line]

    by_line = []
    for block in blocks:
        parts = [part for piece in block.pieces for part in _cut_at_breaks(piece, text)]
        for _, pieces in groupby(parts, key=lambda piece: find_line(piece.start)):
            by_line.append(block._replace(pieces=list(pieces)))
    return relocate(by_line, to_source)


def _cut_at_breaks(piece: Piece, text: str) -> list[Piece]:
    if "\n" not in text[piece.start : piece.end]:
        return [piece]
    parts: list[Piece] = []
    for line in regex.finditer(r"\S(?:[^\n]*\S)?", text, pos=piece.start, endpos=piece.end):
        shown = line[0] if piece.kind == "code" else ""
        parts.append(Piece(piece.kind, *line.span(), shown, 0 if parts else piece.nesting))
    return parts


def _join_prose(blocks: list[Block]) -> str:
    return " ".join(block.text for block in blocks if block.is_prose)


def _mark_as_cell(blocks: list[Block], row: Span | None, column_title: str) -> list[Block]:
    return [
        block._replace(kind="cell", row=row, column_title=column_title) if block.is_prose else block
        for block in blocks
    ]


def read(source: str) -> Parsed:
    reader = _Reader(source)
    return Parsed(reader.read(), reader.faults)


def escape(phrase: str) -> str:
    """Spell a phrase so that it is text wherever it stands, also at the start of a line."""
    escaped = regex.sub(r"[\\*`|]|_(?![^\W_])|(?<=:):", r"\\\g<0>", phrase)
    markers = (_BULLET, _NUMBER, _FIELD, _FLAGS, _DOCTEST, _EXPLICIT, _GRID_BORDER, _SIMPLE_BORDER)
    if not _ADORNMENT.fullmatch(escaped) and not any(marker.match(escaped) for marker in markers):
        return escaped
    # An escaped space reads as nothing.
    return f"\\ {escaped}" if escaped.startswith("\\") else f"\\{escaped}"


def tidy(revision: str, original: str) -> str:
    """Fit the underline and the overline of each changed title to the title's width."""
    parts = []
    position = 0
    for title in _find_changed_titles(revision, original):
        width = _measure(title.line.text) + 2 * title.inset
        adornment = title.underline.text[0] * width
        if adornment in _MARKERS_LIKE_ADORNMENTS:
            adornment = adornment[0] * _SURE_ADORNMENT
        for line in (title.overline, title.underline):
            if line:
                parts += [revision[position : line.start], adornment]
                position = line.end
    return "".join(parts) + revision[position:]


def _find_titles(source: str) -> list[_Title]:
    reader = _Reader(source)
    reader.read()
    return reader.titles


def _find_changed_titles(revision: str, original: str) -> Iterator[_Title]:
    old_titles = _find_titles(original)
    new_titles = _find_titles(revision)
    old_forms = {(title.line.text, title.underline.text) for title in old_titles}
    new_texts = Counter(title.line.text for title in new_titles)
    added_texts = new_texts - Counter(title.line.text for title in old_titles)
    old_underlines = {title.underline.text for title in old_titles if _is_certain(title)}
    for title in new_titles:
        is_new_form = (title.line.text, title.underline.text) not in old_forms
        is_changed = is_new_form and title.line.text in added_texts
        # Words above "..." are a title only if the original had a title with that underline.
        if is_changed and (_is_certain(title) or title.underline.text in old_underlines):
            yield title


def _is_certain(title: _Title) -> bool:
    return len(title.underline.text) >= min(_SURE_ADORNMENT, _measure(title.line.text))


FORMAT = Format("reStructuredText", read, escape, tidy)
