"""Read rows from CSV, TSV, XLSX or JSONL as people save them, one row at a time."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count, islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from reflection_graph.documents.io.documents import require_safe_archive
from reflection_graph.documents.io.files import (
    BOM,
    MAX_BYTES,
    SAVE_OR_NAME,
    detect_encoding,
    explaining_read_errors,
)
from reflection_graph.documents.io.workbooks import choose_sheets, read_sheet
from reflection_graph.documents.limits import MAX_CHARS, require_size
from reflection_graph.documents.text import composed
from reflection_graph.errors import SetupError

SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl")
MAX_ROW_CHARS = MAX_CHARS
HEADER_SEARCH_ROWS = 30
_CELLS_IN_MESSAGE = 12
_SAMPLE_BYTES = 1 << 20
_JOINED_ROWS = "a quotation mark joins it with the lines below; close that mark, or save the file as XLSX or JSONL"


class Row(NamedTuple):
    number: int  # as an editor or a spreadsheet shows it
    values: dict[str, Any]  # by column
    error: str | None = None


@dataclass(frozen=True)
class Table:
    """The columns of a file, and a function that reads its rows afresh at each call."""

    columns: list[str]
    rows: Callable[[], Iterator[Row]]


class _RawRow(NamedTuple):
    """A row as it stands in the file, before its cells are matched with columns."""

    number: int
    cells: list[str]
    error: str | None = None


# A reader is one way to read a file: one of its sheets, or its lines split at one delimiter.
_Reader = Callable[[], Iterator[_RawRow]]


class _Header(NamedTuple):
    reader: _Reader  # that found it
    row: _RawRow


def open_table(
    path: Path, needed: Sequence[str], sheet: str | None = None, encoding: str | None = None
) -> Table:
    """Open the table under the first row that has all the `needed` column names."""
    suffix = path.suffix.lower()
    if sheet and suffix != ".xlsx":
        raise SetupError(f"--sheet is for workbooks, and {path} is not one.")
    with explaining_read_errors(path):
        if suffix == ".xlsx":
            return _open_workbook(path, needed, sheet)
        if suffix in (".jsonl", ".ndjson", ".json"):
            return _open_jsonl(path, needed, encoding or _detect_file_encoding(path))
        if suffix in (".csv", ".tsv", ".txt"):
            return _open_delimited(path, needed, encoding or _detect_file_encoding(path))
    raise SetupError(f"{path} has an unknown format. Save it as one of: {', '.join(SUFFIXES)}.")


def column_key(name: str) -> str:
    """Return the form in which column names are compared, which ignores case and extra space."""
    return " ".join(composed(name).split()).casefold()


def make_distinct(names: Iterable[str], reserved: Sequence[str] = ()) -> list[str]:
    """Number each column name that is reserved or came earlier, as in "name (2)"."""
    used_keys = {column_key(name) for name in reserved}
    distinct_names = []
    for name in names:
        candidate = name
        number = 1
        while column_key(candidate) in used_keys:
            number += 1
            candidate = f"{name} ({number})"
        distinct_names.append(candidate)
        used_keys.add(column_key(candidate))
    return distinct_names


def _open_workbook(path: Path, needed: Sequence[str], sheet: str | None) -> Table:
    require_safe_archive(path)
    readers = [partial(_read_sheet_rows, path, name) for name in choose_sheets(path, sheet)]
    headers = _find_headers(path, readers, needed)
    if len(headers) > 1:
        raise SetupError(f"Several sheets of {path} have these columns. Pick one with --sheet.")
    return _build_table(path, headers[0], needed)


def _read_sheet_rows(path: Path, sheet: str) -> Iterator[_RawRow]:
    for number, cells in enumerate(read_sheet(path, sheet), 1):
        yield _RawRow(number, cells)


def _open_delimited(path: Path, needed: Sequence[str], encoding: str) -> Table:
    """Use the delimiter that gives the widest header. In a tie, the suffix's own delimiter wins."""
    delimiters = "\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|"
    readers = [partial(_read_delimited_rows, path, encoding, delimiter) for delimiter in delimiters]
    headers = _find_headers(path, readers, needed)
    widest = max(headers, key=lambda header: len(header.row.cells))
    return _build_table(path, widest, needed)


def _read_delimited_rows(path: Path, encoding: str, delimiter: str) -> Iterator[_RawRow]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARS))
    # The csv module does not say which lines it rejected, so those of each row are recorded.
    lines_of_row: list[str] = []

    def record_lines() -> Iterator[str]:
        for line in _read_lines(path, encoding):
            lines_of_row.append(line)
            yield line

    is_tsv = delimiter == "\t"
    parser = csv.reader(
        record_lines(), delimiter=delimiter, strict=True, skipinitialspace=not is_tsv
    )
    for number in count(1):
        lines_of_row.clear()
        try:
            cells = next(parser)
        except StopIteration:
            return
        except csv.Error as error:
            if len(lines_of_row) > 1:  # An open quotation mark has swallowed the rows below.
                raise SetupError(
                    f"Row {number} of {path} has a quotation mark that is not closed, or is "
                    f"over {MAX_ROW_CHARS:,} characters ({error}). Correct that row."
                ) from None
            cells = lines_of_row[0].rstrip("\n").split(delimiter)
            # TSV is often written without quoting, so a quotation mark there is plain text.
            yield _RawRow(number, cells, None if is_tsv else "it has a stray quotation mark")
            continue
        may_be_joined = is_tsv and _may_be_rows_of_their_own(lines_of_row, cells)
        yield _RawRow(number, cells, _JOINED_ROWS if may_be_joined else None)


