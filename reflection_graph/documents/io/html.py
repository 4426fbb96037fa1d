"""The text of an HTML page, in one pass. Headings, code and struck text are marked as Markdown.

markdownify would not do: it garbles tables and overflows the stack where end tags are left out.
"""

from collections import defaultdict
from html.parser import HTMLParser
from typing import NamedTuple

import regex

_HIDDEN = ("script", "style", "noscript", "template")
_HEADINGS = {"title", "h1", "h2", "h3", "h4", "h5", "h6"}
_PARAGRAPHS = {*_HEADINGS, "p", "div", "li", "tr", "pre", "section", "br"}
_OTHER_BLOCKS = """address article aside blockquote button caption center dd details dl dt fieldset
    figcaption figure footer form header hr legend main nav ol option summary table ul"""
_BLOCKS = {*_PARAGRAPHS, *_OTHER_BLOCKS.split()}
_CELLS = ("td", "th")
_STRUCK = ("del", "s", "strike")
_DIGITS_AND_SIGNS = "0123456789+-−"
_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻"
_SUBSCRIPTS = "₀₁₂₃₄₅₆₇₈₉₊₋₋"

_Attributes = list[tuple[str, str | None]]


def extract_text(html: str) -> str:
    """Return the text of a page, with blank lines between blocks and " | " after table cells."""
    parser = _TextParser()
    parser.feed(html)
    parser.close()
    return "".join(parser.parts)


def _mark_up(text: str, markup: str) -> str:
    """Keep the meaning that lies in how text is set: 10³ is not 103, and a struck price is void."""
    if not text.strip():
        return text
    if markup == "del":
        return f"~~{text}~~"
    if markup == "pre":
        return "~~~~\n" + text.strip("\n") + "\n~~~~"
    is_superscript = markup == "sup"
    is_number = set(text) <= {*_DIGITS_AND_SIGNS, " "}
    if is_number:
        glyphs = _SUPERSCRIPTS if is_superscript else _SUBSCRIPTS
        return text.translate(str.maketrans(_DIGITS_AND_SIGNS, glyphs))
    return f"^({text})" if is_superscript else f"_({text})"


class _OpenElement(NamedTuple):
    markup: str | None  # "del", "pre", "sup" or "sub", if its text is to be marked up
    start: int  # the index of its first part


class _TextParser(HTMLParser):
    """Collects the text of a page in `parts`."""

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._open_by_tag: dict[str, list[_OpenElement]] = defaultdict(list)
        self._in_row = False
        self._in_cell = False
        self._block_has_text = False

    def handle_starttag(self, tag: str, attrs: _Attributes) -> None:
        # HTML may leave out the end tag of a cell, a row or a paragraph, so a start tag ends those.
        follows_text = tag in _BLOCKS and self._block_has_text
        follows_open_row = tag == "tr" and self._in_row
        if tag in _CELLS:
            self._end_cell()
            self._in_cell = True
        elif tag == "br" or follows_text or follows_open_row:
            self._end_block(tag)

        if tag == "tr":
            self._in_row = True
            self._in_cell = False
        elif tag in _HEADINGS:
            self.parts.append("\n\n# ")
        element = _OpenElement(self._choose_markup(tag, attrs), start=len(self.parts))
        self._open_by_tag[tag].append(element)

    def handle_endtag(self, tag: str) -> None:
        if not self._open_by_tag[tag] or tag == "br":
            return
        element = self._open_by_tag[tag].pop()
        if element.markup:
            text = "".join(self.parts[element.start :])
            self.parts[element.start :] = [_mark_up(text, element.markup)]

        follows_text = tag in _BLOCKS and self._block_has_text
        if tag in _CELLS:
            self._end_cell()
        elif tag in _PARAGRAPHS or follows_text:
            self._end_block(tag)

        if tag in ("tr", "table"):
            self._in_row = False
            self._in_cell = False

    def handle_data(self, data: str) -> None:
        if any(self._open_by_tag[tag] for tag in _HIDDEN):
            return
        is_preformatted = bool(self._open_by_tag["pre"])
        self.parts.append(data if is_preformatted else regex.sub(r"\s+", " ", data))
        if not data.isspace():
            self._block_has_text = True

    def _choose_markup(self, tag: str, attrs: _Attributes) -> str | None:
        style = dict(attrs).get("style") or ""
        if tag in _STRUCK or "line-through" in style:
            return "del"
        is_code_block = tag == "pre" and not self._in_row
        if is_code_block or tag in ("sup", "sub"):
            return tag
        return None

    def _end_block(self, tag: str) -> None:
        """Add a blank line, or only a space within a table row, which stays on one line."""
        row_continues = self._in_row and tag not in ("tr", "table")
        self.parts.append(" " if row_continues else "\n\n")
        self._block_has_text = False

    def _end_cell(self) -> None:
        if self._in_cell:
            self.parts.append(" | ")
        self._in_cell = False
        self._block_has_text = False
