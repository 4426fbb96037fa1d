import random

import pytest

from reflection_graph import SetupError
from reflection_graph.files import decode, write_text


@pytest.mark.parametrize(
    ("text", "legacy"),
    [
        ("Grüße, 5 €", "cp1252"),
        ("Ação é ótima", "cp1252"),
        ("“It’s fine”", "cp1252"),
        ("Напиши письмо", "cp1251"),
        ("Describe Чайник", "cp1251"),
    ],
)
def test_short_text_in_any_usual_encoding(text, legacy):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", legacy):
        assert decode(f"{text}\r\n".encode(encoding), "file") == f"{text}\n"


def test_stray_nul_does_not_make_a_file_utf_16():
    assert decode("Le café\0 est bon.".encode(), "file") == "Le café est bon."


@pytest.mark.parametrize(
    "data", [random.Random(0).randbytes(4000), "Grüße aus Köln für Jörg, süß ".encode() + b"\xff"]
)
def test_binary_or_damaged_file_is_refused(data):
    with pytest.raises(SetupError, match="UTF-8"):
        decode(data, "file")


def test_writing_follows_a_link_and_keeps_the_mode(folder):
    (real := folder / "real").touch(mode=0o700)
    (link := folder / "link").symlink_to(real)
    write_text(link, "new")
    assert (real.read_text(), real.stat().st_mode & 0o777, link.is_symlink()) == (
        "new",
        0o700,
        True,
    )
