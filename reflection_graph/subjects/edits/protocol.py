"""The edit protocol: a reply says what it changes, in blocks of search and replace.

    shop/cart.py
    <<<<<<< SEARCH
        return total
    =======
        return round(total, 2)
    >>>>>>> REPLACE

Whatever stands around the blocks is ignored. A reply with no block is a whole new text. In a
project, an empty search creates a file, and there are the lines `READ path`, `DELETE path` and
`RENAME old -> new`. A line `CANNOT reason` gives up.
"""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import islice
from pathlib import PurePath
from typing import NamedTuple

import regex
from rapidfuzz import fuzz, process

from reflection_graph.documents.markup import Span
from reflection_graph.documents.markup.document import overlaps
from reflection_graph.documents.markup.editing import replace_spans
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.text import clip

MOST_EDITS = 1000  # in one reply
MOST_HEADINGS = 3
HEADING_CHARS = 500
SHOWN_CHARS = 1500  # of the nearest text
COMPARED_CHARS = 200  # of a line, in the search for the nearest
DIVIDER = "======="
_SEARCH = lazy_pattern(r"(?P<margin>[ \t]*+)<{5,9} ?SEARCH[ \t]*+")
_DIVIDER = lazy_pattern(r"={5,9}[ \t]*+")
_REPLACE = lazy_pattern(r"[ \t]*+>{5,9} ?REPLACE[ \t]*+(?:`{3,})?")
# A line that is meant for a marker, and is none.
_LIKE_A_MARKER = lazy_pattern(r"[ \t]*+[<>=+*#~-]{3,}+ ?(?:SEARCH|REPLACE)\b.{0,20}")
_FENCE = lazy_pattern(r"\s*+(?:`{3,}|~{3,})\S*+\s*+")
# "shop/cart.py", "**cart.py**" or "File: `cart.py`", with nothing else on its line.
_BARE_NAME = lazy_pattern(
    r"[#*`\s]*+(?:(?i:file|path):[*`\s]*+)?(?P<name>[\w./\\@+\[\]-]*\.\p{L}\w*+)[*`:\s]*+"
)
_OTHER_SUFFIXES = {".py", ".js", ".ts", ".md", ".txt", ".json", ".yaml", ".yml", ".toml", ".html"}
_READ = lazy_pattern(
    r"(?m)^[ \t`*-]*+(?:\d++\. )?`?READ:?[ \t]++`?(?P<path>[^\n`:*]{0,500}?[^\s`:*])"
    r"(?::(?P<start>\d{1,7})(?:-\d++)?)?[ \t\r`*]*+$"
)
_COMMAND = r"(?m)^[ \t`*-]*+(?:\d++\. )?`?"
_MOVE = lazy_pattern(rf"{_COMMAND}(?P<verb>DELETE|RENAME):?[ \t]++(?P<paths>[^\n]{{1,1000}})$")
_CANNOT = lazy_pattern(rf"{_COMMAND}CANNOT\b[:*` \t]*+(?P<reason>(?s:.*))")
_LINE_END = lazy_pattern(r"\r?\n")


class EditError(Exception):
    """The edits cannot be applied. The message tells the writer why."""


class Cannot(Exception):
    """The writer says that the task cannot be done. The message is its reason."""


class Move(NamedTuple):
    old: str
    new: str | None  # None if the file is to be deleted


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
    def dividers(self) -> list[int]:
        """The lines that may part search and replacement. A title's underline looks like one too."""
        similar = [index for index, line in enumerate(self.lines) if _DIVIDER.fullmatch(line)]
        return [index for index in similar if self.lines[index].rstrip() == DIVIDER] or similar

    @property
    def creates(self) -> bool:
        """Whether its search is empty, as that of a new file is."""
        return not "".join(self.lines[: self.dividers[0]]).strip()

    def read(self, text: str = "") -> tuple[list[str], list[str]]:
        """Its search and its replacement. The search is the longest that the text has, if it has any."""
        dividers = self.dividers
        unix_text = text.replace("\r\n", "\n")
        found = bisect_left(
            dividers, True, key=lambda x: "\n".join(self.lines[:x]) not in unix_text
        )
        divider = dividers[max(0, found - 1)]
        replacement = self.lines[divider + 1 :]
        if _has_a_stray_divider(replacement, unix_text):
            raise EditError(f"Edit {self.number} has a second line {DIVIDER}. It needs only one.")
        return self.lines[:divider], replacement


def _has_a_stray_divider(lines: list[str], text: str) -> bool:
    """One that the text does not have either, and that draws no title of at most its own length."""
    for index, line in enumerate(lines):
        if line != DIVIDER:
            continue
        above = lines[index - 1] if index else ""
        is_overline = lines[index + 2 : index + 3] == [DIVIDER]
        is_underline = len(above) <= len(DIVIDER) and above[:1].isalnum()
        if not (is_overline or is_underline or f"\n{DIVIDER}\n" in f"\n{text}\n"):
            return True
    return False


def parse_reads(reply: str) -> list[Read]:
    """The files that the reply asks to see, each once."""
    reads = [Read(line["path"], int(line["start"] or 1)) for line in _READ.finditer(reply)]
    return list(dict.fromkeys(reads))


