"""The links between a repository's files, which must follow a heading or else hold it in place."""

import codecs
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import regex

from reflection_graph.documents import markup
from reflection_graph.documents.io import folders, git
from reflection_graph.documents.io.files import MAX_BYTES
from reflection_graph.documents.markup import Document, Span
from reflection_graph.documents.markup.anchors import LABEL, anchors_of, as_title, letters_of
from reflection_graph.documents.markup.links import (
    BrokenLink,
    Link,
    NewNames,
    Renaming,
    find_links,
    is_in_code,
    links_of,
    unfollow,
)
from reflection_graph.documents.markup.markdown.front_matter import find_front_matter
from reflection_graph.documents.patterns import lazy_pattern

Texts = Mapping[Path, str]  # of the files that differ from those on disk
Address = tuple[str, ...]  # the parts of a page's path that its URL is likely to have too

_OWN_ADDRESS = lazy_pattern(r"""(?m)^(?:permalink|slug|url|id) ?[:=] *["']?([\w./-]+)""")
# Generators leave out the "_" of a collection, and the date or number that orders a page.
_DECORATION = lazy_pattern(r"\A(?:_|(?:\d++[-_])++)|\.(?:mdx?|markdown|rst|txt|html?)\Z")
_INDEX_NAMES = ("index", "readme")


class _Incoming(NamedTuple):
    """A link that depends on a heading."""

    file: Path
    document: Document
    link: Link
    obstacle: str  # why it cannot follow, or ""


class Site:
    """The files under `root`. They are read when a heading is first about to change."""

    def __init__(self, root: Path, may_change: Callable[[Path], bool]) -> None:
        self.root = root
        self._may_change = may_change

    def find_held(self, path: Path, document: Document, texts: Texts) -> dict[Span, str]:
        """The headings of the file that must stay, each with the reason."""
        anchors = anchors_of(document)
        held = {}
        for incoming in self._find_incoming(path, document, texts):
            hit = anchors.find(incoming.link.name, by_title=incoming.link.by_title)
            if hit and incoming.obstacle:
                held[anchors.all[hit.position].span] = self._describe(incoming, incoming.obstacle)
        return held

    def follow(self, path: Path, old: str, new: str, texts: Texts) -> dict[Path, NewNames]:
        """How the links of each file are to follow a revision of `path`. Raise BrokenLink if one cannot.

        Its links to itself that name no page are not among them: `integrity.tidy` has done those.
        """
        before = markup.parse_file(old, path)
        renaming = Renaming(before, markup.parse_file(new, path))
        if not renaming:
            return {}
        unfollowed = {**texts, path: unfollow(markup.parse_file(new, path), before, [renaming])}
        edits: dict[Path, NewNames] = defaultdict(dict)
        for incoming in self._find_incoming(path, before, unfollowed):
            file, document, link, obstacle = incoming
            try:
                name = renaming.follow(link, document.source)
            except BrokenLink as error:
                raise BrokenLink(self._describe(incoming, str(error))) from None
            if name and obstacle:
                raise BrokenLink(self._describe(incoming, obstacle))
            if name and link.page != "":
                edits[file][link.page, link.name] = name
        return edits

    def find_link_to(self, path: Path, texts: Texts) -> Path | None:
        """A document that has a link to the file, by a path from its own folder."""
        for file, text in sorted({**self._index.texts, **texts}.items()):
            relative = regex.escape(Path(os.path.relpath(path, file.parent)).as_posix())
            link = rf"""(?m)(?:\]\(|\]: |(?:href|src)=["']|:: )(?:\./)?{relative}(?:[)#"' ]|$)"""
            if path.name in text and regex.search(link, text):
                return file
        return None

    def _describe(self, incoming: _Incoming, reason: str) -> str:
        line = incoming.document.source.count("\n", 0, incoming.link.span[0]) + 1
        return f"{incoming.file.relative_to(self.root)}:{line} has a link to it, and {reason}"

    def _document(self, path: Path, texts: Texts) -> Document:
        return markup.parse_file(texts[path] if path in texts else self._index.texts[path], path)

    def _find_incoming(self, path: Path, target: Document, texts: Texts) -> Iterator[_Incoming]:
        anchors = anchors_of(target)
        names = [address[-1] for address in self._index.addresses.get(path, []) if address]
        names += [letters_of(anchor.title) for anchor in anchors.all]
        files = {path}.union(*(self._index.files_by_name[name] for name in names))
        texts = {path: target.source, **texts}
        for file in sorted(files):
            document = self._document(file, texts)
            for link in links_of(document):
                hit = anchors.find(link.name, by_title=link.by_title)
                if hit is None:
                    continue
                is_sure = self._leads_to(path, link, file, texts)
                is_only_similar = hit.spelling is None
                if is_sure is False or (is_only_similar and not is_sure):
                    continue
                if not is_sure or is_only_similar:
                    obstacle = "it is not certain which heading that means"
                else:
                    obstacle = self._find_obstacle(file, document, link)
                yield _Incoming(file, document, link, obstacle)

    def _find_obstacle(self, file: Path, document: Document, link: Link) -> str:
        if document.format is markup.PLAIN or is_in_code(link, document):
            return "that lies in code"
        if not self._may_change(file):
            return "that file is not among those to fix"
        return "" if os.access(file, os.W_OK) else "that file is read-only"

    def _leads_to(self, path: Path, link: Link, file: Path, texts: Texts) -> bool | None:
        """Whether a link in `file` leads to the page `path`, or None if that cannot be told."""
        if link.page == "" and file == path:
            return True
        if not link.page and as_title(link.name) in self._index.labels:
            return False
        pages = self._find_pages(link, file)
        is_external = "//" in (link.page or "")
        has_rival = any(self._has_anchor(page, link, texts) for page in pages if page != path)
        if path in pages:
            return None if has_rival or is_external else True
        # The page that it names may include this one, or have an address that we do not know.
        return False if has_rival or is_external else None

    def _has_anchor(self, page: Path, link: Link, texts: Texts) -> bool:
        """On disk or by now, as a link may not have followed yet."""
        for version in (texts, {}):
            anchors = anchors_of(self._document(page, version))
            hit = anchors.find(link.name, by_title=link.by_title)
            if anchors.has_label(link.name) or (hit and hit.spelling):
                return True
        return False

    def _find_pages(self, link: Link, file: Path) -> list[Path]:
        """The files that the link most likely means."""
        index = self._index
        if link.page is None:
            return sorted(index.pages_by_heading(link.name))
        page = link.page.partition("?")[0]
        as_file = Path(os.path.normpath(file.parent / page)) if page else file
        if as_file in index.addresses:
            return [as_file]
        address = _address_of(page)
        scores = {
            x: (
                max(_common_start(own[::-1], address[::-1]) for own in index.addresses[x]),
                _common_start(x.parts, file.parts),
            )
            for x in (index.pages_by_name[address[-1]] if address else ())
        }
        return [x for x, score in scores.items() if score == max(scores.values())]

    @cached_property
    def _index(self) -> "_Index":
        return _Index(self.root)


