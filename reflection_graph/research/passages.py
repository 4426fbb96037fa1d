"""Cut a document into passages."""

import regex

from reflection_graph import text

PASSAGE_WORDS = 150


def passages(content: str, name: str) -> list[tuple[str, str]]:
    """Pairs of title and text: whole sentences under their heading, of bounded length."""
    found: list[tuple[str, str]] = []
    title, parts, size = name, list[str](), 0

    def close() -> None:
        nonlocal parts, size
        if parts:
            found.append((title, " ".join(" ".join(parts).split())))
        parts, size = [], 0

    for place, section in enumerate(
        regex.split(r"(?m)^#{1,6} +(.{1,200})$", text.composed(content))
    ):
        if place % 2:
            close()
            title = section.strip()
            continue
        for sentence in text.sentences(section):
            pieces = text.pieces(sentence)
            for start in range(0, len(pieces), PASSAGE_WORDS):
                chunk = pieces[start : start + PASSAGE_WORDS]
                if size + len(chunk) > PASSAGE_WORDS * 1.2:
                    close()
                parts.append(text.clip("".join(chunk), 20 * PASSAGE_WORDS))
                size += len(chunk)
    close()
    return found
