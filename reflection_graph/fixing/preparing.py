"""What `check` and `fix` both do with a file before they judge it, so that they agree on it."""

import logging
from collections.abc import Sequence
from pathlib import Path

from reflection_graph import markup
from reflection_graph.checks import AnchoredSpec, CheckSpec, build_checks, is_trusted
from reflection_graph.checks.base import Check
from reflection_graph.concurrency import in_thread
from reflection_graph.sandbox.scratch import Sandbox
from reflection_graph.state import Kind

# How many files are worked on at once, unless the user or the model sets another number.
FILES_AT_ONCE = 8
logger = logging.getLogger("reflection_graph")


def to_draft(text: str) -> str:
    """A file's text as the loop judges it: without blank lines before it, or white space after."""
    return text.lstrip("\n").rstrip()


def is_document(path: Path) -> bool:
    return path.suffix.lower() in markup.DOCUMENT_SUFFIXES


def kind_of(path: Path, text: str) -> Kind:
    suffix = path.suffix.lower()
    is_script = text.startswith("#!")
    if is_document(path) or (suffix in ("", ".adoc") and not is_script):
        return "text"
    return "sql" if suffix == ".sql" else "code"


def warn_if_unparsed(path: Path, draft: str) -> None:
    if error := markup.parse(draft, markup.format_of(path)).error:
        reason = error.rstrip(".")
        logger.warning("%s could not be parsed (%s), so it is read as plain text.", path, reason)


def name_of(spec: CheckSpec) -> str:
    """The name in a spec, such as "pytest" in "pytest=tests". A function or a class has none."""
    return spec.partition("=")[0].strip() if isinstance(spec, str) else ""


def is_command_on_file(spec: CheckSpec) -> bool:
    """Whether the spec is a `command=` that takes the file as `{}`."""
    return name_of(spec) == "command" and "{}" in str(spec)


async def build_among_others(specs: Sequence[CheckSpec], sandbox: Sandbox) -> list[Check]:
    """Build one file's checks while other files are being worked on.

    Building may run programs, so it gets a thread. But a spec from a file in another folder
    changes the folder of the whole process, and is built here, while no other task can run.
    """
    may_run_programs = any(isinstance(spec, str) and is_trusted(spec) for spec in specs)
    folders = {spec.folder for spec in specs if isinstance(spec, AnchoredSpec)}
    if may_run_programs and folders <= {Path.cwd()}:
        return await in_thread(build_checks, specs, sandbox)
    return build_checks(specs, sandbox)
