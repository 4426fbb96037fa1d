"""Downloading and converting a model once. Only a complete file ever has the final name."""

import errno
import hashlib
import json
import shutil
import sys
from fnmatch import fnmatch
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from reflection_graph.documents.io.activity import doing
from reflection_graph.documents.io.files import home_folder, replacing
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.errors import SetupError
from reflection_graph.models.local.pins import PINS

DEFAULT_REPO = "HuggingFaceTB/SmolLM3-3B"
# This matches OWNER/NAME, such as "HuggingFaceTB/SmolLM3-3B".
_REPO_NAME = lazy_pattern(r"\w[\w.-]*/\w[\w.-]*")
_NEEDED_FILES = ["config.json", "tokenizer*.json", "chat_template.jinja", "model*.safetensors"]
_SHORT_REVISION_CHARS = 12
_LOCK_TIMEOUT_SECONDS = 6 * 3600
# The converted file is expected to take at most this share of the size of the original files.
_CONVERTED_SIZE_RATIO = 0.55
_BYTES_PER_GB = 1e9


class _Snapshot(NamedTuple):
    """A revision of a repository on the hub, and the files to download from it."""

    repo: str
    revision: str
    file_names: list[str]


def cached_model_path(repo: str) -> Path:
    """Return the path of the repository's converted model in the cache. It may not exist yet."""
    if not _REPO_NAME.fullmatch(repo):
        raise SetupError(f"local:{repo} is neither local:OWNER/NAME nor local:FILE.gguf.")
    version = "main"
    if pin := PINS.get(repo):
        version = pin.revisions[0][:_SHORT_REVISION_CHARS]
    name = f"{repo.replace('/', '--')}-{version}.gguf"
    return home_folder("cache") / "models" / name


def name_source(spec: str) -> str:
    """Return the repository or the file that `local`, `local:REPO` or `local:FILE.gguf` names."""
    return spec.partition(":")[2] or DEFAULT_REPO


def find_model_file(source: str) -> Path:
    """Return where the model of a repository or a file is. It may not exist yet."""
    if source.endswith(".gguf"):
        return Path(source).expanduser().resolve()
    return cached_model_path(source)


def fetch_model(repo: str) -> Path:
    """Return the converted model's path. The network is used only if it is not in the cache."""
    target = cached_model_path(repo)
    if target.exists():
        return target
    download_folder = target.with_suffix(".download")
    lock_file = home_folder("data") / "locks" / f"{target.stem}.lock"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        lock_file.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(lock_file)
        if _is_held_elsewhere(lock):
            _print_progress(f"Waiting for another process that is fetching {repo}.")
        with lock.acquire(timeout=_LOCK_TIMEOUT_SECONDS):
            # Another process may have finished the model while this one waited.
            if not target.exists():
                _download_and_convert(repo, download_folder, target)
            shutil.rmtree(download_folder, ignore_errors=True)
    except SetupError:
        raise
    except Exception as error:
        is_disk_full = getattr(error, "errno", None) == errno.ENOSPC
        if is_disk_full:
            shutil.rmtree(download_folder, ignore_errors=True)
            raise SetupError(_format_disk_full(repo, target)) from None
        reason = str(error).strip().partition("\n")[0]
        raise SetupError(
            f"Cannot fetch {repo}: {reason} Check the name, the network and the disk, and run again."
        ) from error
    return target


def _is_held_elsewhere(lock: FileLock) -> bool:
    try:
        lock.acquire(timeout=0)
    except Timeout:
        return True
    lock.release()
    return False


def _download_and_convert(repo: str, download_folder: Path, target: Path) -> None:
    from reflection_graph.models.local.convert import convert

    _remove_interrupted_files(download_folder, target)
    snapshot = _find_snapshot(repo)
    _require_convertible(snapshot, download_folder)
    download_bytes = _require_disk_space(snapshot, download_folder, target)
    _print_progress(
        f"First use of {repo}: downloading {_format_gigabytes(download_bytes)}, once, "
        f"to {target.parent}"
    )
    for name in snapshot.file_names:
        _download_file(snapshot, name, download_folder)
    _print_progress("Converting it. Only the smaller, converted file is kept.")
    with doing("converting the model"), replacing(target) as partial_file:
        convert(download_folder, partial_file)