def _may_be_rows_of_their_own(lines: list[str], cells: list[str]) -> bool:
    """Whether two quotation marks that are plain text may have made one cell of several whole rows."""
    has_swallowed_cells = len(lines) > 1 and any("\t" in cell for cell in cells)
    return has_swallowed_cells and len({line.count("\t") for line in lines}) == 1


def _find_headers(path: Path, readers: Sequence[_Reader], needed: Sequence[str]) -> list[_Header]:
    """Find each reader's first row with the `needed` names. Raise SetupError if none has one."""
    needed_keys = {column_key(name) for name in needed}
    headers = []
    widest_cells: list[str] = []
    for reader in readers:
        try:
            for row in _read_first_rows(reader):
                if needed_keys <= {column_key(cell) for cell in row.cells}:
                    headers.append(_Header(reader, row))
                    break
                widest_cells = max(widest_cells, row.cells, key=len)
        except SetupError:
            # A wrong delimiter can make a sound file look broken, so the others get their turn.
            if reader is readers[-1] and not headers:
                raise
    if not headers:
        raise SetupError(
            f"{path} has no header with {', '.join(needed)}; "
            f"the widest row has {widest_cells[:_CELLS_IN_MESSAGE]}. "
            "Name the columns so. A batch can also take others, with --template."
        )
    return headers


def _read_first_rows(reader: _Reader) -> Iterator[_RawRow]:
    """Yield the rows that may be the header: the first few that are not empty."""
    filled_rows = (row for row in reader() if any(row.cells))
    return islice(filled_rows, HEADER_SEARCH_ROWS)


def _build_table(path: Path, header: _Header, needed: Sequence[str]) -> Table:
    header_keys = [column_key(cell) for cell in header.row.cells]
    for key in map(column_key, needed):
        if header_keys.count(key) > 1:
            raise SetupError(f"{path} has two columns named {key!r}. Rename one.")
    columns = make_distinct(
        cell.strip() or f"column {number}" for number, cell in enumerate(header.row.cells, 1)
    )

    def read_rows() -> Iterator[Row]:
        for row in header.reader():
            if row.number > header.row.number and _has_text(row.cells):
                yield _match_with_columns(row, columns)

    return Table(columns, read_rows)


def _match_with_columns(row: _RawRow, columns: list[str]) -> Row:
    """Name a row's cells. Surplus cells are an error, and are kept in the last column."""
    width = len(columns)
    cells = row.cells[:width]
    error = row.error
    if _has_text(row.cells[width:]):
        error = f"it has {len(row.cells)} cells under {width} headers; quote or remove the rest"
        cells[-1] = " | ".join(row.cells[width - 1 :])
    return Row(row.number, dict(zip_longest(columns, cells, fillvalue="")), error)


def _has_text(cells: list[str]) -> bool:
    return any(cell.strip() for cell in cells)


def _open_jsonl(path: Path, needed: Sequence[str], encoding: str) -> Table:
    """Open a file of JSON objects, whose columns are all the keys that any of them has."""

    def read_rows() -> Iterator[Row]:
        for number, line in enumerate(_read_lines(path, encoding), 1):
            if line.strip():
                yield _parse_json_row(number, line)

    columns = list(dict.fromkeys(name for row in read_rows() for name in row.values))
    column_keys = {column_key(name) for name in columns}
    for name in needed:
        if column_key(name) not in column_keys:
            raise SetupError(f"No row of {path} has {name!r}. Put one JSON object on each line.")
    return Table(columns, read_rows)


def _parse_json_row(number: int, line: str) -> Row:
    try:
        values = json.loads(line, parse_constant=_parse_json_constant)
    except (ValueError, RecursionError) as error:
        return Row(number, {}, f"it is not valid JSON ({error})")
    if not isinstance(values, dict):
        return Row(number, {}, "it is not a JSON object")
    return Row(number, values)


def _parse_json_constant(name: str) -> float | None:
    """Read NaN as None, because that is how a data frame writes an empty cell."""
    return None if name == "NaN" else float(name)


def _detect_file_encoding(path: Path) -> str:
    """Guess the encoding from the first part that is not plain ASCII, however far in that is."""
    with path.open("rb") as file:
        # Each sample runs on to the end of a line, so that it does not end within a character.
        while sample := file.read(_SAMPLE_BYTES) + file.readline(MAX_BYTES):
            # UTF-16 and UTF-32 can pass for ASCII, but for their NUL bytes.
            if not sample.isascii() or b"\0" in sample:
                break
    return detect_encoding(sample, str(path), SAVE_OR_NAME)


def _read_lines(path: Path, encoding: str) -> Iterator[str]:
    """Yield the lines without a BOM or NULs. An overlong line is refused before it is all read."""
    try:
        with path.open(encoding=encoding) as file:
            number = 0
            while line := file.readline(MAX_ROW_CHARS + 1):
                number += 1
                require_size(f"Line {number} of {path}", len(line))
                yield line.removeprefix(BOM).replace("\0", "")
    except UnicodeError:
        raise SetupError(f"{path} is not all text in {encoding}: {SAVE_OR_NAME}") from None
