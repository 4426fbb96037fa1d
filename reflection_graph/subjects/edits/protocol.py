"""The edit protocol: a reply says what it changes, in blocks of search and replace.

    shop/cart.py
    <<<<<<< SEARCH
        return total
    =======
        return round(total, 2)
    >>>>>>> REPLACE

Whatever stands around the blocks is ignored. A reply with no block is a whole new text. In a
project, an empty search creates a file, and a line `READ path` asks to see one.
"""

from collections.abc import Sequence
from itertools import islice
from pathlib import PurePath
from typing import NamedTuple

import regex
from rapidfuzz import fuzz, process

from reflection_graph.documents.markup import Span
from reflection_graph.documents.markup.document import overlaps
from reflection_graph.documents.markup.editing import replace_spans
from reflection_graph.documents.text import clip

MOST_EDITS = 1000  # in one reply
MOST_HEADINGS = 3
HEADING_CHARS = 500
SHOWN_CHARS = 1500  # of the nearest text
COMPARED_CHARS = 200  # of a line, in the search for the nearest
DIVIDER = "======="
_SEARCH = regex.compile(r"(?P<margin>[ \t]*+)<{5,9} ?SEARCH[ \t]*+")
_DIVIDER = regex.compile(r"={5,9}[ \t]*+")
_REPLACE = regex.compile(r"[ \t]*+>{5,9} ?REPLACE[ \t]*+(?:`{3,})?")
_FENCE = regex.compile(r"\s*+(?:`{3,}|~{3,})\S*+\s*+")
# "shop/cart.py", "**cart.py**" or "File: `cart.py`", with nothing else on its line.
_BARE_NAME = regex.compile(
    r"[#*`\s]*+(?:(?i:file|path):[*`\s]*+)?(?P<name>[\w./\\@+\[\]-]*\.\p{L}\w*+)[*`:\s]*+"
)
_OTHER_SUFFIXES = {".py", ".js", ".ts", ".md", ".txt", ".json", ".yaml", ".yml", ".toml", ".html"}
_READ = regex.compile(
    r"(?m)^[ \t`*-]*+(?:\d++\. )?`?READ:?[ \t]++`?(?P<path>[^\n`:*]{0,500}?[^\s`:*])"
    r"(?::(?P<start>\d{1,7})(?:-\d++)?)?[ \t\r`*]*+$"
)
_LINE_END = regex.compile(r"\r?\n")


class EditError(Exception):
    """The edits cannot be applied. The message tells the writer why."""


class Read(NamedTuple):
    path: str
    first_line: int


class Edit(NamedTuple):
    number: int  # in its reply, from 1
    headings: list[
        str
    ]  # the last lines of talk before it, the nearest first; one may name its file
    lines: list[str]  # all between its first marker and its last

    @property
    def creates(self) -> bool:
        """Whether its search is empty, as that of a new file is."""
        search, _ = self.readings[-1]
        return not "".join(search).strip()

    @property
    def readings(self) -> list[tuple[list[str], list[str]]]:
        """The ways to split it into search and replacement, the longest search first.

        There are several if the text has a line like the divider, such as a title's underline.
        """
        similar = [index for index, line in enumerate(self.lines) if _DIVIDER.fullmatch(line)]
        dividers = [index for index in similar if self.lines[index].rstrip() == DIVIDER] or similar
        return [(self.lines[:index], self.lines[index + 1 :]) for index in reversed(dividers)]


def parse_reads(reply: str) -> list[Read]:
    """The files that the reply asks to see, each once."""
    reads = [Read(line["path"], int(line["start"] or 1)) for line in _READ.finditer(reply)]
    return list(dict.fromkeys(reads))


def parse_edits(reply: str, text: str = "") -> list[Edit]:
    """The reply's edits of the text; or none, if the reply is a whole new text.

    A text may itself show such blocks. A copy of one of those is no edit.
    """
    lines = _LINE_END.split(reply)
    unix_text = text.replace("\r\n", "\n")
    edits: list[Edit] = []
    start = None
    talk_start = 0
    for index, line in enumerate(lines):
        if start is None and _SEARCH.fullmatch(line):
            start = index
        elif start is not None and _REPLACE.fullmatch(line):
            if "\n".join(lines[start : index + 1]) not in unix_text:
                edits.append(
                    _read_edit(len(edits) + 1, lines[talk_start:start], lines[start:index])
                )
            start = None
            talk_start = index + 1
        elif _is_stray_marker(line, is_open=start is not None) and line not in unix_text:
            raise _lacks_a_marker(len(edits) + 1)
        if len(edits) > MOST_EDITS:
            raise EditError(f"There are over {MOST_EDITS:,} edits. Send the whole new text.")
    if start is not None and "\n".join(lines[start : start + 2]) not in unix_text:
        raise _lacks_a_marker(len(edits) + 1)
    return edits


