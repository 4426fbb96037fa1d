"""Write each file of a run, together with the links in the run's other files that follow its headings."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from reflection_graph.apps.fixing.preparing import is_document
from reflection_graph.checks.base import DraftFile
from reflection_graph.documents import markup
from reflection_graph.documents.io.files import resolve_path
from reflection_graph.documents.io.in_place import TextFile
from reflection_graph.documents.io.transaction import NotWritten, write_all
from reflection_graph.documents.markup.links import BrokenLink, NewNames, rename_links
from reflection_graph.documents.text import without_margins
from reflection_graph.subjects.site import Site, root_around


class Saved(NamedTuple):
    file: TextFile  # as it was just before
    draft: str

    @property
    def patch(self) -> str:
        return self.file.patch(self.draft)


class Saver:
    """`paths` are the files that may change. In a `dry_run` they change in memory alone."""

    def __init__(self, paths: Iterable[Path], encoding: str | None, *, dry_run: bool) -> None:
        self._paths = {resolve_path(path): path for path in paths}
        self._encoding = encoding
        self._dry_run = dry_run
        self._sites: dict[Path, Site] = {}  # by their roots
        self._contents: dict[Path, bytes] = {}  # as this run last read or wrote them
        self._texts: dict[Path, str] = {}  # of the files that it has changed
        self._followed: dict[Path, list[NewNames]] = defaultdict(list)  # since each was opened

    def open(self, path: Path) -> TextFile:
        self._followed.pop(resolve_path(path), None)
        file = self._read(path)
        self._contents[resolve_path(path)] = file.data
        return file

    def _read(self, path: Path) -> TextFile:
        in_memory = self._contents.get(resolve_path(path)) if self._dry_run else None
        return TextFile(path, self._encoding, in_memory)

    def describe(self, file: TextFile) -> DraftFile:
        """The file as its checks and its guard know it."""
        described = DraftFile(file.path, file.to_bytes, file.leading_lines, in_place=True)
        if not is_document(file.path):
            return described
        path = resolve_path(file.path)
        return described._replace(
            find_held=cache(lambda draft: self._site(path).find_held(path, draft, self._texts)),
            follow_links=lambda draft: self._follow(file, draft),
        )

    def _site(self, path: Path) -> Site:
        root = root_around(path.parent)
        if root not in self._sites:
            self._sites[root] = Site(root, self._paths.__contains__)
        return self._sites[root]

    def _follow(self, file: TextFile, draft: str) -> dict[Path, NewNames]:
        if not is_document(file.path):
            return {}
        path = resolve_path(file.path)
        return self._site(path).follow(path, without_margins(file.text), draft, self._texts)

    def save(self, file: TextFile, draft: str) -> list[Saved]:
        """Write all or, raising NotWritten, none. The file itself is the first in the list."""
        path = resolve_path(file.path)
        for names in self._followed[path]:  # while the draft was being made
            draft = rename_links(markup.parse_file(draft, path), names)
            file = TextFile(file.path, file.encoding, self._contents[path])
        try:
            followers = self._follow(file, draft)
        except BrokenLink as error:
            raise NotWritten(str(error)) from None
        saved = {path: Saved(file, draft)}
        for other, names in followers.items():
            current, text = saved.get(other) or self._as_it_is(other)
            saved[other] = Saved(current, rename_links(markup.parse_file(text, other), names))
        writes = [entry.file.change_to(entry.draft) for entry in saved.values()]
        if not self._dry_run:
            write_all(self._site(path).root, writes)
        for write in writes:
            self._contents[write.path] = write.new or b""
            self._texts[write.path] = saved[write.path].draft
        for other, names in followers.items():
            self._followed[other].append(names)
        return list(saved.values())

    def _as_it_is(self, path: Path) -> Saved:
        file = self._read(self._paths[path])
        if file.data != self._contents.get(path, file.data):
            raise NotWritten(f"{path.name} was changed in the meantime")
        return Saved(file, without_margins(file.text))
