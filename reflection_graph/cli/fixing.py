"""Run the loop on one file after another, and write what is approved."""

import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reflection_graph.cli import options, terminal
from reflection_graph.cli.options import Options
from reflection_graph.cli.session import Outputs, Session
from reflection_graph.cli.terminal import DONE, ERROR, NOT_DONE
from reflection_graph.errors import ReflectionError, SetupError
from reflection_graph.graph import assemble
from reflection_graph.io.files import home, replacing, require_writable
from reflection_graph.io.in_place import NotWritten, TextFile
from reflection_graph.report import Report
from reflection_graph.settings import Settings
from reflection_graph.state import Kind
from reflection_graph.strategies import STRATEGIES, Table
from reflection_graph.text import digest, printable

_PROSE = {"", ".md", ".markdown", ".mdx", ".txt", ".text", ".rst", ".adoc", ".tex", ".html", ".htm"}


@dataclass
class Fixer:
    task: str | None
    loop: Options
    outputs: Outputs
    only_diff: bool
    strategies: Table = STRATEGIES

    async def fix_all(self, paths: Sequence[Path]) -> int:
        """The exit code. A file that cannot be fixed does not hold up the others."""
        self.outputs.require_writable()
        documents, codes, results = options.read_documents(self.loop), [], []
        for path in {path.resolve(): path for path in paths}.values():
            try:
                code, result = await self._fix(path, documents)
            except (ReflectionError, OSError) as error:
                if len(paths) == 1:
                    raise
                code = terminal.gave_up_on(path, error)
                result = {"approved": False, "written": False, "patch": "", "error": str(error)}
            codes.append(code)
            results.append({"file": str(path), **result})
        if self.outputs.as_json:
            terminal.answer_json({"files": results})
        return terminal.worst(codes)

    def _settings(self, file: TextFile) -> Settings:
        loop, kind = self.loop.copy(), self.loop["kind"] or _kind(file)
        # With nothing else asked of code, its tests say when it is done.
        asked = self.task or loop["criteria"] or loop["documents"] or loop["critic"]
        if kind == "code" and not asked:
            loop["critic"] = "none"
        if self.task and loop["critic"] == "none":  # nobody could tell that it is not done yet
            loop["revise"] = True
        return options.build_settings(loop, file.path, in_place=True, kind=kind)

    async def _fix(self, path: Path, documents: list[str]) -> tuple[int, dict[str, Any]]:
        file = TextFile(path, self.loop["encoding"])
        if not file.text.strip():
            raise SetupError(f"{path} is empty. Write it with `run TASK -o {path}`.")
        if not self.only_diff:
            require_writable(path)
        settings = self._settings(file)
        task = self.task or settings.prompts.fix
        with options.lesson_store(self.loop["remember"]) as store:
            graph = assemble(settings, store=store, strategies=self.strategies)
            session = Session(graph, None, "fix", self.outputs)
            await session.stream({"task": task, "initial_draft": file.text, "documents": documents})
        result = session.result
        session.watcher.closing(result)
        patch = file.patch(result["draft"])
        code, written = self._deliver(file, result, patch)
        if self.outputs.report:
            Report(result).save(self.outputs.report)
        return code, result | {"written": written, "patch": patch}

    def _deliver(self, file: TextFile, result: dict[str, Any], patch: str) -> tuple[int, bool]:
        code = (
            DONE if result["approved"] else ERROR if result["stop_reason"] == "error" else NOT_DONE
        )
        if patch and not self.outputs.as_json:
            _show(patch, file)
        if not patch:
            terminal.say(f"{file.path}: {'nothing to fix' if code == DONE else 'not fixed'}.")
        elif self.only_diff:
            terminal.say(
                f"{file.path}: {'approved' if code == DONE else 'not approved'}, not written."
            )
        elif code != DONE:
            _offer(patch, file, "no draft was approved")
        else:
            try:
                file.write(result["draft"])
            except NotWritten as reason:
                _offer(patch, file, str(reason))
                return NOT_DONE, False
            terminal.say(f"{file.path}: fixed.")
            return DONE, True
        return code, False


def _kind(file: TextFile) -> Kind:
    suffix = file.path.suffix.lower()
    is_prose = suffix in _PROSE and not file.text.startswith("#!")
    return "text" if is_prose else "sql" if suffix == ".sql" else "code"


def _encoded(patch: str, file: TextFile) -> bytes:
    """In the file's own bytes, so that it applies. No tool patches UTF-16."""
    try:
        return patch.encode("utf-8" if file.encoding.startswith("utf") else file.encoding)
    except UnicodeEncodeError:
        return patch.encode(errors="replace")


def _show(patch: str, file: TextFile) -> None:
    if not sys.stdout.isatty():
        sys.stdout.buffer.write(_encoded(patch, file))
        sys.stdout.flush()
        return
    from rich.console import Console
    from rich.text import Text

    styles, console = {"+": "green", "-": "red", "@": "cyan"}, Console(soft_wrap=True)
    for line in printable(patch).splitlines():
        console.print(Text(line, styles.get(line[:1], "")))


def _offer(patch: str, file: TextFile, reason: str) -> None:
    saved = home("data") / "patches" / f"{file.path.name[:100]}-{digest(patch)[:8]}.patch"
    saved.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with replacing(saved) as partial:
        partial.write_bytes(_encoded(patch, file))
    terminal.say(f"{file.path} is untouched: {reason}. To take the best attempt as it is:")
    terminal.say(f"  patch --binary {shlex.join([str(file.path.resolve()), str(saved)])}")
