"""Fetch and convert a model once. Only a whole file ever has the final name."""

import errno
import hashlib
import json
import shutil
import sys
from fnmatch import fnmatch
from pathlib import Path

import regex
from filelock import FileLock, Timeout

from reflection_graph.errors import SetupError
from reflection_graph.io.files import home, replacing
from reflection_graph.models.local.pins import PINS

DEFAULT_REPO = "HuggingFaceTB/SmolLM3-3B"
_FILES = ["config.json", "tokenizer*.json", "chat_template.jinja", "model*.safetensors"]
_LOCK_SECONDS = 6 * 3600


def cached_file(repo: str) -> Path:
    if not regex.fullmatch(r"\w[\w.-]*/\w[\w.-]*", repo):
        raise SetupError(f"local:{repo} is neither local:OWNER/NAME nor local:FILE.gguf.")
    version = PINS[repo].revisions[0][:12] if repo in PINS else "main"
    name = f"{repo.replace('/', '--')}-{version}.gguf"
    return home("cache") / "models" / name


def fetch(repo: str) -> Path:
    """The converted model, from the cache if it is there. Then no network is needed."""
    target = cached_file(repo)
    if target.exists():
        return target
    work, locks = target.with_suffix(".download"), home("data") / "locks"
    try:
        work.parent.mkdir(parents=True, exist_ok=True)
        locks.mkdir(parents=True, exist_ok=True)
        lock = FileLock(locks / f"{target.stem}.lock")
        try:
            lock.acquire(timeout=0).lock.release()
        except Timeout:
            _say(f"Waiting for another process that is fetching {repo}.")
        with lock.acquire(timeout=_LOCK_SECONDS):
            if not target.exists():
                _build(repo, work, target)
            shutil.rmtree(work, ignore_errors=True)
    except SetupError:
        raise
    except Exception as error:
        if getattr(error, "errno", None) == errno.ENOSPC:
            shutil.rmtree(work, ignore_errors=True)
            raise SetupError(_no_room(repo, target)) from None
        reason = str(error).strip().partition("\n")[0]
        raise SetupError(
            f"Cannot fetch {repo}: {reason} Check the name, the network and the disk, and run again."
        ) from error
    return target


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _no_room(repo: str, target: Path) -> str:
    return (
        f"There is not enough disk space for {repo} in {target.parent}. "
        "Free some, or set REFLECTION_GRAPH_HOME to a larger disk."
    )


def _locate(repo: str) -> tuple[str, list[str]]:
    """A revision that the hub has, and the files to take from it."""
    from huggingface_hub import model_info
    from huggingface_hub.errors import HfHubHTTPError

    if pin := PINS.get(repo):
        for revision in pin.revisions:
            try:
                model_info(repo, revision=revision)
            except HfHubHTTPError as error:
                if error.response.status_code != 404:
                    raise
            else:
                return revision, list(pin.files)
        return "main", list(pin.files)
    info = model_info(repo)
    names = [file.rfilename for file in info.siblings or []]
    return info.sha or "main", [n for n in names if any(fnmatch(n, form) for form in _FILES)]


def _download(repo: str, revision: str, name: str, work: Path) -> Path:
    from huggingface_hub import hf_hub_download

    file = Path(hf_hub_download(repo, name, revision=revision, local_dir=work))
    if pin := PINS.get(repo):
        with file.open("rb") as content:
            found = hashlib.file_digest(content, "sha256").hexdigest()
        if found not in (pin.files[name], *pin.variants):
            file.unlink()
            raise SetupError(
                f"{name} of {repo} has the wrong SHA-256. Run again. If that fails too, the hub's "
                "file has changed: download a GGUF file and name it as local:FILE.gguf."
            )
    return file


def _build(repo: str, work: Path, target: Path) -> None:
    from huggingface_hub import hf_hub_download

    from reflection_graph.models.local.convert import convert, require_supported

    for stale in [*target.parent.glob(f".{target.name}.*.partial"), *work.rglob("*.incomplete")]:
        stale.unlink()
    revision, names = _locate(repo)
    config = _download(repo, revision, "config.json", work)
    try:
        require_supported(json.loads(config.read_text(encoding="utf-8")))
    except SetupError:
        shutil.rmtree(work)
        raise
    plan = [
        hf_hub_download(repo, name, revision=revision, local_dir=work, dry_run=True)
        for name in names
    ]
    total = sum(file.file_size or 0 for file in plan)
    size = sum(file.file_size or 0 for file in plan if file.will_download)
    if shutil.disk_usage(work).free < (needed := size + total * 0.55):
        shutil.rmtree(work)
        raise SetupError(f"{_no_room(repo, target)} It needs {needed / 1e9:.1f} GB for a while.")
    _say(f"First use of {repo}: downloading {size / 1e9:.1f} GB, once, to {target.parent}")
    for name in names:
        _download(repo, revision, name, work)
    _say("Converting it. Only the smaller, converted file is kept.")
    with replacing(target) as partial:
        convert(work, partial)
