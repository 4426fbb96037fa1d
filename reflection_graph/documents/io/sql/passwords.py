"""Separate a database's password from its address, because the address is shown and stored."""

from urllib.parse import unquote

from reflection_graph.documents.patterns import lazy_pattern

# This matches the ":secret" of "postgresql://ada:secret@host/shop". People paste passwords with
# "@", "/" or "#" in them unescaped, so only an "@" that is followed by a whole host ends one.
_PASSWORD_IN_URL = lazy_pattern(
    r"(?s)(?<=:/+[^:/?]*):"
    # The colon of a port starts no password, as in "//host:5432/shop?user=a@b".
    r"(?!\d+/[^@]*\?[a-z_]+=)"
    r"(?P<secret>.*?)"
    r"(?=@[^@?]*(?:\?(?:[a-z_]+=.*|[^@]*))?\Z)"
)
# This matches "password=secret" or "sslpassword='a secret'" among the options of an address.
_PASSWORD_OPTION = lazy_pattern(
    r"(?i)(?<=[?&\s=;])(?P<name>(?:ssl)?password)\s*=\s*(?P<secret>'[^']*'|[^&\s]*)&?"
)


def without_password(address: str) -> str:
    """Return the address, or a spec that holds one, with every password removed."""
    if not find_passwords(address):
        return address
    without_options = _PASSWORD_OPTION.sub("", address)
    return _PASSWORD_IN_URL.sub("", without_options).rstrip("?&")


def find_passwords(address: str) -> dict[str, str]:
    """Return the address's decoded passwords, keyed by libpq's names: `password`, `sslpassword`."""
    secrets = {
        option["name"].lower(): option["secret"] for option in _PASSWORD_OPTION.finditer(address)
    }
    without_options = _PASSWORD_OPTION.sub("", address)
    if in_url := _PASSWORD_IN_URL.search(without_options):
        secrets.setdefault("password", in_url["secret"])
    return {name: unquote(secret) for name, secret in secrets.items()}
