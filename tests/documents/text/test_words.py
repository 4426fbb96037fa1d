"""What counts as one word."""

import pytest

from reflection_graph.documents.text import words

ADDRESSES = r"""ann.lee+shop@example.org o'neil%eu+a@mail.example.co.uk mailto:a+b@example.org
    jörg+news@example.de ~/.config/app/settings.toml ../docs/../a.md /usr/lib/__init__.py
    C:\Users\ann\.ssh \\server\share node_modules/@scope/name $HOME/.local APP__USER__NAME
    v2.0.0-rc.1+build.5 1.0~rc1 3.11.2 https://example.org/a?b=c&d=e#f HTTPS://EXAMPLE.ORG/?a=1
    git+ssh://git@example.org/a.git s3://bucket/a=1/b example.org/find?q=tea&n=2
    localhost:8000/?debug=1 https://example.org/wiki/Köln#Süd"""


@pytest.mark.parametrize("address", ADDRESSES.split())
def test_an_address_a_path_or_a_version_is_one_word(address):
    assert len(words(f"See ({address}), or {address}. Thanks")) == 5


@pytest.mark.parametrize(
    ("text", "count"),
    [("tea+milk", 2), ("wait...what", 2), ("yes--no", 2), ("https://example.org/aを見る", 4)],
)
def test_other_marks_still_part_words(text, count):
    assert len(words(text)) == count
