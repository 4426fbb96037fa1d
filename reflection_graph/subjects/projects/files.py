"""The files of a project as a draft has them. The draft itself is their patch."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path

from reflection_graph.checks.base import PASS, CheckInput, CheckResult, DetailedResult, DraftFile
from reflection_graph.checks.scope import Scope
from reflection_graph.checks.workspace import Contents, Files, Workspace
from reflection_graph.documents import markup
from reflection_graph.documents.io.in_place import TextFile
from reflection_graph.documents.io.patches import format_patch
from reflection_graph.documents.io.transaction import NotWritten, Write
from reflection_graph.documents.limits import MAX_CHARS
from reflection_graph.documents.markup import integrity
from reflection_graph.documents.markup.links import BrokenLink, rename_links
from reflection_graph.errors import SetupError
from reflection_graph.subjects.base import must_stay
from reflection_graph.subjects.edits.protocol import Edit, EditError, apply_edits
from reflection_graph.subjects.projects.headings import find_file
from reflection_graph.subjects.site import Site

Texts = Mapping[Path, str]  # of the files that differ from the user's, with Unix line ends
MOST_LINES_LISTED = 20


class ProjectFiles(Workspace):
    def __init__(self, scope: Scope, encoding: str | None = None) -> None:
        super().__init__(scope)
        self._encoding = encoding
        self._site = Site(self.project.root, self._may_relink)
        self._seen: dict[Path, bytes] = {}  # so that a later change by the user is noticed
        self._originals: dict[Path, TextFile] = {}
        self._texts_by_patch: dict[str, Texts] = {"": {}}

    def original(self, path: Path) -> TextFile | None:
        """The user's file as it was first read, or None if there is none. Raise SetupError if it is no text."""
        if path not in self.project.other_files:
            return None
        if path not in self._originals:
            self._originals[path] = TextFile(path, self._encoding, self._seen.get(path))
        return self._originals[path]

    def changed(self, patch: str) -> Texts:
        return self._texts_by_patch[patch]

    def text(self, path: Path, patch: str = "") -> str | None:
        """What the file holds under a patch, or None if it does not exist."""
        if path in self.changed(patch):
            return self.changed(patch)[path]
        try:
            original = self.original(path)
        except SetupError as error:
            raise EditError(str(error)) from None
        return original.text if original else None

    def peek(self, path: Path) -> str | None:
        """The text of one of the user's files, or None if it is no text. Nothing is warned of.

        A file in a legacy encoding is read in full only if the writer edits it or asks for it.
        """
        if path in self._originals:
            return self._originals[path].text
        try:
            if path not in self._seen:
                self._seen[path] = path.read_bytes()
        except OSError:
            return None
        text = self._seen[path].decode(self._encoding or "utf-8-sig", errors="replace")
        return None if "\0" in text else text.replace("\r\n", "\n")

    def writes(self, patch: str) -> list[Write]:
        return [self._to_write(path, text) for path, text in sorted(self.changed(patch).items())]

    def contents(self, subject: CheckInput) -> Contents:
        return {write.path: write.new for write in self.writes(subject.draft)}

    def files(self, subject: CheckInput) -> Files:
        named = filter(self.scope.is_named, self.project.other_files - self.project.generated)
        texts = {path: self.peek(path) for path in named if not path.is_symlink()}
        changed = self.changed(subject.draft)
        texts |= changed
        return {
            path: subject._replace(draft=text, file=self._draft_file(path, changed))
            for path, text in sorted(texts.items())
            if text is not None
        }

    def _draft_file(self, path: Path, texts: Texts) -> DraftFile:
        find_held = cache(lambda document: self._site.find_held(path, document, texts))
        return DraftFile(path, in_place=True, find_held=find_held)

    def _may_relink(self, path: Path) -> bool:
        return path in self.project.other_files and self.scope.may_change(path)

    def sum_up(self, files: Files, results: Mapping[Path, CheckResult]) -> CheckResult:
        failures = {path: result for path, result in results.items() if not result.passed}
        if not failures:
            return PASS
        lines = []
        for path, failure in failures.items():
            text = files[path].draft
            numbers = [text.count("\n", 0, x) + 1 for x, _ in failure.spans[:MOST_LINES_LISTED]]
            place = "".join(f", line {number}" for number in dict.fromkeys(numbers))
            lines.append(f"{self.scope.name_of(path)}{place}: {failure.feedback}")
        distance = sum(failure.distance for failure in failures.values())
        by_file = {self.scope.name_of(path): failure for path, failure in failures.items()}
        return DetailedResult(False, "\n".join(lines), distance, by_file=by_file)

    def _to_write(self, path: Path, text: str) -> Write:
        original = self.original(path)
        if original is None:
            return Write(path, None, text.encode(errors="replace"))
        return Write(path, original.data, original.encode(text))

    def encoding_of(self, path: Path) -> str:
        original = self.original(path)
        return original.encoding if original else "utf-8"

    def patch_of(self, write: Write) -> str:
        encoding = self.encoding_of(write.path)
        old = None if write.old is None else write.old.decode(encoding)
        return format_patch(write.path, old, write.new.decode(encoding), encoding, one_of_many=True)

    def with_texts(self, patch: str, new_texts: Texts) -> str:
        """The patch that has these texts on top of what another patch changes, and links that follow."""
        texts = self._with_links(patch, new_texts)
        texts = {path: text for path, text in texts.items() if text != self.text(path)}
        patches = []
        for path, text in sorted(texts.items()):
            try:
                patches.append(self.patch_of(self._to_write(path, text)))
            except NotWritten as error:
                raise EditError(f"In {self.scope.name_of(path)}, {error}.") from None
        new_patch = "".join(patches)
        if len(new_patch) > MAX_CHARS:
            raise EditError(f"The change is over the limit of {MAX_CHARS:,} characters.")
        self._texts_by_patch[new_patch] = texts
        return new_patch

    def _with_links(self, patch: str, new_texts: Texts) -> Texts:
        texts = {**self.changed(patch), **new_texts}
        olds = {path: self.text(path, patch) or "" for path in new_texts}
        documents = [path for path in olds if path.suffix.lower() in markup.DOCUMENT_SUFFIXES]
        for path in documents:
            texts[path] = integrity.tidy(texts[path], markup.parse_file(olds[path], path))
        for path in documents:
            try:
                followers = self._site.follow(path, olds[path], texts[path], texts)
            except BrokenLink as error:
                raise EditError(f"In {self.scope.name_of(path)}: {must_stay(error)}") from None
            for file, names in followers.items():
                text = texts.get(file) or self.text(file) or ""
                texts[file] = rename_links(markup.parse_file(text, file), names)
        return texts

    def edit(
        self, patch: str, edits: Sequence[Edit], require_shown: Callable[[Path], None]
    ) -> Texts:
        """The new text of each file that the edits are for. Raise EditError if any does not apply."""
        edits_by_path: dict[Path, list[Edit]] = {}
        path = self._only_named_file()
        for edit in edits:
            path = find_file(edit, path, self.scope)
            if objection := self.scope.objection(path):
                raise EditError(f"{self.scope.name_of(path)} {objection}")
            require_shown(path)
            edits_by_path.setdefault(path, []).append(edit)
        texts = {}
        for path, its_edits in edits_by_path.items():
            try:
                texts[path] = _apply(self.text(path, patch), its_edits)
            except EditError as error:
                raise EditError(f"In {self.scope.name_of(path)}: {error}") from None
        return texts

    def _only_named_file(self) -> Path | None:
        named = self.scope.named
        return named[0] if len(named) == 1 and not named[0].is_dir() else None


def _apply(text: str | None, edits: list[Edit]) -> str:
    first, *others = edits
    if first.creates and not (text or "").strip():
        lines = first.lines[first.dividers[0] + 1 :]
        return apply_edits("".join(f"{line}\n" for line in lines), others)
    if text is None:
        raise EditError("There is no such file. To create it, leave the SEARCH empty.")
    return apply_edits(text, edits)
