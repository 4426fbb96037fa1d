"""Keep a command from writing over one of the files that it reads."""

import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from reflection_graph.checks import folder_of
from reflection_graph.cli.options import Options
from reflection_graph.documents.io.files import resolve_path


def list_inputs(options: Options, *others: str | Path | None) -> list[Path]:
    """The files and folders that the options name, and `others`. "-" is standard input."""
    names = [*others, *options["documents"], options.get("sources"), options.get("config_file")]
    for key in ("model", "critic", "escalate_to"):
        if str(options.get(key)).endswith(".gguf"):
            names.append(options[key].removeprefix("local:"))
    paths = [Path("/dev/stdin" if name == "-" else name).absolute() for name in names if name]
    for spec in options["checks"]:
        folder = folder_of(spec).absolute()
        paths += [folder / name for name in _read_by(spec, folder)]
    return paths


def _read_by(spec: str, folder: Path) -> Iterator[str | Path]:
    name, _, value = (part.strip() for part in spec.partition("="))
    if name in ("sql", "json-schema"):
        yield value
    elif name == "pytest":
        yield from _tests_in(folder / value.partition("::")[0])
    elif name == "command" and "{}" in value:  # with no {}, a word may be the draft's own place
        with suppress(ValueError):
            yield from (word for word in shlex.split(value) if _is_file(folder / word))


def _tests_in(path: Path) -> Iterable[Path]:
    """A folder of tests may hold the code under test too."""
    patterns = ("test_*.py", "*_test.py", "conftest.py")
    with suppress(OSError):
        if path.is_dir():
            return [file for pattern in patterns for file in path.rglob(pattern)]
    return [path]


def _is_file(path: Path) -> bool:
    with suppress(OSError):
        return path.is_file()
    return False


def would_replace(output: Path, source: Path) -> bool:
    """Whether the output is that regular file, or will be; or is a file that the folder holds."""
    with suppress(OSError):
        if source.is_dir():
            return output.is_file() and resolve_path(output).is_relative_to(resolve_path(source))
        return output.samefile(source) and output.is_file()
    return resolve_path(output) == resolve_path(source)
