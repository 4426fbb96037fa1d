"""Keep a database's password apart from its address, which is shown and stored."""

from urllib.parse import unquote

import regex

# People paste passwords with "@", "/" or "#" in them unescaped, so only a whole host ends one.
_IN_URL = regex.compile(
    r"(?s)(?<=:/+[^:/?]*):(?!\d+/[^@]*\?[a-z_]+=)(.*?)(?=@[^@?]*(?:\?(?:[a-z_]+=.*|[^@]*))?\Z)"
)
_AS_OPTION = regex.compile(r"(?i)(?<=[?&\s=;])(?:ssl)?password\s*=\s*('[^']*'|[^&\s]*)&?")


def without_password(address: str) -> str:
    if not passwords(address):
        return address
    return _IN_URL.sub("", _AS_OPTION.sub("", address)).rstrip("?&")


def passwords(address: str) -> dict[str, str]:
    """By the names of libpq's options."""
    found = {x[0].partition("=")[0].strip().lower(): x[1] for x in _AS_OPTION.finditer(address)}
    if in_url := _IN_URL.search(_AS_OPTION.sub("", address)):
        found.setdefault("password", in_url[1])
    return {name: unquote(secret) for name, secret in found.items()}
