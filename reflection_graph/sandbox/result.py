"""The result of a process that ran in the sandbox."""

from typing import NamedTuple

from reflection_graph.documents.text import clip


class ProcessResult(NamedTuple):
    """How a process ended, and what it printed.

    `code` is its exit code. If it had to be stopped, `limit` gives the reason as a clause for a
    message, such as "it printed more than 1 MB". Otherwise `limit` is None.
    `working_folder` is where it ran, as the process itself saw the path.
    """

    code: int
    stdout: str
    stderr: str
    limit: str | None
    read_stdin: bool = False
    working_folder: str = ""

    @property
    def output(self) -> str:
        """Everything that the process printed: stdout, and then stderr."""
        return (self.stdout + self.stderr).strip()


def clip_middle(output: str, max_chars: int = 1000) -> str:
    """Shorten a program's output to its start and its end, where programs say the most."""
    if len(output) < max_chars:
        return output
    start = clip(output, max_chars * 2 // 5)
    end = output[-max_chars * 3 // 5 :]
    return f"{start}\n{end}"
