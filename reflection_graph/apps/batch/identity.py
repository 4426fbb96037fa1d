"""The digest of a batch's settings. A finished row is run again only if this has changed."""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from reflection_graph.checks.base import Check
from reflection_graph.documents.search.index import FolderIndex
from reflection_graph.documents.text import digest
from reflection_graph.models.names import default_spec
from reflection_graph.settings.resolved import Settings

# Released progress files hold these settings in a layout of their own, which never changes.
_IN_RELEASED_LAYOUT = """model critic checks sources prompts criteria documents kind derive_checks
    self_tests max_iters max_calls max_total_tokens max_cost timeout temperature max_output_tokens
    max_change_ratio small_model revise threshold escalate_to"""


def settings_digest(settings: Settings, documents: list[str]) -> str:
    """A setting that is newer than the released layout counts only where it is changed."""
    parts = _released_layout(settings, documents)
    for name, value in settings.changed.items():
        if name not in _IN_RELEASED_LAYOUT.split():
            parts.append({name: value})
    return digest(json.dumps(parts, sort_keys=True, default=_identify))


def _released_layout(settings: Settings, documents: list[str]) -> list[object]:
    sources = settings.retrieve.sources if settings.retrieve else None
    prompts = asdict(settings.prompts)
    changed = settings.changed
    parts: list[object] = [
        _identify(settings.model or default_spec()),
        _identify(settings.critic),
        [
            (check.name, check.demand, check.context, _file_digests(check))
            for check in settings.checks
        ],
        sources.fingerprint() if isinstance(sources, FolderIndex) else _identify(sources),
        {name: text for name, text in prompts.items() if settings.prompts.is_replaced(name)},
        (
            settings.limits,
            settings.criteria,
            settings.kind,
            settings.derive_checks,
            settings.self_tests,
        ),
        (settings.temperature, settings.max_output_tokens, settings.max_change_ratio, documents),
    ]
    if "small_model" in changed:
        parts.append(changed["small_model"])
    if "revise" in changed or "threshold" in changed:
        parts.append((settings.revise, settings.threshold))
    if "escalate_to" in changed:
        parts.append({"escalate_to": _identify(settings.escalate_to)})
    return parts


def _identify(thing: object) -> object:
    """A name for a model, a retriever or a function that is the same in every process."""
    for attribute in ("model_name", "model", "__qualname__"):
        name = getattr(thing, attribute, None)
        if isinstance(name, str):
            return name
    return thing if isinstance(thing, str | bool | None) else type(thing).__name__


def _file_digests(check: Check) -> list[str]:
    """Digests of the files that a check names, since a changed test is a changed setting."""
    digests = []
    for path in check.paths:
        with suppress(OSError):
            digests.append(hashlib.sha256(Path(path).read_bytes()).hexdigest())
    return digests
