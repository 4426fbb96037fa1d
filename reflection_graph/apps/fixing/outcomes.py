"""What became of a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reflection_graph.apps.fixing.options import Result
from reflection_graph.apps.fixing.saving import Saved
from reflection_graph.documents.io.in_place import TextFile
from reflection_graph.verdict import Verdict


@dataclass(frozen=True)
class FixedFile:
    """What became of a file on which the loop has run."""

    file: TextFile
    result: Result
    draft: str  # that of the result, without any change that a person left out
    approved: bool
    patch: str  # from the file to that draft; empty if they are the same
    is_partial: bool = (
        False  # the draft has only those changes that were approved, and faults remain
    )
    left: Verdict | None = None  # of the checks, on what the file now holds
    linked: Sequence[Saved] = ()  # the other files, whose links follow its headings
    written: bool = False
    obstacle: str | None = None  # why an approved draft could not be written
    declined: int = 0  # how many changes a person left out
    model_is_unusable: bool = False  # it failed in a way that it would on every other file

    @classmethod
    def of(cls, file: TextFile, result: Result) -> "FixedFile":
        draft = result["draft"]
        return cls(file, result, draft, result["approved"], file.patch(draft))

    def as_json(self) -> dict[str, Any]:
        patch = "".join([self.patch, *(other.patch for other in self.linked)])
        outcome: dict[str, Any] = {"written": self.written, "patch": patch}
        if self.linked:
            outcome["linked"] = [str(other.file.path) for other in self.linked]
        if self.obstacle:
            outcome |= not_written(self.obstacle)
        return {"file": str(self.file.path), **self.result, **outcome}


@dataclass(frozen=True)
class FailedFile:
    """A file that could not be read, or for which the loop could not start."""

    path: Path
    error: Exception

    def as_json(self) -> dict[str, Any]:
        outcome = {"approved": False, "written": False, "patch": "", "error": str(self.error)}
        return {"file": str(self.path), **outcome}


def not_written(obstacle: str) -> dict[str, Any]:
    """The keys of a result whose approved draft could not be written, so that the file is not done."""
    return {"approved": False, "approved_by": [], "error": f"Not written: {obstacle}."}


def summarise(files: list[dict[str, Any]]) -> dict[str, Any]:
    """The result for files that were fixed one by one, from that of each."""
    return {"approved": all(file["approved"] for file in files), "files": files}
