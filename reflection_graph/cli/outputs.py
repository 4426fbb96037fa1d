"""Where a command's result goes."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from reflection_graph.cli.options import Options
from reflection_graph.errors import SetupError
from reflection_graph.io.files import require_writable, resolve_path


class Outputs(NamedTuple):
    """Where the result goes, and how much of the run is shown."""

    as_json: bool
    file: Path | None
    report: Path | None
    verbose: bool

    @classmethod
    def pop_from(cls, options: Options) -> "Outputs":
        return cls(*(options.pop(name) for name in ("as_json", "output", "report", "verbose")))

    def require_writable(self) -> None:
        for path in (self.file, self.report):
            if path:
                require_writable(path)

    def require_report_apart(self, inputs: Iterable[str | Path | None]) -> None:
        """Refuse a report that would replace the draft's file, or one of the command's inputs."""
        for path in (self.file, *inputs):
            if self.report and path and _is_same_file(self.report, Path(path)):
                raise SetupError(f"--report would replace {path}. Give it a name of its own.")


def _is_same_file(one: Path, other: Path) -> bool:
    """Whether two paths lead to one regular file, or will once that is written."""
    with suppress(OSError):
        return one.samefile(other) and one.is_file()
    return resolve_path(one) == resolve_path(other)
