"""The pieces of a Markdown paragraph, heading or table cell."""

import re
from collections.abc import Iterable, Iterator, Mapping

from reflection_graph.documents.markup.blocks import Piece
from reflection_graph.documents.markup.html import CODE_TAGS, VOID_TAGS
from reflection_graph.documents.markup.markdown.tree import Node
from reflection_graph.documents.patterns import lazy_pattern

FILLER = "\x7f"  # masks what the Markdown parser is not to look into; a link's target may hold it
JOINED_CHARS = 2000  # joining copies the text, so this bound keeps the time linear
SHORT_LINE = 50  # characters; a line that is no longer was probably ended on purpose
_DELIMITER_LENGTHS = {"Emphasis": 1, "Strong": 2, "Strikethrough": 2, "Link": 1, "Image": 2}
# CommonMark takes these for text, but they are no prose.
_CODE_IN_TEXT = lazy_pattern(
    r"(?:\b[a-z][a-z+]{1,15}://|\bwww\.)[^\s<>]*[^\s<>.,;:!?'\")\]*_]"  # a URL
    r"|(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)++"  # an e-mail address
    r"|\{\{[^{}\n]*+\}\}|\{%[^{}\n]*+\}"  # a template's tag
    r"|\{ ?(?:[:#.]|[\w-]++=)[^{}\n]*+\}"  # attributes
    r"|\[\^[^\[\]\s]++\]"  # a footnote that another file defines
    r"|</?[A-Za-z][^<>\n]*+>"  # a tag that is not HTML's
    r"|`[^`\n]++`"  # code within an HTML block
)
# Each of those has one of these, which are quick to find.
_SIGN_OF_CODE = re.compile(r"://|www\.|[@{<`]|\[\^")
_NO_ADDRESS = lazy_pattern(r"[a-z]?")
_TAG = lazy_pattern(r"<(?P<closes>/?)(?P<name>[A-Za-z][\w.:-]*+)")
_BEGINS_AN_ENTRY = lazy_pattern(r"[•|]|[\w ]{1,30}: ")  # such as "Price: 5 euros"
_QUOTE_MARKERS = lazy_pattern(r"[ \t>]*+")


def read_inline(nodes: list[Node], source: str, stand_ins: Mapping[int, Piece]) -> list[Piece]:
    """The pieces of these nodes. `stand_ins` are those that were masked with FILLER, by their start."""
    pieces: list[Piece] = []
    for node in nodes:
        _add(node, pieces, source, stand_ins)
    if pieces and not _SIGN_OF_CODE.search(source, pieces[0].start, pieces[-1].end):  # nor of a tag
        return pieces
    return split_off_code(_pair_tags(pieces, source), source)


def _add(node: Node, pieces: list[Piece], source: str, stand_ins: Mapping[int, Piece]) -> None:
    if node.name == "Text":
        _add_text(node, pieces, source, stand_ins)
        return
    spelled = source[node.start : node.end]
    is_autolink = node.name == "Link" and node.value["link_type"] in ("Autolink", "Email")
    if node.name == "SoftBreak":
        pieces.append(_line_break(node, source, is_meant=_is_meant(node, source)))
    elif node.name == "HardBreak":
        pieces.append(_line_break(node, source, is_meant=True))
    elif node.name == "Code":
        pieces.append(Piece("code", node.start, node.end, spelled.strip("`").strip()))
    elif is_autolink or _is_found_by_its_words(node) or node.name in ("InlineMath", "DisplayMath"):
        pieces.append(Piece("code", node.start, node.end, spelled.strip("<>")))
    elif node.name in _DELIMITER_LENGTHS:
        _add_wrapper(node, pieces, source, stand_ins)
    elif node.name != "TaskListMarker":  # a tag, a comment or a footnote's mark
        is_comment = spelled.startswith("<!--")
        pieces.append(Piece("comment" if is_comment else "target", node.start, node.end))


def _is_found_by_its_words(node: Node) -> bool:
    """Whether it is a link with no address to speak of, as `[term](g)` is. Its words are then the key."""
    is_inline_link = node.name == "Link" and node.value["link_type"] == "Inline"
    return is_inline_link and bool(_NO_ADDRESS.fullmatch(node.value["dest_url"]))


def _add_wrapper(
    node: Node, pieces: list[Piece], source: str, stand_ins: Mapping[int, Piece]
) -> None:
    """Add emphasis, a link or an image: its opening delimiter, its content, and the closing one."""
    length = _DELIMITER_LENGTHS[node.name]
    if node.name == "Strikethrough" and not source.startswith("~~", node.start):
        length = 1
    pieces.append(Piece("mark", node.start, node.start + length, nesting=1))
    for child in node.children:
        _add(child, pieces, source, stand_ins)
    if node.name not in ("Link", "Image"):
        pieces.append(Piece("mark", node.end - length, node.end, nesting=-1))
        return
    link_type = node.value["link_type"]
    # The parser leaves out the "[]".
    end = node.end + 2 if link_type.startswith("Collapsed") else node.end
    label = " ".join(source[node.start + length : pieces[-1].end].split())
    in_full = f"][{label}]" if link_type.startswith(("Collapsed", "Shortcut")) else ""
    pieces.append(Piece("target", pieces[-1].end, end, nesting=-1, in_full=in_full))