class _Index:
    def __init__(self, root: Path) -> None:
        self.texts: dict[Path, str] = {}  # of the documents, and of other files that have links
        self.addresses: dict[Path, list[Address]] = {}  # of the documents
        self.pages_by_name: dict[str, set[Path]] = defaultdict(set)  # by the end of an address
        # The files that link to a page, by the end of its address; or to a heading, by its letters.
        self.files_by_name: dict[str, set[Path]] = defaultdict(set)
        self.labels: set[str] = set()  # which hold in the whole of a Sphinx project
        for path in folders.list_with_git(root):
            is_document = path.suffix.lower() in markup.DOCUMENT_SUFFIXES
            if path.is_symlink() or not path.is_file() or path.stat().st_size > MAX_BYTES:
                continue
            try:
                text = _read(path)
            except OSError:
                continue
            if is_document:
                self._add_page(path, root, text)
            self._add_links(path, text, is_document=is_document)

    def _add_page(self, path: Path, root: Path, text: str) -> None:
        self.texts[path] = text
        front_matter = find_front_matter(text)
        own = _OWN_ADDRESS.findall(front_matter["body"]) if front_matter else []
        in_site = f"{root.name}/{path.relative_to(root).as_posix()}"
        self.addresses[path] = list(map(_address_of, [in_site, *own]))
        for address in filter(None, self.addresses[path]):
            self.pages_by_name[address[-1]].add(path)
        self.labels.update(as_title(label["id"]) for label in LABEL.finditer(text))

    def _add_links(self, path: Path, text: str, *, is_document: bool) -> None:
        for link in find_links(text, is_rst=path.suffix == ".rst"):
            if not (link.page or link.by_title or is_document):
                continue
            self.texts[path] = text
            for name in (*_address_of(link.page or "")[-1:], letters_of(link.name)):
                self.files_by_name[name].add(path)

    def pages_by_heading(self, title: str) -> Iterator[Path]:
        """The documents that have these words on a line of their own."""
        line = regex.compile(rf"(?im)^[# ]*{regex.escape(as_title(title))}[# \r]*$")
        return (path for path in self.addresses if line.search(self.texts[path]))


def _read(path: Path) -> str:
    """The text, as far as it takes to find links."""
    data = path.read_bytes()
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")
    return "" if "\0" in text else text.replace("\r\n", "\n")


def root_around(folder: Path) -> Path:
    """The repository; or else the current folder, if this one lies in it."""
    here = Path.cwd()
    return git.find_repository(folder) or (here if folder.is_relative_to(here) else folder)


def _address_of(page: str) -> Address:
    parts = [_DECORATION.sub("", part) for part in PurePosixPath(page.lower()).parts]
    parts = [part for part in parts if part.strip("./")]
    return tuple(parts[:-1] if parts and parts[-1] in _INDEX_NAMES else parts)


def _common_start(one: tuple[str, ...], other: tuple[str, ...]) -> int:
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071
