"""A text file that is edited in place, and keeps its encoding, line endings and permissions."""

import codecs
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from reflection_graph.documents.io.files import (
    BOM,
    SAVE_OR_NAME,
    detect_encoding,
    explaining_read_errors,
    read_within_limit,
    resolve_path,
    with_unix_endings,
)
from reflection_graph.documents.io.patches import format_patch
from reflection_graph.documents.io.transaction import NotWritten, Write
from reflection_graph.documents.limits import require_size
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.errors import SetupError

# This matches a line and its ending: "a\r\nb" gives ("a", "\r\n") and ("b", "").
_LINE = lazy_pattern(r"([^\r\n]*+)(\r\n?|\n|\Z(?<=[^\r\n]))")
_CODECS_TO_TRY = {
    # Python's codecs of these two names would write this machine's byte order, not the file's.
    "utf-16": ["utf-16-le", "utf-16-be"],
    "utf-32": ["utf-32-le", "utf-32-be"],
    "utf-8-sig": ["utf-8"],
    "ascii": ["utf-8"],
}


class _Line(NamedTuple):
    text: str
    ending: str  # empty for a last line without one


class _Decoded(NamedTuple):
    encoding: str
    text: str


class TextFile:
    """A file as it was when it was read. Its `text` has Unix line endings and no BOM."""

    def __init__(self, path: Path, encoding: str | None = None, data: bytes | None = None) -> None:
        """`data` is the file's content, if that has been read already."""
        self.path = path
        self.data = _read(path) if data is None else data
        encoding = encoding or detect_encoding(self.data, str(path), SAVE_OR_NAME)
        self.encoding, content = self._decode_losslessly(encoding)
        require_size(str(path), len(content))
        self._bom = BOM if content.startswith(BOM) else ""
        self._content = content.removeprefix(BOM)
        self.text = with_unix_endings(self._content)

    def patch(self, draft: str) -> str:
        """Return a unified diff from the file to the draft. It is empty if nothing would change.

        `git apply` takes it in the folder that `find_patch_folder` gives.
        """
        old = self.data.decode(self.encoding)
        return format_patch(self.path, old, self._render(draft), self.encoding)

    def to_bytes(self, draft: str) -> bytes:
        """Return the bytes that the file would hold, with "?" for what its encoding lacks."""
        return self._render(draft).encode(self.encoding, errors="replace")

    @property
    def leading_lines(self) -> int:
        """How many blank lines come before the text, which a draft does not have."""
        return len(self.text) - len(self.text.lstrip("\n"))

    def change_to(self, draft: str) -> Write:
        """What `write_all` needs to make the draft the file's text."""
        return Write(resolve_path(self.path), self.data, self.encode(self._with_own_margins(draft)))

    def encode(self, text: str) -> bytes:
        """Return the bytes that the file would hold with this as all its text, or raise NotWritten."""
        try:
            return self._with_own_line_ends(text).encode(self.encoding)
        except UnicodeEncodeError as error:
            raise NotWritten(
                f"the new text has {error.object[error.start]!r}, which {self.encoding} lacks. "
                "Save the file as UTF-8"
            ) from None

    def _decode_losslessly(self, encoding: str) -> _Decoded:
        """Decode the file with a variant of `encoding` that writes the same bytes back."""
        codec_name = codecs.lookup(encoding).name
        candidates = []
        for codec in _CODECS_TO_TRY.get(codec_name, [codec_name]):
            with suppress(UnicodeError):
                text = self.data.decode(codec)
                if "\0" not in text and text.encode(codec) == self.data:
                    candidates.append(_Decoded(codec, text))
        if not candidates:
            raise SetupError(f"{self.path} is not text in {encoding}: {SAVE_OR_NAME}")
        # If both byte orders give text, the one that starts with a BOM is right.
        return max(candidates, key=lambda candidate: candidate.text.startswith(BOM))

    def _render(self, draft: str) -> str:
        """Return what the file would hold with the draft as its text."""
        return self._with_own_line_ends(self._with_own_margins(draft))

    def _with_own_margins(self, draft: str) -> str:
        """A draft has lost the white space around it, so the file's own is put back."""
        body = self.text.lstrip("\n")
        trailing_space = body.removeprefix(body.rstrip())
        return "\n" * self.leading_lines + draft.rstrip() + trailing_space

    def _with_own_line_ends(self, text: str) -> str:
        if "\r" not in self._content:
            return self._bom + with_unix_endings(text)
        return self._bom + _join_with_old_endings(_split_lines(text), _split_lines(self._content))


def _read(path: Path) -> bytes:
    with explaining_read_errors(path):
        if path.exists() and not path.is_file():
            raise SetupError(f"{path} is not a file. Name the files in it, as in {path}/*.md.")
        with path.open("rb") as file:
            return read_within_limit(file, str(path))


def _split_lines(text: str) -> list[_Line]:
    return [_Line(line, ending) for line, ending in _LINE.findall(text)]


def _join_with_old_endings(new_lines: list[_Line], old_lines: list[_Line]) -> str:
    """End each new line as the old line in its place did, or else as most of the old lines did."""
    old_texts = [line.text for line in old_lines]
    new_texts = [line.text for line in new_lines]
    inherited_endings = {}
    for block in Levenshtein.opcodes(old_texts, new_texts):
        new_indices = range(block.dest_start, block.dest_end)
        counterparts = old_lines[block.src_start : block.src_end]
        for index, old_line in zip(new_indices, counterparts, strict=False):
            inherited_endings[index] = old_line.ending

    usual_ending = _find_usual_ending(old_lines)
    parts = []
    for index, line in enumerate(new_lines):
        parts.append(line.text)
        if line.ending:
            parts.append(inherited_endings.get(index) or usual_ending)
    return "".join(parts)


def _find_usual_ending(lines: list[_Line]) -> str:
    counts = Counter(line.ending for line in lines if line.ending)
    return max(counts, key=lambda ending: counts[ending], default="\n")
