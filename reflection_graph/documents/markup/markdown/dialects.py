"""What site generators add to Markdown, and CommonMark would take for prose."""

import re
from collections.abc import Iterator

import regex

from reflection_graph.documents.markup import templates
from reflection_graph.documents.markup.blocks import Piece, Span, require_depth
from reflection_graph.documents.markup.markdown.masking import FENCED_CODE, INLINE_CODE
from reflection_graph.documents.markup.markdown.reader import PROSE_DIRECTIVE
from reflection_graph.documents.patterns import lazy_pattern

LEVELS_A_FENCE = 10  # of nesting, as each is read to its end again
# Where `_NEXT` may match, in the source after one more line break. `re` finds these many times as fast.
_OPENER = re.compile(r"[`<{%!\[\\]|\n(?=[ \t]*+(?:[-*+~(\[$>:\\%`]|\d|import |export |\w++: ))")
_SIGN_OF_FOREIGN = re.compile(
    r"\{[{%#!]|\[\[|\\[(\[b]|:::|-8<-|\)=|\*\[|\[TOC\]|%%"
    r"|\n(?:%|\{| *(?:<|\$ |>>> |import |export |(?i:slug|url|save_as|permalink|template): ))"
)
# A scan stops at the next opener of its kind, or after so many characters, which keeps the time linear.
_NEXT = lazy_pattern(
    rf"(?P<skip>{FENCED_CODE}|{INLINE_CODE}|<(?P<element>pre|code)\b(?s:.{{0,5000}}?)</(?P=element)>)"
    r"|(?:\{%(?:(?!\{%|%\})(?s:.))*+%\}|\{\{(?:(?!\{\{|\}\})(?s:.))*+\}\}++)"
    r"|\{#\s(?:(?!\{#|#\})(?s:.))*+#\}|\{![^{}\n]*+\}"  # a comment of Jinja, or an include
    r"|%%[^%]{1,2000}+%%"  # a comment of Obsidian
    r'|\A\{\s*\n\s*+"(?s:.*?)\n\}(?=\s*\n\S)'  # Hugo's front matter in JSON
    r"|!?\[\[[^\[\]\n]++\]\](?![(\[])"  # a wiki's link
    r"|\\\([^\n]{1,300}?\\\)"  # a formula
    r"|(?m:^[ \t]*+\K(?:"
    r"(?:\([^\s()]++\)=|\[TOC\]|\*\[[^\]\n]++\]:[^\n]*+)(?=[ \t\r]*+$)"  # a label, or an abbreviation
    r"|(?:\$|>>>) \S[^\n]*+|(?i:slug|url|save_as|permalink|template): \S++(?=[ \t\r]*+$)"
    r"""|import [^\n]*["'];?(?=[ \t\r]*+$)|export (?:const|function) [^\n]*+"""
    r"|-++8<-++(?:[ \t]++\S[^\n]*+|(?s:.{0,2000}?)-8<-++)"  # the files of a snippet
    r"|%(?= )[^\n]*+"  # a comment of MyST
    r"|\\\[(?=\s)(?s:.{0,5000}?)\\\]|\\begin\{(?P<name>[\w*]++)\}(?s:.{0,5000}?)\\end\{(?P=name)\}"
    # A directive between colons whose content is not known to be prose.
    rf"|(?P<colons>:{{3,}}+) ?(?:\{{(?!{PROSE_DIRECTIVE}\}})\w[\w:-]*+\}}|(?:mermaid|math)\b)"
    r"(?s:.*?)(?:\n[ \t]*+(?P=colons):*+(?=[ \t\r]*+$)|\Z)"
    r"))"
)
HTML_CHARS = 2000  # that are searched for a tag above a fence
# A line that begins with a tag, with no blank line or fence below it.
_OPEN_HTML = lazy_pattern(r"(?rm)^[ \t]*<[/A-Za-z].*\n(?:(?![ \t]*(?:```|~~~))[ \t]*\S.*\n)*\Z")
_IS_PROSE_FENCE = lazy_pattern(rf" ?\{{{PROSE_DIRECTIVE}\}}")


def find_foreign(source: str, start: int) -> list[Piece]:
    """All such pieces from `start` on, in their order."""
    if not _SIGN_OF_FOREIGN.search(f"\n{source[start:]}"):
        return []
    spans = templates.with_content(_scan(source, start), source)
    return [_as_piece(span, source) for span in spans]


def _scan(source: str, offset: int) -> Iterator[Span]:
    prose_fences: list[Span] = []  # the last line of each that is open
    lined = f"\n{source}"
    while found := _find_next(source, lined, offset):
        offset = found.end()
        if prose_fences and found.start() >= prose_fences[-1][0]:
            offset = prose_fences.pop()[1]
        elif found["fence"] and _IS_PROSE_FENCE.match(found["fenced"]):
            require_depth(LEVELS_A_FENCE * len(prose_fences))
            prose_fences.append((found.end("fenced"), found.end()))
            offset = found.start("fenced")
        elif found["fence"] and _is_within_html(found):
            yield found.start("fence"), found.end()
        elif not found["skip"]:
            yield found.span()


def _find_next(source: str, lined: str, offset: int) -> regex.Match[str] | None:
    for opener in _OPENER.finditer(lined, offset):
        start = opener.start() if opener[0] == "\n" else opener.start() - 1
        if start >= offset and (found := _NEXT.match(source, start)):
            return found
    return None


def _is_within_html(fence: regex.Match[str]) -> bool:
    """To CommonMark a fence there is text, but several generators read it as code."""
    source = fence.string
    is_bare = not source[fence.start() : fence.start("fence")].strip()
    lines_above = source[max(0, fence.start() - HTML_CHARS) : fence.start()]
    return is_bare and bool(_OPEN_HTML.match(lines_above))


def _as_piece(span: Span, source: str) -> Piece:
    spelled = source[slice(*span)]
    if spelled.startswith("%"):
        return Piece("comment", *span)
    return Piece("code", *span, spelled)