def _remove_interrupted_files(download_folder: Path, target: Path) -> None:
    """Remove the half-written files of a process that was killed. Complete downloads stay."""
    conversions = list(target.parent.glob(f".{target.name}.*.partial"))
    downloads = list(download_folder.rglob("*.incomplete"))
    for file in conversions + downloads:
        file.unlink()


def _find_snapshot(repo: str) -> _Snapshot:
    """Choose a revision that the hub has: a pinned one if possible, and otherwise the latest."""
    from huggingface_hub import model_info

    if pin := PINS.get(repo):
        for revision in pin.revisions:
            if _hub_has_revision(repo, revision):
                return _Snapshot(repo, revision, list(pin.files))
        return _Snapshot(repo, "main", list(pin.files))

    info = model_info(repo)
    all_names = [file.rfilename for file in info.siblings or []]
    needed_names = [name for name in all_names if _is_needed_file(name)]
    return _Snapshot(repo, info.sha or "main", needed_names)


def _hub_has_revision(repo: str, revision: str) -> bool:
    from huggingface_hub import model_info
    from huggingface_hub.errors import HfHubHTTPError

    try:
        model_info(repo, revision=revision)
    except HfHubHTTPError as error:
        if error.response.status_code == HTTPStatus.NOT_FOUND:
            return False
        raise
    return True


def _is_needed_file(name: str) -> bool:
    return any(fnmatch(name, pattern) for pattern in _NEEDED_FILES)


def _require_convertible(snapshot: _Snapshot, download_folder: Path) -> None:
    """Download only the model's configuration, to refuse an unsupported model early."""
    from reflection_graph.models.local.convert import require_supported

    config_file = _download_file(snapshot, "config.json", download_folder)
    config = json.loads(config_file.read_text(encoding="utf-8"))
    try:
        require_supported(config)
    except SetupError:
        shutil.rmtree(download_folder)
        raise


def _require_disk_space(snapshot: _Snapshot, download_folder: Path, target: Path) -> int:
    """Return the bytes left to download, if the disk has room for them and the converted file."""
    from huggingface_hub import hf_hub_download

    total_bytes = 0
    download_bytes = 0
    for name in snapshot.file_names:
        file = hf_hub_download(
            snapshot.repo, name, revision=snapshot.revision, local_dir=download_folder, dry_run=True
        )
        file_bytes = file.file_size or 0
        total_bytes += file_bytes
        if file.will_download:
            download_bytes += file_bytes

    needed_bytes = download_bytes + total_bytes * _CONVERTED_SIZE_RATIO
    if shutil.disk_usage(download_folder).free < needed_bytes:
        shutil.rmtree(download_folder)
        problem = _format_disk_full(snapshot.repo, target)
        raise SetupError(f"{problem} It needs {_format_gigabytes(needed_bytes)} for a while.")
    return download_bytes


def _download_file(snapshot: _Snapshot, name: str, download_folder: Path) -> Path:
    """Download one file and return its path. If the model is pinned, check the file's hash."""
    from huggingface_hub import hf_hub_download

    repo = snapshot.repo
    file = Path(hf_hub_download(repo, name, revision=snapshot.revision, local_dir=download_folder))
    if pin := PINS.get(repo):
        with file.open("rb") as content:
            sha256 = hashlib.file_digest(content, "sha256").hexdigest()
        if sha256 not in (pin.files[name], *pin.other_hashes):
            file.unlink()
            raise SetupError(
                f"{name} of {repo} has the wrong SHA-256. Run again. If that fails too, the hub's "
                "file has changed: download a GGUF file and name it as local:FILE.gguf."
            )
    return file


def _print_progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _format_gigabytes(size_in_bytes: float) -> str:
    return f"{size_in_bytes / _BYTES_PER_GB:.1f} GB"


def _format_disk_full(repo: str, target: Path) -> str:
    return (
        f"There is not enough disk space for {repo} in {target.parent}. "
        "Free some, or set REFLECTION_GRAPH_HOME to a larger disk."
    )