def _talk(reply: str) -> str:
    """The lines of the reply that are in no edit."""
    lines = []
    is_in_edit = False
    for line in _LINE_END.split(reply):
        is_in_edit = is_in_edit or bool(_SEARCH.fullmatch(line))
        lines += [] if is_in_edit else [line]
        is_in_edit = is_in_edit and not _REPLACE.fullmatch(line)
    return "\n".join(lines)


def parse_moves(reply: str) -> list[Move]:
    moves = []
    for line in _MOVE.finditer(_talk(reply)):
        old, *new = (name.strip(" \t`*") for name in regex.split("->|→", line["paths"]))
        if len(new) != (line["verb"] == "RENAME"):
            raise EditError("Write DELETE path, or RENAME old -> new, alone on its line.")
        moves.append(Move(old, new[0] if new else None))
    return moves


def stop_if_given_up(reply: str, text: str | None = None) -> None:
    """Raise Cannot if the reply says so. Where it may be a whole new `text`, it has to begin with that."""
    talk = _talk(reply).strip()
    line = _CANNOT.search(talk) if text is None else _CANNOT.match(talk)
    if not line or _CANNOT.match(text or ""):
        return
    if talk != reply.replace("\r\n", "\n").strip() or not line["reason"].strip():
        raise EditError("Send either edits, or CANNOT with the reason.")
    raise Cannot(clip(" ".join(line["reason"].split()), SHOWN_CHARS))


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
                _refuse_whole_files(lines[talk_start:start])
                edits.append(
                    _read_edit(len(edits) + 1, lines[talk_start:start], lines[start:index])
                )
            start = None
            talk_start = index + 1
        elif _LIKE_A_MARKER.fullmatch(line) and line not in unix_text:
            raise _lacks_a_marker(len(edits) + 1)
        if len(edits) > MOST_EDITS:
            raise EditError(f"There are over {MOST_EDITS:,} edits. Send the whole new text.")
    if start is not None and "\n".join(lines[start : start + 2]) not in unix_text:
        raise _lacks_a_marker(len(edits) + 1)
    if edits:
        _refuse_whole_files(lines[talk_start:])
    return edits


def _refuse_whole_files(talk: list[str]) -> None:
    """A name with a fence below it is meant as a file, which would be dropped unseen."""
    lines = [line for line in talk if line.strip()]
    for above, fence, content in zip(lines, lines[1:], lines[2:], strict=False):
        bare = _BARE_NAME.fullmatch(above)
        if (
            bare
            and _FENCE.fullmatch(fence)
            and not _FENCE.fullmatch(content)
            and not _BARE_NAME.fullmatch(content)
        ):
            raise EditError(
                f"{bare['name']} is given as a fence, which is no edit. To create a file, send an edit "
                "with an empty SEARCH."
            )


def _lacks_a_marker(number: int) -> EditError:
    return EditError(
        f"Edit {number} lacks one of its three lines: <<<<<<< SEARCH, ======= and >>>>>>> REPLACE."
    )


def _read_edit(number: int, talk: list[str], block: list[str]) -> Edit:
    """`block` begins with the first marker. If that is indented, as in a list, so is all of it."""
    marker, *body = block
    margin = marker[: marker.index("<")]
    headings = [x.strip()[:HEADING_CHARS] for x in talk if x.strip() and not _FENCE.fullmatch(x)]
    headings = [heading for heading in headings if not _MOVE.fullmatch(heading)]
    edit = Edit(number, headings[::-1][:MOST_HEADINGS], [x.removeprefix(margin) for x in body])
    if not edit.dividers:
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
    search, replacement = edit.read(text)
    if not "".join(search).strip():
        raise _not_found(text, edit)
    pattern = r"\r?\n".join(map(regex.escape, search))
    whole_lines = _find_twice(rf"(?m)^{pattern}(?P<end>\r?\n|\Z)", text)
    matches = whole_lines or _find_twice(pattern, text)
    if not matches:
        raise _not_found(text, edit)
    if len(matches) > 1:
        first, second = (text.count("\n", 0, match.start()) + 1 for match in matches)
        raise EditError(
            f"The SEARCH of edit {edit.number} occurs more than once, as in lines {first} and "
            f"{second}. Add lines around it until it is unique."
        )
    (match,) = matches
    margin = text[text.rfind("\n", 0, match.start()) + 1 : match.start()]
    new_lines = [line for line in replacement[1:] if line.strip() and line not in search]
    if margin.isspace() and not all(line.startswith(margin) for line in new_lines):
        raise EditError(
            f"Edit {edit.number} leaves out the indentation of its first line, so its other lines "
            "would lack that. Send it with all its spaces and tabs."
        )
    new = _line_end_at(text, match.start()).join(replacement)
    return match.span(), new + match["end"] if whole_lines and replacement else new


def _find_twice(pattern: str, text: str) -> list[regex.Match[str]]:
    return list(islice(regex.finditer(pattern, text, overlapped=True), 2))


def _line_end_at(text: str, offset: int) -> str:
    """The end of the line at this offset; or, for the last line, that of the first."""
    line_end = _LINE_END.search(text, offset) or _LINE_END.search(text)
    return line_end[0] if line_end else "\n"


def _not_found(text: str, edit: Edit) -> EditError:
    search = edit.lines[: edit.dividers[0]]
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
