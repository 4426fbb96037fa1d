"""What differs between coding agents: their events, the answers that they read, and their settings."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import regex

from reflection_graph.apps.checking.hook import Answer
from reflection_graph.documents.io.files import read_text, replacing
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.errors import SetupError

SECONDS = 600  # that an agent waits for the hook
_OURS = lazy_pattern(r"reflection[-_]graph'? hook\b")


class Agent(NamedTuple):
    settings: str  # the file, from the project's top
    prompt_event: str
    stop_event: str
    timeout: int = SECONDS
    has_groups: bool = True  # the hooks of an event stand in groups


AGENTS = {
    "claude": Agent(".claude/settings.json", "UserPromptSubmit", "Stop"),
    "codex": Agent(".codex/hooks.json", "UserPromptSubmit", "Stop"),
    "gemini": Agent(".gemini/settings.json", "BeforeAgent", "AfterAgent", timeout=1000 * SECONDS),
    "cursor": Agent(".cursor/hooks.json", "beforeSubmitPrompt", "stop", has_groups=False),
}


class Event:
    def __init__(self, text: bytes) -> None:
        try:
            fields = json.loads(text)
            roots = fields.get("workspace_roots") or ["."]
        except (ValueError, AttributeError):
            raise SetupError("Standard input holds no agent's event. See `hook --help`.") from None
        self._is_cursors = "workspace_roots" in fields or "loop_count" in fields
        name = fields.get("hook_event_name")
        self.folder = Path(fields.get("cwd") or roots[0])
        self.conversation = str(fields.get("conversation_id") or fields.get("session_id"))
        self.prompt = str(fields.get("prompt") or "")
        self.is_prompt = any(name == agent.prompt_event for agent in AGENTS.values())
        is_stop = name is None or any(name == agent.stop_event for agent in AGENTS.values())
        self.is_stop = is_stop and fields.get("status") not in ("aborted", "error")

    def format(self, answer: Answer) -> dict[str, Any]:
        """Cursor has no field for a message to the user."""
        if self._is_cursors:
            going_on = {"continue": True} if self.is_prompt else {}
            return {"followup_message": answer.to_agent} if answer.to_agent else going_on
        if answer.to_agent:
            return {"decision": "block", "reason": answer.to_agent}
        return {"systemMessage": answer.to_user} if answer.to_user else {}


def install(agent: Agent, root: Path, command: str) -> Path:
    """Add the command to the agent's settings, in place of an earlier one of ours. All else stays."""
    path = root / agent.settings
    text = read_text(path) if path.exists() and path.read_bytes().strip() else "{}"
    hook = {"type": "command", "command": command, "timeout": agent.timeout}
    try:
        settings = json.loads(text)
        if not agent.has_groups:
            settings.setdefault("version", 1)
        events = settings.setdefault("hooks", {})
        for event in (agent.prompt_event, agent.stop_event):
            ours = {"hooks": [hook]} if agent.has_groups else hook
            events[event] = [*_without_ours(events.get(event, [])), ours]
    except (ValueError, AttributeError, TypeError) as error:
        raise SetupError(
            f"{path} is left as it is, as it is not plain JSON in the usual form: {error}. Correct "
            f"it, or add this hook for {agent.prompt_event} and {agent.stop_event}: {json.dumps(hook)}"
        ) from None
    indent = regex.search(r"(?m)^[ \t]+", text)
    path.parent.mkdir(exist_ok=True)
    with replacing(path.resolve()) as partial:
        new_text = json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False)
        partial.write_text(f"{new_text}\n", "utf-8")
    return path


def _without_ours(entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    kept = []
    for entry in entries:
        if entry.get("hooks"):
            others = _without_ours(entry["hooks"])
            kept += [entry | {"hooks": others}] if others else []
        elif not _OURS.search(entry.get("command", "")):
            kept.append(entry)
    return kept
