"""Read rows from CSV, TSV, XLSX or JSONL as people save them, one row at a time."""

import csv
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count, islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from reflection_graph.errors import SetupError
from reflection_graph.io.documents import require_small_archive
from reflection_graph.io.files import SAVE_OR_NAME, encoding_of, reading
from reflection_graph.io.workbooks import sheets
from reflection_graph.state import MAX_CHARS, require_size
from reflection_graph.text import composed

MAX_ROW_CHARS = MAX_CHARS
HEADER_WITHIN = 30  # rows
SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl")
_SAMPLE = 1 << 20
Reading = Callable[[], Iterator["Cells"]]
Cells = tuple[int, list[str], str | None]  # row number, values, what is wrong with them


class Row(NamedTuple):
    number: int  # as an editor or a spreadsheet shows it
    values: dict[str, Any]
    error: str | None = None


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: Callable[[], Iterator[Row]]


def column_key(name: str) -> str:
    """A header as it is compared: literally, but for case and the space around it."""
    return " ".join(composed(name).split()).casefold()


def open_table(
    path: Path, needed: Sequence[str], sheet: str | None = None, encoding: str | None = None
) -> Table:
    """The table under the first row that has the `needed` headers."""
    suffix = path.suffix.lower()
    if sheet and suffix != ".xlsx":
        raise SetupError(f"--sheet is for workbooks, and {path} is not one.")
    with reading(path):
        if suffix == ".xlsx":
            require_small_archive(path)
            return _under_header(path, sheets(path, sheet), needed)
        if suffix in (".jsonl", ".ndjson", ".json"):
            return _jsonl(path, encoding or _encoding(path), needed)
        if suffix in (".csv", ".tsv", ".txt"):
            encoding = encoding or _encoding(path)
            marks = "\t,;|" if suffix == ".tsv" else ",;\t|"
            return _under_header(path, [_delimited(path, encoding, m) for m in marks], needed)
    raise SetupError(f"{path} has an unknown format. Save it as one of: {', '.join(SUFFIXES)}.")


def _encoding(path: Path) -> str:
    """Judged by the first stretch that is not plain ASCII, wherever in the file that is."""
    with path.open("rb") as file:
        stretches = iter(lambda: file.read(_SAMPLE) + file.readline(4 * MAX_ROW_CHARS), b"")
        sample = next((part for part in stretches if not part.isascii() or b"\0" in part), b"")
    return encoding_of(sample, str(path), SAVE_OR_NAME)


def _lines(path: Path, encoding: str) -> Iterator[str]:
    try:
        with path.open(encoding=encoding) as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_ROW_CHARS + 1), ""), 1):
                require_size(f"Line {number} of {path}", len(line))
                yield line.removeprefix("\ufeff").replace("\0", "")
    except UnicodeError:
        raise SetupError(f"{path} is not all text in {encoding}: {SAVE_OR_NAME}") from None


def _delimited(path: Path, encoding: str, delimiter: str) -> Reading:
    def read() -> Iterator[Cells]:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARS))
        taken: list[str] = []

        def lines() -> Iterator[str]:
            for line in _lines(path, encoding):
                taken.append(line)
                yield line

        tabbed = delimiter == "\t"
        reader = csv.reader(lines(), delimiter=delimiter, strict=True, skipinitialspace=not tabbed)
        for number in count(1):
            taken.clear()
            try:
                yield number, next(reader), None
            except StopIteration:
                return
            except csv.Error as error:
                if len(taken) > 1:  # an open quote has swallowed the rows below
                    raise SetupError(
                        f"Row {number} of {path} has a quotation mark that is not closed, or is "
                        f"over {MAX_ROW_CHARS:,} characters ({error}). Correct that row."
                    ) from None
                fault = None if tabbed else "it has a stray quotation mark"
                yield number, taken[0].rstrip("\n").split(delimiter), fault

    return read


def _under_header(path: Path, readings: Sequence[Reading], needed: Sequence[str]) -> Table:
    """Try each sheet, or each delimiter, until one has the headers."""
    wanted, found, seen = set(map(column_key, needed)), [], list[str]()
    for read in readings:
        try:
            for number, cells, _ in islice((row for row in read() if any(row[1])), HEADER_WITHIN):
                if wanted <= set(map(column_key, cells)):
                    found.append((read, number, cells))
                    break
                seen = max(seen, cells, key=len)
        except SetupError:
            if read is readings[-1] and not found:
                raise
    if not found:
        raise SetupError(
            f"{path} has no header with {', '.join(needed)}; the widest row has {seen[:12]}. "
            "Name the columns so. A batch can also take others, with --template."
        )
    if len(found) > 1 and path.suffix.lower() == ".xlsx":
        raise SetupError(f"Several sheets of {path} have these columns. Pick one with --sheet.")
    read, header_at, header = max(found, key=lambda each: len(each[2]))
    columns = distinct(name.strip() or f"column {n}" for n, name in enumerate(header, 1))
    if twice := [key for key in wanted if list(map(column_key, header)).count(key) > 1]:
        raise SetupError(f"{path} has two columns named {twice[0]!r}. Rename one.")

    def rows() -> Iterator[Row]:
        for number, cells, error in read():
            if number > header_at and any(cell.strip() for cell in cells):
                if any(cell.strip() for cell in cells[len(columns) :]):
                    error = f"it has {len(cells)} cells under {len(columns)} headers; quote or remove the rest"
                    cells = [*cells[: len(columns) - 1], " | ".join(cells[len(columns) - 1 :])]
                values = zip_longest(columns, cells[: len(columns)], fillvalue="")
                yield Row(number, dict(values), error)

    return Table(columns, rows)


def distinct(names: Iterator[str], taken: Sequence[str] = ()) -> list[str]:
    """The names, with a number added to any that is in use."""
    used, result = set(map(column_key, taken)), []
    for name in names:
        numbered = chain([name], (f"{name} ({n})" for n in range(2, len(used) + 3)))
        result.append(next(option for option in numbered if column_key(option) not in used))
        used.add(column_key(result[-1]))
    return result


def _constant(name: str) -> float | None:
    """NaN is how a data frame writes an empty cell."""
    return None if name == "NaN" else float(name)


def _jsonl(path: Path, encoding: str, needed: Sequence[str]) -> Table:
    def rows() -> Iterator[Row]:
        for number, line in enumerate(_lines(path, encoding), 1):
            if line.strip():
                try:
                    values = json.loads(line, parse_constant=_constant)
                    error = None if isinstance(values, dict) else "it is not a JSON object"
                except (ValueError, RecursionError) as fault:
                    error = f"it is not valid JSON ({fault})"
                yield Row(number, {} if error else values, error)

    columns = list(dict.fromkeys(name for row in rows() for name in row.values))
    if absent := [name for name in needed if column_key(name) not in map(column_key, columns)]:
        raise SetupError(f"No row of {path} has {absent[0]!r}. Put one JSON object on each line.")
    return Table(columns, rows)
