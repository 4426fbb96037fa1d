"""The text of an HTML page, in one pass. Headings, code and struck text are marked as Markdown."""

from collections import defaultdict
from html.parser import HTMLParser

import regex

_HIDDEN = ("script", "style", "noscript", "template")
_HEADINGS = {"title", "h1", "h2", "h3", "h4", "h5", "h6"}
_PARAGRAPHS = {*_HEADINGS, "p", "div", "li", "tr", "pre", "section", "br"}
_OTHER_BLOCKS = """address article aside blockquote button caption center dd details dl dt fieldset
    figcaption figure footer form header hr legend main nav ol option summary table ul"""
_BLOCKS = {*_PARAGRAPHS, *_OTHER_BLOCKS.split()}
_CELLS = ("td", "th")
_FIGURES = "0123456789+-−"
_SCRIPTS = {"sup": ("^", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻"), "sub": ("_", "₀₁₂₃₄₅₆₇₈₉₊₋₋")}


def _marked(kind: str, text: str) -> str:
    """Text whose meaning lies in how it is set: 10³ is not 103, and a struck price is void."""
    if not text.strip():
        return text
    if kind == "del":
        return f"~~{text}~~"
    if kind == "pre":
        return "~~~~\n" + text.strip("\n") + "\n~~~~"
    sign, figures = _SCRIPTS[kind]
    if set(text) <= {*_FIGURES, " "}:
        return text.translate(str.maketrans(_FIGURES, figures))
    return f"{sign}({text})"


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        # By tag: how each open element is marked, and at which part its text starts.
        self.open: dict[str, list[tuple[str | None, int]]] = defaultdict(list)
        self.in_row = self.in_cell = self.in_text = False

    def _part(self, tag: str) -> None:
        if self.in_row and tag not in ("tr", "table"):
            self.parts.append(" ")
        else:
            self.parts.append("\n\n")
        self.in_text = False

    def _end_cell(self) -> None:
        if self.in_cell:
            self.parts.append(" | ")
        self.in_cell = self.in_text = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _CELLS:  # the end tag of a cell, a row or a paragraph may be left out
            self._end_cell()
            self.in_cell = True
        elif tag == "br" or (tag in _BLOCKS and self.in_text) or (tag == "tr" and self.in_row):
            self._part(tag)
        if tag == "tr":
            self.in_row, self.in_cell = True, False
        elif tag in _HEADINGS:
            self.parts.append("\n\n# ")
        struck = tag in ("del", "s", "strike") or "line-through" in (dict(attrs).get("style") or "")
        kind = tag if tag in _SCRIPTS or (tag == "pre" and not self.in_row) else None
        self.open[tag].append(("del" if struck else kind, len(self.parts)))

    def handle_endtag(self, tag: str) -> None:
        if not self.open[tag] or tag == "br":
            return
        kind, start = self.open[tag].pop()
        if kind:
            self.parts[start:] = [_marked(kind, "".join(self.parts[start:]))]
        if tag in _CELLS:
            self._end_cell()
        elif tag in _PARAGRAPHS or (tag in _BLOCKS and self.in_text):
            self._part(tag)
        if tag in ("tr", "table"):
            self.in_row = self.in_cell = False

    def handle_data(self, data: str) -> None:
        if not any(self.open[tag] for tag in _HIDDEN):
            self.parts.append(data if self.open["pre"] else regex.sub(r"\s+", " ", data))
            self.in_text |= not data.isspace()


def page_text(html: str) -> str:
    page = _Page()
    page.feed(html)
    page.close()
    return "".join(page.parts)
