"""Which of a project's files a model may be shown, unless the user has named them."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePath

from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.privacy.secrets import secrets_in_text

MOST_FILES_SEARCHED = 200
LARGEST_FILE_SEARCHED = 200_000  # bytes

_KEY_FILE = lazy_pattern(
    r"(?i)id_(?:rsa|dsa|ecdsa|ed25519).*|.*\.(?:pem|key|p12|pfx|p8|ppk|jks|keystore|kdbx|asc|gpg|ovpn)"
    r"|(?:.*\.)?env(?:rc)?|\.env\..*|.*\.tf(?:vars|state).*|\.?(?:htpasswd|netrc|pgpass|npmrc|pypirc)"
    r"|kubeconfig.*"
)
# Code and documents that have such a name, as `credentials.py` does, are about them and hold none.
_ABOUT_CREDENTIALS = lazy_pattern(
    r"(?i)credentials|secrets|passwords|client_secret|service.?account|^(?:env|secret|password)\."
)
# These hold records. Pygments knows some of them as languages.
_DATA_FILE = lazy_pattern(
    r"(?i).*\.(?:[ct]sv|json[l5]?|ndjson|geojson|har|xml|txt|log|out|dat|dump|eml|ldif|srt|po|ipynb)"
    r"|.*(?:dump|backup|export|seed).*\.sql"
)
_SETTINGS_FILE = lazy_pattern(r"(?i).*\.(?:ya?ml|toml|ini|cfg|conf|properties|sql)")
# These say how a project is built, whatever their suffix.
_BUILD_FILE = lazy_pattern(
    r"(?i)(?:package|composer|deno|[jt]sconfig.*|.*schema)\.json|pom\.xml|(?:requirements|constraints).*\.txt"
    r"|cmakelists\.txt|(?:pyproject|cargo)\.toml|setup\.cfg|(?:tox|pytest)\.ini|go\.mod|readme(?:\.txt)?"
)
_TEMPLATE_SUFFIXES = (
    ".j2 .jinja .jinja2 .tmpl .tpl .hbs .ejs .erb .svelte .astro .mdx .cjs .mts .cts"
)
_MAY_HOLD_SECRETS = lazy_pattern(r"(?i)setting|conf|const|key|token|auth|local|prod")


def holds_credentials(path: PurePath) -> bool:
    if _KEY_FILE.fullmatch(path.name):
        return True
    is_data = bool(_DATA_FILE.fullmatch(path.name) or _SETTINGS_FILE.fullmatch(path.name))
    has_such_a_name = any(map(_ABOUT_CREDENTIALS.search, path.parts[-2:]))
    return has_such_a_name and (is_data or not _is_known_language(path.name))


def is_source(path: PurePath) -> bool:
    """Whether it is code, a template, a document or a build file. A file of no known kind is not."""
    if holds_credentials(path):
        return False
    if _BUILD_FILE.fullmatch(path.name):
        return True
    is_data = bool(_DATA_FILE.fullmatch(path.name) or _SETTINGS_FILE.fullmatch(path.name))
    return not is_data and _is_known_language(path.name)


def is_settings(path: PurePath) -> bool:
    """Whether it may be a part of the program, or may be data: that shows only in how it is used."""
    is_withheld = holds_credentials(path) or _DATA_FILE.fullmatch(path.name)
    return bool(_SETTINGS_FILE.fullmatch(path.name)) and not is_withheld


def _is_known_language(name: str) -> bool:
    patterns = _language_patterns()
    return name in patterns or f"*{PurePath(name).suffix}" in patterns


@cache
def _language_patterns() -> set[str]:
    from pygments.lexers import get_all_lexers

    patterns = {pattern for _, _, names, _ in get_all_lexers(plugins=False) for pattern in names}
    return patterns | {f"*{suffix}" for suffix in _TEMPLATE_SUFFIXES.split()}


def secrets_in(files: Iterable[Path], root: Path) -> frozenset[str]:
    """The secrets in a project's credentials and settings. A test may print one without its name."""
    names = sorted(path.relative_to(root) for path in files)
    likely = [name for name in names if holds_credentials(name)]
    likely += [x for x in names if _MAY_HOLD_SECRETS.search(x.name) or is_settings(x)]
    secrets: set[str] = set()
    for name in likely[:MOST_FILES_SEARCHED]:
        with suppress(OSError), (root / name).open(encoding="utf-8", errors="replace") as file:
            secrets.update(secrets_in_text(file.read(LARGEST_FILE_SEARCHED)))
    return frozenset(secrets)
