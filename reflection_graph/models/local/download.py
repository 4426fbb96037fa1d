"""Fetch and convert a model once. Only a whole file ever has the final name."""

import errno
import json
import shutil
import sys
from pathlib import Path

import regex
from filelock import FileLock, Timeout

from reflection_graph.errors import SetupError
from reflection_graph.io.files import home, replacing

DEFAULT_REPO = "HuggingFaceTB/SmolLM3-3B"
REVISIONS = {
    DEFAULT_REPO: "fcdab600285a1a9288ed2b08a38e2499bb9cca79",
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": "31b70e2e869a7173562077fd711b654946d38674",
    "HuggingFaceTB/SmolLM2-360M-Instruct": "a10cc1512eabd3dde888204e902eca88bddb4951",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "12fd25f77366fa6b3b4b768ec3050bf629380bac",
}
_FILES = ["config.json", "tokenizer*.json", "chat_template.jinja", "model*.safetensors"]
_LOCK_SECONDS = 6 * 3600


def cached_file(repo: str) -> Path:
    if not regex.fullmatch(r"\w[\w.-]*/\w[\w.-]*", repo):
        raise SetupError(f"local:{repo} is neither local:OWNER/NAME nor local:FILE.gguf.")
    name = f"{repo.replace('/', '--')}-{REVISIONS.get(repo, 'main')[:12]}.gguf"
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


def _build(repo: str, work: Path, target: Path) -> None:
    from huggingface_hub import hf_hub_download, snapshot_download

    from reflection_graph.models.local.convert import convert, require_supported

    for stale in [*target.parent.glob(f".{target.name}.*.partial"), *work.rglob("*.incomplete")]:
        stale.unlink()
    revision = REVISIONS.get(repo)
    config = hf_hub_download(repo, "config.json", revision=revision, local_dir=work)
    try:
        require_supported(json.loads(Path(config).read_text(encoding="utf-8")))
    except SetupError:
        shutil.rmtree(work)
        raise
    plan = snapshot_download(
        repo, revision=revision, local_dir=work, allow_patterns=_FILES, dry_run=True
    )
    total = sum(file.file_size or 0 for file in plan)
    wanted = [file for file in plan if file.will_download]
    size = sum(file.file_size or 0 for file in wanted)
    if shutil.disk_usage(work).free < (needed := size + total * 0.55):
        shutil.rmtree(work)
        raise SetupError(f"{_no_room(repo, target)} It needs {needed / 1e9:.1f} GB for a while.")
    _say(f"First use of {repo}: downloading {size / 1e9:.1f} GB, once, to {target.parent}")
    for file in wanted:
        hf_hub_download(repo, file.filename, revision=file.commit_hash, local_dir=work)
    _say("Converting it. Only the smaller, converted file is kept.")
    with replacing(target) as partial:
        convert(work, partial)
