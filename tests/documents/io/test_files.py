import random

import pytest

from benchmarks.stub import prompt_of
from reflection_graph import SetupError
from reflection_graph.documents.io.files import decode, write_text


@pytest.mark.parametrize(
    ("text", "legacy"),
    [
        ("Grüße, 5 €", "cp1252"),
        ("Ação é ótima", "cp1252"),
        ("“It’s fine”", "cp1252"),
        ("Напиши письмо", "cp1251"),
        ("Popište konvici, která rychle vaří vodu a dobře těsní", "cp1250"),
        ("Çelik çaydanlığı müşteriler için kısaca ve açıkça tanıtın", "cp1254"),
        ("ステンレスのやかんについて、短く説明してください", "cp932"),
    ],
)
def test_short_text_in_any_usual_encoding(text, legacy):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", legacy):
        assert decode(f"{text}\r\n".encode(encoding), "file") == f"{text}\n"


def test_stray_nul_does_not_make_a_file_utf_16():
    assert decode("Le café\0 est bon.".encode(), "file") == "Le café est bon."


def test_escape_codes_do_not_make_a_file_binary():
    assert decode("é \x1b[31m".encode(), "file") == "é \x1b[31m"


def test_binary_file_is_refused():
    with pytest.raises(SetupError, match="UTF-8"):
        decode(random.Random(0).randbytes(4000), "file")


def test_guess_is_named_and_can_be_overridden(shell, folder):
    (folder / "note.txt").write_text("Describe Чайник", encoding="cp1251")
    command = ["check", "note.txt", "--check", "include=Чайник"]
    assert "--encoding" in shell(*command).stderr
    done = shell(*command, "--encoding", "cp1251")
    assert (done.returncode, done.stderr) == (0, "")
    assert "Unknown encoding" in shell(*command, "--encoding", "rot13").stderr


def test_encoding_holds_for_rows_and_documents(shell, stub, folder):
    (folder / "rows.csv").write_text("task\nPrice £5", encoding="cp1252")
    (folder / "terms.txt").write_text("½ off", encoding="cp1252")
    shell("batch", "rows.csv", "-o", "out.csv", "--document", "terms.txt", "--encoding", "cp1252")
    assert all(text in prompt_of(stub.requests[0]) for text in ("Price £5", "½ off"))


def test_writing_follows_a_link_and_keeps_the_mode(folder):
    (real := folder / "real").touch(mode=0o700)
    (link := folder / "link").symlink_to(real)
    write_text(link, "new")
    assert (real.read_text(), real.stat().st_mode & 0o777, link.is_symlink()) == (
        "new",
        0o700,
        True,
    )