def _add_text(node: Node, pieces: list[Piece], source: str, stand_ins: Mapping[int, Piece]) -> None:
    offset = max(node.start, pieces[-1].end if pieces else 0)
    is_escaped = source[offset - 1 : offset] == "\\" and (not pieces or pieces[-1].end < offset)
    if is_escaped:
        pieces.append(Piece("text", offset - 1, offset + 1, source[offset]))
        offset += 1
    elif len(node.value) != node.end - node.start:  # an entity
        pieces.append(Piece("text", node.start, node.end, node.value))
        return
    while offset < node.end:
        piece = stand_ins.get(offset)
        if piece is None:
            filler = node.value.find(FILLER, offset - node.start + 1)
            end = node.start + filler if filler >= 0 else node.end
            piece = Piece("text", offset, end, source[offset:end])
        _append(piece, pieces, source)
        offset = piece.end


def _append(piece: Piece, pieces: list[Piece], source: str) -> None:
    """Append a piece. Text joins the text before it, which the parser cuts at every bracket."""
    if pieces and pieces[-1].kind == "text":
        last = pieces[-1]
        can_join = last.end == piece.start and len(last.text) < JOINED_CHARS
        if can_join and _is_plain_text(last, source) and _is_plain_text(piece, source):
            piece = Piece("text", last.start, piece.end, pieces.pop().text + piece.text)
    pieces.append(piece)


def _is_plain_text(piece: Piece, source: str) -> bool:
    """Whether the piece is words as they are spelled, and no entity, escape or line break."""
    return piece.kind == "text" and piece.text == source[piece.start : piece.end] != "\n"


def _line_break(node: Node, source: str, *, is_meant: bool) -> Piece:
    """A break, up to the first word of the next line."""
    markers = _QUOTE_MARKERS.match(source, node.end)
    assert markers
    end = markers.end() if source[node.end - 1] in "\r\n" else node.end
    return Piece("text", node.start, end, "\n" if is_meant else " ")


def _is_meant(line_break: Node, source: str) -> bool:
    """Whether a line was ended on purpose, as in a letter or a form, and not merely wrapped."""
    line = source[max(0, line_break.start - SHORT_LINE - 1) : line_break.start].rpartition("\n")[2]
    next_line = source[line_break.end : line_break.end + 100].lstrip(" \t>")
    if _BEGINS_AN_ENTRY.match(next_line) and not next_line[0].islower():
        return True
    goes_on = next_line[:1].islower() or next_line[:1] in "`[("
    return not goes_on and (len(line) <= SHORT_LINE or line.endswith((":", "|")))


def _pair_tags(pieces: list[Piece], source: str) -> list[Piece]:
    """Give `nesting` to inline tags that pair up, and make one piece of an element such as <code>."""
    paired: list[Piece] = []
    open_tags: dict[str, list[int]] = {}
    for piece in pieces:
        tag = _TAG.match(source, piece.start) if piece.kind == "target" else None
        name = tag["name"] if tag else ""
        if name.lower() == "br":
            piece = Piece("text", piece.start, piece.end, "\n")
        elif not tag or name in VOID_TAGS or source[piece.end - 2] == "/":
            pass
        elif not tag["closes"]:
            open_tags.setdefault(name, []).append(len(paired))
        elif open_tags.get(name) and (index := open_tags[name].pop()) < len(paired):
            if name.lower() in CODE_TAGS:
                seen = "".join(inner.text for inner in paired[index:])
                piece = Piece("code", paired[index].start, piece.end, seen)
                del paired[index:]
            elif paired[index].kind == "target":
                paired[index] = paired[index]._replace(nesting=1)
                piece = piece._replace(nesting=-1)
        paired.append(piece)
    return paired


def split_off_code(pieces: Iterable[Piece], source: str) -> list[Piece]:
    """Make code pieces of the URLs, templates and the like within text pieces."""
    result: list[Piece] = []
    for piece in pieces:
        if _SIGN_OF_CODE.search(piece.text) and _is_plain_text(piece, source):
            result += _split(piece, source)
        else:
            result.append(piece)
    return result


def _split(piece: Piece, source: str) -> Iterator[Piece]:
    offset = piece.start
    for code in _CODE_IN_TEXT.finditer(source, piece.start, piece.end):
        if offset < code.start():
            yield Piece("text", offset, code.start(), source[offset : code.start()])
        yield Piece("code", code.start(), code.end(), code[0])
        offset = code.end()
    if offset < piece.end:
        yield Piece("text", offset, piece.end, source[offset : piece.end])
