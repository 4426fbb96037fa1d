"""Where a command's result goes."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from reflection_graph.cli.inputs import would_replace
from reflection_graph.cli.options import Options
from reflection_graph.documents.io.files import home_folder, replacing, require_writable
from reflection_graph.documents.text import digest
from reflection_graph.errors import SetupError

_MAX_STEM_BYTES = 100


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

    def require_apart(self, inputs: Sequence[Path]) -> None:
        """Refuse an output that would replace one of the command's inputs, or the other output."""
        for path in inputs:
            if self.file and would_replace(self.file, path):
                raise SetupError(
                    f"-o would replace {self.file}, which this command reads. Name another file; "
                    "to improve a file where it lies, use `fix`."
                )
        for path in filter(None, [self.file, *inputs]):
            if self.report and would_replace(self.report, path):
                raise SetupError(
                    f"--report would replace {self.report}. Give it a name of its own."
                )


def save_in_data_folder(name: str, suffix: str, content: bytes) -> Path:
    """Keep what could not be written where it belongs, so that the user can still take it."""
    stem = name.encode(errors="replace")[:_MAX_STEM_BYTES].decode(errors="ignore")
    saved = home_folder("data") / "patches" / f"{stem}-{digest(content.hex())[:8]}{suffix}"
    saved.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with replacing(saved) as partial:
        partial.write_bytes(content)
    return saved
