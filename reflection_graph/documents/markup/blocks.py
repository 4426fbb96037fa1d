"""What a reader makes of a file: blocks of pieces, each with its exact place in the source.

Whatever lies outside all pieces, such as a list's markers or a table's rules, is structure.
"""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from reflection_graph.errors import SetupError

Span = tuple[int, int]  # the start and the end, in characters
MAX_DEPTH = 100  # of lists, quotations, elements or groups within each other


class Piece(NamedTuple):
    """A stretch of a block's source.

    | Kind | What it is | A reader sees |
    |---|---|---|
    | text | Prose | `text` |
    | code | Inline code, a formula, a URL, a reference by name, a template's variable | `text` |
    | mark | A delimiter of emphasis, or the opening bracket of a link | nothing |
    | target | Other markup, to be kept to the letter: a link's target, a tag, a command | nothing |
    | comment | A comment, with its delimiters | nothing |

    A text piece is either the source as it stands, or one thing that is spelled another way: an
    entity, an escape, or a line break with the indentation after it. It never holds a line break
    together with words. A break is " " if the line was only wrapped, and "\\n" if it was meant.
    """

    kind: Literal["text", "code", "mark", "target", "comment"]
    start: int
    end: int
    text: str = ""
    nesting: int = 0  # 1 if it opens emphasis, a link or the like, and -1 if it closes one
    in_full: str = (
        ""  # of the end of a link whose words are its label: that end with the label in it
    )


class Block(NamedTuple):
    """A paragraph or the like. It has at least one piece, and no piece overlaps any other's.

    Paragraphs, headings and table cells are prose. A code block has one code piece, for its
    content without the fence. Metadata is a line of front matter.
    """

    kind: Literal["paragraph", "heading", "cell", "code", "comment", "metadata"]
    pieces: Sequence[Piece]
    bullet: bool = False  # it begins an item of a list without numbers
    pinned: bool = False  # the markup around it would be left hanging if all its text went
    editable: bool = True  # its length may change, as that of a cell in a drawn table may not
    indented: bool = False  # it is code by its indentation alone, so in plain text it may be prose
    is_section: bool = False  # it is a heading that gets an anchor from its words
    row: Span | None = None  # of a cell: where its whole row stands
    column_title: str = ""  # of a cell below a header row

    @property
    def start(self) -> int:
        return self.pieces[0].start

    @property
    def end(self) -> int:
        return self.pieces[-1].end

    @property
    def text(self) -> str:
        """What a reader sees of it."""
        return "".join(piece.text for piece in self.pieces)

    @property
    def is_prose(self) -> bool:
        return self.kind in ("paragraph", "heading", "cell")


class Parsed(NamedTuple):
    blocks: list[Block]  # in the order of the source
    # Faults that the reader could read past, such as a tag that is never closed. Each is a phrase
    # with no line number. A revision may not have more of them than the file had.
    faults: Sequence[str] = ()


class Unreadable(Exception):
    """The source is too broken to tell its prose from its markup. The message says where and why."""


def require_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise SetupError(f"The text is nested more than {MAX_DEPTH} levels deep. Flatten it.")


def _unchanged(revision: str, original: str) -> str:
    return revision


class Format(NamedTuple):
    """A markup language. Each is one module of this package, which defines it as `FORMAT`."""

    name: str
    read: Callable[[str], Parsed]
    escape: Callable[[str], str] = str  # spells plain text so that it stays text
    # Adjusts the markup of a revision that has to follow its words, such as a title's underline.
    tidy: Callable[[str, str], str] = _unchanged
