"""A command that runs in a scratch folder, with the draft in a file and on stdin."""

import os
from pathlib import Path

from reflection_graph.checks.base import Check, CheckInput, CheckResult
from reflection_graph.checks.commands.line import PLACEHOLDER, CommandLine
from reflection_graph.checks.diagnostics import get_content
from reflection_graph.checks.probes import JUNK_PROBE
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.sandbox.result import ProcessResult
from reflection_graph.sandbox.scratch import Sandbox
from reflection_graph.sandbox.visibility import PYTHON

# This matches a place where the draft can be read, as in "wc -l <solution" or "cat /dev/stdin".
_DRAFT_SOURCE = lazy_pattern(r"""(?:^|[\s"'<])(?:solution|/dev/stdin)(?:$|[\s"'])""")
_MAX_SCRIPT_BYTES = 100_000
# This matches a suffix such as ".md", which is safe even in a command that a shell reads.
_PLAIN_SUFFIX = lazy_pattern(r"\.\w{1,20}")


class CommandAlone:
    """Files that the command names, such as a script or a linter's settings, are put beside the draft."""

    def __init__(self, line: CommandLine, sandbox: Sandbox) -> None:
        self._line = line
        self._sandbox = sandbox
        search_path = [os.environ.get("PATH", os.defpath), str(Path(PYTHON).parent)]
        self._program = line.find_program(os.pathsep.join(search_path))
        placeholders = filter(None, map(PLACEHOLDER.search, line.argv))
        self._suffix = next((x["suffix"] for x in placeholders if x["suffix"]), "")
        self._on_junk = self._run(JUNK_PROBE, f"solution{self._suffix}")
        line.require_started(self._on_junk)

    def as_check(self) -> Check:
        line = self._line
        return Check(
            line.spec,
            self._judge,
            line.demand,
            kind="code",
            paths=tuple(line.argv),
            any_language=True,
        )

    def reads_draft(self) -> bool:
        """Try whether it does: by `{}`, from stdin or from the file `solution`."""
        if self._line.takes_file or self._on_junk.read_stdin:
            return True
        if self._mentions_draft_source() and self._on_junk.code != 0:
            return True
        return self._on_junk.code != self._run("\n", "solution").code

    def _mentions_draft_source(self) -> bool:
        """Tell whether the command, or a script that it names, mentions `solution` or /dev/stdin."""
        texts = list(self._line.argv)
        for script in self._line.files.values():
            texts.append(script.read_bytes()[:_MAX_SCRIPT_BYTES].decode(errors="replace"))
        return bool(_DRAFT_SOURCE.search(" ".join(texts)))

    def _judge(self, subject: CheckInput) -> CheckResult:
        # Many linters choose their rules by the file's suffix.
        own_suffix = subject.file.path.suffix if subject.file else ""
        takes_suffix = self._line.takes_file and _PLAIN_SUFFIX.fullmatch(own_suffix)
        draft_path = "solution" + (self._suffix or (own_suffix if takes_suffix else ""))
        return self._line.judge(self._run(get_content(subject), draft_path), draft_path, subject)

    def _run(self, content: str | bytes, draft_path: str) -> ProcessResult:
        files = self._line.files
        names = {word: path.name for word, path in files.items()}
        argv = self._line.words(str(self._program), names, draft_path)
        return self._sandbox.run(argv, {draft_path: content}, list(files.values()), stdin=content)
