"""The inline markup of reStructuredText: emphasis, literals, roles, references and escapes."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import regex
import tree_sitter
import tree_sitter_rst

from reflection_graph.documents.markup.blocks import Piece
from reflection_graph.documents.markup.plain import text_pieces
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.errors import SetupError

# In one paragraph. For each that is never closed, the parser reads on to the paragraph's end.
MAX_OPENERS = 2000

_LANGUAGE = tree_sitter.Language(tree_sitter_rst.language())
_LEAD_IN = "a "  # keeps the parser from taking the start of a paragraph for a list's marker

# These match in a skeleton.
_OPENER = lazy_pattern(r"(?<![^ (/])(?>\*\*|\*|``|_?`|\|(?!\|))(?=[^ ])")
_LAST_CLOSER = lazy_pattern(r"(?r)[^ ][*`|]_{0,2}(?![^ )/])")

# A backslash before two backticks escapes nothing: it is the last character of a literal.
_ESCAPE = lazy_pattern(r"\\(?!``)(?P<character>.)", regex.DOTALL)
# A delimiter between a pair of quotes or brackets opens nothing, as in "*" or (*).
_QUOTED_DELIMITER = lazy_pattern(
    r"""(?<=(["']))(?:\*\*?|\|)(?=\1)|(?<=[(\[{<\p{Pi}])(?:\*\*?|\|)(?=[)\]}>\p{Pf}])"""
)
_INNER_UNDERSCORE = lazy_pattern(r"(?<![`|]_?)_(?!`)")

_ROLE = r":(?P<role>[^\W_]++(?:[-_.+:][^\W_]++){0,20}):"
_ROLE_AFTER = lazy_pattern(_ROLE + r"(?![\w`])")
_ROLE_BEFORE = lazy_pattern(r"(?r)(?<!\w)" + _ROLE)
_DELIMITED = lazy_pattern(r"(?s)(?>\*\*|\*|``|_?`|\|)(?P<content>.*)")
_TARGET_AFTER_TITLE = lazy_pattern(r"(?r)(?<=\S)\s*(?<!\\)<(?P<target>[^<>]+)>")

_PROSE_ROLES = lazy_pattern(r"emphasis|strong|sub|subscript|sup|superscript|dfn|abbr")
# Roles that are shown as code even where they have the form `title <target>`.
_CODE_ROLES = lazy_pattern(
    r"""(?x) (?:.*:)? (?: code.* | literal | math | raw.* | samp | file | kbd | command | program | regexp
    | mod | func | data | const | class | meth | attr | type | exc | obj | deco
    | envvar | option | confval | keyword | token ) | (?:c|cpp|js|rst):.*"""
)

# What is not prose although nothing encloses it. The last line skips a whole word, to stay linear.
_BARE_MARKUP = lazy_pattern(
    r"""(?xs) \\(?P<escaped>.)
    | (?: [a-zA-Z][a-zA-Z0-9+.-]{0,30}:// | mailto: ) [^\s<>"`\p{Han}\u3000-\u30ff\uff00-\uffef]* [\w/=#~]
    | \[ [\w\#*.+-]++ \]_ (?!\w)                            # [1]_
    | (?&word) @ (?&word)                                   # me@example.org
    | (?=[^\W_]) (?&word) (?<=[^\W_]__?)                    # name_
    | (?P<word> \w++ (?:[-.+]\w++)*+ ) (*SKIP)(*FAIL)"""
)


class Inline(NamedTuple):
    pieces: list[Piece]
    faults: list[str]


class _Markup(NamedTuple):
    """Something between a pair of delimiters."""

    kind: str  # the grammar's name for it
    start: int  # with its delimiters and its role
    content_start: int
    content_end: int
    end: int
    role: str = ""


def read_inline(text: str) -> Inline:
    """Cut the text of one paragraph into pieces, whose offsets count from the start of `text`."""
    skeleton = _make_skeleton(text)
    if len(_OPENER.findall(skeleton)) > MAX_OPENERS:
        raise SetupError(
            f"A paragraph has more than {MAX_OPENERS:,} pieces of inline markup. Split it."
        )
    nodes = _parse_skeleton(skeleton)
    pieces = []
    unclosed = []
    position = 0
    for markup in _find_markup(text, nodes):
        unclosed += _OPENER.findall(skeleton, position, markup.start)
        pieces += _read_words(text, position, markup.start)
        pieces += _read_markup(text, markup)
        position = markup.end
    unclosed += _OPENER.findall(skeleton, position)
    pieces += _read_words(text, position, len(text))
    faults = [f"inline markup that opens with {opener} is never closed" for opener in unclosed]
    faults += ["inline markup cannot be parsed" for node in nodes if node.has_error]
    return Inline(pieces, faults)


def _make_skeleton(text: str) -> str:
    """The text as one line of ASCII, of the same length, with only what decides inline markup.

    On the text itself the parser fails at " : " and "::", and is quadratic in "a-a-a-a".
    """
    text = _ESCAPE.sub(lambda match: ") " if match["character"].isspace() else ")a", text)
    text = _QUOTED_DELIMITER.sub(lambda match: "a" * len(match[0]), text)
    text = _INNER_UNDERSCORE.sub("a", text)
    return "".join(map(_classify, text))


@lru_cache(maxsize=4096)
def _classify(character: str) -> str:
    """Markup may open after "(", may close before ")", and may do both beside "/"."""
    if character in "*`|_":
        return character
    if character.isspace():
        return " "
    if regex.match(r"[<\p{Ps}]", character):
        return "("
    if regex.match(r"[>\\.,;!?\p{Pe}]", character):
        return ")"
    if regex.match(r"(?![#%&@])[\p{Pd}\p{Po}\p{Pi}\p{Pf}]", character):
        return "/"
    return "a"


def _parse_skeleton(skeleton: str) -> list[tree_sitter.Node]:
    last_closer = _LAST_CLOSER.search(skeleton)
    if not last_closer:
        return []
    line = f"{_LEAD_IN}{skeleton[: last_closer.end()]}\n"
    document = tree_sitter.Parser(_LANGUAGE).parse(line.encode()).root_node
    return [node for block in document.children for node in block.children if node.type != "text"]


def _find_markup(text: str, nodes: list[tree_sitter.Node]) -> Iterator[_Markup]:
    position = 0
    for node in nodes:
        start = node.start_byte - len(_LEAD_IN)
        end = node.end_byte - len(_LEAD_IN)
        opening = _DELIMITED.match(text, start, end)
        if node.has_error or not opening or start < position:
            continue
        content_start = opening.start("content")
        closer = text[start:content_start].lstrip("_")
        content_end = text.rfind(closer, content_start, end)
        if content_end <= content_start:
            continue
        role = None
        if node.type == "interpreted_text":
            role = _ROLE_BEFORE.match(text, position, start) or _ROLE_AFTER.match(text, end)
        if role:
            start = min(start, role.start())
            end = max(end, role.end())
        role_name = role["role"].lower() if role else ""
        yield _Markup(node.type, start, content_start, content_end, end, role_name)
        position = end


def _read_markup(text: str, markup: _Markup) -> list[Piece]:
    is_emphasis = markup.kind in ("emphasis", "strong")
    prose_end = markup.content_end if is_emphasis else _find_prose_end(text, markup)
    if prose_end is None:
        content = text[markup.content_start : markup.content_end]
        return [Piece("code", markup.start, markup.end, " ".join(content.split()))]
    return [
        Piece("target" if markup.role else "mark", markup.start, markup.content_start, nesting=1),
        *_read_words(text, markup.content_start, prose_end),
        Piece("mark" if is_emphasis else "target", prose_end, markup.end, nesting=-1),
    ]


def _find_prose_end(text: str, markup: _Markup) -> int | None:
    """Where the prose of a role or a reference ends, or None if it has none."""
    if _PROSE_ROLES.fullmatch(markup.role):
        return markup.content_end
    is_link_role = markup.role and not _CODE_ROLES.fullmatch(markup.role)
    if markup.kind != "reference" and not is_link_role:
        return None
    content = text[markup.content_start : markup.content_end]
    target = _TARGET_AFTER_TITLE.match(content)
    if not target or content[: target.start()] == target["target"]:
        return None
    return markup.content_start + target.start()


def _read_words(text: str, start: int, end: int) -> list[Piece]:
    pieces = []
    for match in _BARE_MARKUP.finditer(text, start, end):
        pieces += text_pieces(text, start, match.start())
        if match["escaped"] is None:
            pieces.append(Piece("code", *match.span(), match[0]))
        elif match["escaped"].isspace():
            pieces.append(Piece("target", *match.span()))
        else:
            pieces.append(Piece("text", *match.span(), match["escaped"]))
        start = match.end()
    return pieces + text_pieces(text, start, end)
