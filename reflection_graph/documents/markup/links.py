"""Links that depend on the words of a heading, and how they follow it when it is reworded."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, unquote

import regex
from rapidfuzz.distance import Levenshtein

from reflection_graph.documents import markup
from reflection_graph.documents.markup.anchors import anchors_of, as_title, pair_up
from reflection_graph.documents.markup.blocks import Span
from reflection_graph.documents.markup.document import Document
from reflection_graph.documents.markup.editing import replace_spans
from reflection_graph.documents.patterns import lazy_pattern

_FRAGMENT = lazy_pattern(
    r"(?:#|\?id=)(?:(?<=\[\[[^\[\]#\n]{0,200}#)(?P<name>[^\[\]|\n]++)|(?P<name>[\w%-](?:[\w%.:-]*[\w%-])?))"
)
_PAGE_BEFORE = lazy_pattern(r"""(?r)(?:\{[{%][^{}\n]*[}%]\}|[^\s()<>"'`\[\]{}=#])*""")
_OPENS_A_TARGET = lazy_pattern(
    r"""(?r)\]\(<?|\]: +<?|\b(?:href|to|link)=["']?|<|\[\[|ref ["']?|\.\. _.*: +"""
)
_PATH_IN_TEMPLATE = lazy_pattern(r"""(?<=link |post_url |["'])[\w./-]++""")
_TEMPLATE_TAG = lazy_pattern(r"\{[{%][^{}]*[}%]\}")
# `:ref:` and `{ref}` may name a heading of any document, by Sphinx's autosectionlabel.
_ROLE = lazy_pattern(
    r"(?::(?:num)?ref:|\{(?:num)?ref\})`(?:[^`<]*+<)?(?:(?P<page>[\w./-]++):)?(?P<name>[^`<>]++)>?`"
)
# Name_, `Some name`_ and `words <Some name_>`_ in reStructuredText.
_REFERENCE = lazy_pattern(
    r"(?<![\w`])(?P<name>`[^`<>\s][^`<>]{0,200}+`|[^\W_]++(?:[-.][^\W_]++)*+)_(?![\w>])"
    r"|<(?P<name>[^`<>]{1,200}?)_>`_"
    r"|[^\W_]++(?:[-.][^\W_]++)*+(*SKIP)(*FAIL)"  # no part of a word is tried again
)
# Pandoc and MkDocs take a label that is not defined for a heading, and an include may begin at one.
_LABEL_USED = lazy_pattern(r"\]\[(?P<name>[^\[\]\n]{1,200}+)\]")
_LABEL_DEFINED = lazy_pattern(r"(?m)^[ \t>]*+\[([^\[\]\n]++)\]:")
_PLACE_IN_INCLUDE = lazy_pattern(
    r""":(?:start-after|start-at|end-before): ++["']?+#*+ *+(?P<name>[^\n"']*[^\s"'])"""
)
_LOOK_BACK = 300
NewNames = dict[tuple[str | None, str], str]  # for links, by their page and their name


class Link(NamedTuple):
    span: Span  # of its name
    name: str
    page: str | None  # as it is written; "" for its own page, and None for any
    by_title: bool = False  # its name is the heading's words, and no fragment


class BrokenLink(Exception):
    """A link would no longer lead to its heading. The message says which, and why."""


@lru_cache(maxsize=64)
def find_links(source: str, *, is_rst: bool) -> list[Link]:
    """All that may be one, in their order. It takes no parser, so it reads any kind of file."""
    links = list(_find_fragments(source))
    for role in _ROLE.finditer(source):
        links.append(Link(role.span("name"), role["name"], role["page"], by_title=True))
    defined = set(map(as_title, _LABEL_DEFINED.findall(source)))
    for label in _LABEL_USED.finditer(source):
        if as_title(label["name"]) not in defined:
            links.append(Link(label.span("name"), label["name"], page=None))
    for place in _PLACE_IN_INCLUDE.finditer(source):
        links.append(Link(place.span("name"), place["name"], page=None, by_title=True))
    for reference in _REFERENCE.finditer(source) if is_rst else ():
        links.append(Link(reference.span("name"), reference["name"].strip("`"), "", by_title=True))
    return sorted(links, key=lambda link: link.span)


def _find_fragments(source: str) -> Iterator[Link]:
    for fragment in _FRAGMENT.finditer(source):
        earliest = max(0, fragment.start() - _LOOK_BACK)
        before = _PAGE_BEFORE.match(source, earliest, fragment.start())
        assert before
        is_target = _OPENS_A_TARGET.match(source, earliest, before.start())
        if is_target or regex.search(r"/|\.\p{L}", before[0]):
            page = _TEMPLATE_TAG.sub(_path_in_template, before[0])
            yield Link(fragment.span("name"), unquote(fragment["name"]), unquote(page))


def _path_in_template(tag: regex.Match[str]) -> str:
    path = _PATH_IN_TEMPLATE.search(tag[0])
    return path[0] if path else ""


def links_of(document: Document) -> list[Link]:
    return find_links(document.source, is_rst=document.format.name == "reStructuredText")


def is_in_code(link: Link, document: Document) -> bool:
    """It may be an example, or a link that a template shows. In neither case is it changed."""
    for piece, block in document.pieces_in(link.span):
        spelled = document.source[piece.start : piece.end]
        is_quoted = spelled.startswith("`") and not spelled.endswith("_")
        follows_a_role = document.source.endswith("ref}", 0, piece.start)
        is_code = block.kind == "code" or (is_quoted and not follows_a_role)
        if (piece.kind == "code" and is_code) or not block.editable:
            return True
    return False


class Renaming:
    """What a revision does to the anchors of one document."""

    def __init__(self, old: Document, new: Document) -> None:
        self.old = anchors_of(old)
        self._new = anchors_of(new)
        self._pairs = pair_up(self.old, self._new)

    def __bool__(self) -> bool:
        return [x.title for x in self.old.all] != [x.title for x in self._new.all]

    def follow(self, link: Link, source: str) -> str | None:
        """What the source is to have in place of the link's name, or None if that may stay."""
        hit = self.old.find(link.name, by_title=link.by_title)
        if hit is None:
            return None
        old_title = self.old.all[hit.position].title
        if hit.position not in self._pairs:
            raise BrokenLink(f'it leads to "{old_title}", which would be gone')
        position = self._pairs[hit.position]
        title = self._new.all[position].title
        if hit.spelling is None:
            if as_title(title) == as_title(old_title):
                return None
            raise BrokenLink(f'it may lead to "{old_title}"')
        if link.by_title and self._new.count(title) > self.old.count(old_title):
            raise BrokenLink(f'there would be a second "{title}"')
        name = self._new.name_of(position, hit.spelling)
        if name == as_title(link.name):
            return None
        spelled = source[slice(*link.span)]
        if hit.spelling is not as_title:
            return quote(name) if "%" in spelled else name
        if "%" in spelled and not link.by_title:
            return quote(title)
        is_bare = source.startswith("_", link.span[1]) and not source.startswith("_>", link.span[1])
        needs_quotes = is_bare and (spelled.startswith("`") or not title.isalnum())
        return f"`{title}`" if needs_quotes else title


def follow_own_links(new: Document, old: Document) -> str:
    """The new text, with its links to its own headings following those. One that cannot is left."""
    renaming = Renaming(old, new)
    if not renaming:
        return new.source
    new = markup.parse(unfollow(new, old, [renaming]), new.format)
    edits = {}
    for link in links_of(new):
        if link.page == "" and not is_in_code(link, new):
            with suppress(BrokenLink):
                if name := renaming.follow(link, new.source):
                    edits[link.span] = name
    return replace_spans(new.source, edits)


def unfollow(new: Document, old: Document, renamings: Sequence[Renaming]) -> str:
    """The new text, with each link that has only followed a heading as it was in the old."""
    renamings = list(filter(None, renamings))
    edits = {}
    for before, after in _changed_links(old, new) if renamings else ():
        for renaming in renamings:
            with suppress(BrokenLink):
                if renaming.follow(before, old.source) == new.source[slice(*after.span)]:
                    edits[after.span] = old.source[slice(*before.span)]
    return replace_spans(new.source, edits)


def rename_links(document: Document, names: NewNames) -> str:
    """The source with new names for the links that have these pages and names."""
    links = [link for link in links_of(document) if (link.page, link.name) in names]
    return replace_spans(document.source, {x.span: names[x.page, x.name] for x in links})


def _changed_links(old: Document, new: Document) -> list[tuple[Link, Link]]:
    before = links_of(old)
    after = links_of(new)
    if len(before) == len(after):
        pairs = list(zip(before, after, strict=True))
    else:
        edits = Levenshtein.editops([x.name for x in before], [x.name for x in after])
        pairs = [(before[x.src_pos], after[x.dest_pos]) for x in edits if x.tag == "replace"]
    return [(x, y) for x, y in pairs if x.name != y.name and x.page == y.page]