def _is_stray_marker(line: str, *, is_open: bool) -> bool:
    return bool((_SEARCH if is_open else _REPLACE).fullmatch(line))


def _lacks_a_marker(number: int) -> EditError:
    return EditError(
        f"Edit {number} lacks one of its three lines: <<<<<<< SEARCH, ======= and >>>>>>> REPLACE."
    )


def _read_edit(number: int, talk: list[str], block: list[str]) -> Edit:
    """`block` begins with the first marker. If that is indented, as in a list, so is all of it."""
    marker, *body = block
    margin = marker[: marker.index("<")]
    headings = [x.strip()[:HEADING_CHARS] for x in talk if x.strip() and not _FENCE.fullmatch(x)]
    edit = Edit(number, headings[::-1][:MOST_HEADINGS], [x.removeprefix(margin) for x in body])
    if not edit.readings:
        raise _lacks_a_marker(number)
    return edit


def require_one_file(edits: Sequence[Edit], path: PurePath) -> None:
    """Refuse an edit that names another file than this."""
    for edit in edits:
        bare = _BARE_NAME.fullmatch(edit.headings[0]) if edit.headings else None
        named = PurePath(bare["name"].replace("\\", "/")) if bare else path
        # "Cart.total" is a method.
        is_a_file = len(named.parts) > 1 or named.suffix in {path.suffix, *_OTHER_SUFFIXES}
        if is_a_file and named.name != path.name:
            raise EditError(
                f"Edit {edit.number} is for {named}, and only {path.name} can be changed."
            )


def apply_edits(text: str, edits: Sequence[Edit]) -> str:
    """The text with all the edits made. Raise `EditError` if any one does not apply.

    They are taken as edits of the text as it was shown; or, failing that, each of the one before.
    """
    try:
        return _apply_at_once(text, edits)
    except EditError as error:
        try:
            for edit in edits:
                text = _apply_at_once(text, [edit])
        except EditError:
            raise error from None
    return text


def _apply_at_once(text: str, edits: Sequence[Edit]) -> str:
    replacements: dict[Span, str] = {}
    for edit in edits:
        span, replacement = _locate(text, edit)
        if any(overlaps(span, other) for other in replacements):
            raise EditError(f"Edit {edit.number} overlaps an earlier one. Make one edit of both.")
        replacements[span] = replacement
    return replace_spans(text, replacements)


def _locate(text: str, edit: Edit) -> tuple[Span, str]:
    """Where in the text the edit applies, and what goes there, with the text's own line ends."""
    for search, replacement in edit.readings:
        if not "".join(search).strip():
            continue
        pattern = r"\r?\n".join(map(regex.escape, search))
        whole_lines = _find_twice(rf"(?m)^{pattern}(?P<end>\r?\n|\Z)", text)
        matches = whole_lines or _find_twice(pattern, text)
        if len(matches) > 1:
            first, second = (text.count("\n", 0, match.start()) + 1 for match in matches)
            raise EditError(
                f"The SEARCH of edit {edit.number} occurs more than once, as in lines {first} and "
                f"{second}. Add lines around it until it is unique."
            )
        if matches:
            (match,) = matches
            new = _line_end_at(text, match.start()).join(replacement)
            return match.span(), new + match["end"] if whole_lines and replacement else new
    raise _not_found(text, edit)


def _find_twice(pattern: str, text: str) -> list[regex.Match[str]]:
    return list(islice(regex.finditer(pattern, text, overlapped=True), 2))


def _line_end_at(text: str, offset: int) -> str:
    """The end of the line at this offset; or, for the last line, that of the first."""
    line_end = _LINE_END.search(text, offset) or _LINE_END.search(text)
    return line_end[0] if line_end else "\n"


def _not_found(text: str, edit: Edit) -> EditError:
    search, _ = edit.readings[-1]
    if edit.creates:
        return EditError(
            f"The SEARCH of edit {edit.number} is empty. To add text, search for a line beside "
            "its place, and repeat that line in the replacement."
        )
    return EditError(
        f"The SEARCH of edit {edit.number} is not in the text. It must match to the character, "
        f"with indentation and line breaks. The nearest text is:\n{_nearest(search, text)}"
    )


def _nearest(search: list[str], text: str) -> str:
    """As many lines of the text as the search has, around the best match for its longest line."""
    lines = _LINE_END.split(text)
    longest = max(search, key=lambda line: len(line.strip()))
    wanted = longest.strip()[:COMPARED_CHARS]
    # A search may be a part of a long line, but a short line is not near for being a part of it.
    padded = [line.strip().ljust(len(wanted), "\0") for line in lines]
    _, _, index = process.extract(wanted, padded, scorer=fuzz.partial_ratio, limit=1)[0]
    first = max(0, index - search.index(longest))
    return clip("\n".join(lines[first : first + len(search) + 1]), SHOWN_CHARS)
