"""A text file that is changed where it lies, and keeps its encoding, line ends and permissions."""

import codecs
import difflib
import os
from collections import Counter
from contextlib import suppress
from pathlib import Path

import regex
from rapidfuzz.distance import Levenshtein

from reflection_graph.errors import ReflectionError, SetupError
from reflection_graph.io.files import SAVE_OR_NAME, bytes_from, encoding_of, reading, replacing
from reflection_graph.state import require_size
from reflection_graph.text import whole_lines

BOM = "\ufeff"
_LINE = regex.compile(r"([^\r\n]*+)(\r\n?|\n|\Z(?<=[^\r\n]))")
# Python's codecs of these names would write this machine's byte order, and not the file's.
_ORDERS = {"utf-16": ["utf-16-le", "utf-16-be"], "utf-32": ["utf-32-le", "utf-32-be"]}
_ORDERS |= {"utf-8-sig": ["utf-8"], "ascii": ["utf-8"]}


class NotWritten(ReflectionError):
    """The file is as it was."""


class TextFile:
    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path = path
        if path.exists() and not path.is_file():
            raise SetupError(f"{path} is not a file. Name the files in it, as in {path}/*.md.")
        with reading(path), path.open("rb") as file:
            self._data = bytes_from(file, str(path))
        self.encoding, text = self._decoded(
            encoding or encoding_of(self._data, str(path), SAVE_OR_NAME)
        )
        require_size(str(path), len(text))
        self._mark = BOM if text.startswith(BOM) else ""
        self._lines: list[tuple[str, str]] = _LINE.findall(text.removeprefix(BOM))
        self.text = "".join(line + (end and "\n") for line, end in self._lines)

    def _decoded(self, named: str) -> tuple[str, str]:
        name = codecs.lookup(named).name
        readings = []
        for encoding in _ORDERS.get(name, [name]):
            with suppress(UnicodeError):
                text = self._data.decode(encoding)
                if "\0" not in text and text.encode(encoding) == self._data:
                    readings.append((encoding, text))
        if not readings:
            raise SetupError(f"{self.path} is not text in {named}: {SAVE_OR_NAME}")
        return max(readings, key=lambda reading: reading[1].startswith(BOM))

    def _with(self, draft: str) -> str:
        """The file with the draft for its text, which has lost the white space around it."""
        head = self.text[: len(self.text) - len(self.text.lstrip("\n"))]
        whole = head + draft + self.text[len(self.text.rstrip()) :]
        new: list[tuple[str, str]] = _LINE.findall(whole)
        usual = Counter(end for _, end in self._lines if end).most_common(1)
        ends = [end and (usual[0][0] if usual else "\n") for _, end in new]
        for step in Levenshtein.opcodes(*([line for line, _ in x] for x in (self._lines, new))):
            places = range(step.dest_start, step.dest_end)
            for place, (_, end) in zip(
                places, self._lines[step.src_start : step.src_end], strict=False
            ):
                ends[place] = ends[place] and (end or ends[place])
        return self._mark + "".join(line + end for (line, _), end in zip(new, ends, strict=True))

    def patch(self, draft: str) -> str:
        """A unified diff, empty if the draft is the file's own text."""
        old, new = whole_lines(self._data.decode(self.encoding)), whole_lines(self._with(draft))
        name = Path(os.path.relpath(self.path)).as_posix()
        name += "\t" if " " in name else ""
        lines = difflib.unified_diff(old, new, f"a/{name}", f"b/{name}")
        return "".join(
            x if x.endswith("\n") else f"{x}\n\\ No newline at end of file\n" for x in lines
        )

    def write(self, draft: str) -> None:
        try:
            data = self._with(draft).encode(self.encoding)
        except UnicodeEncodeError as error:
            raise NotWritten(
                f"the new text has {error.object[error.start]!r}, which {self.encoding} lacks. "
                "Save the file as UTF-8"
            ) from None
        with replacing(self.path) as partial:
            partial.touch(0o600)
            partial.write_bytes(data)
            if not self.path.is_file() or self.path.read_bytes() != self._data:
                raise NotWritten("it was changed in the meantime")
            with suppress(PermissionError, AttributeError):  # only root may, and not on Windows
                os.chown(partial, self.path.stat().st_uid, self.path.stat().st_gid)
