"""What holds for the blocks of every reader."""

import regex


def assert_contract(source, blocks):
    """Pieces are in order, lie within the source, and say exactly what stands at their place."""
    offset = 0
    for block in blocks:
        assert block.pieces
        for piece in block.pieces:
            assert offset <= piece.start < piece.end <= len(source), piece
            offset = piece.end
            spelled = source[piece.start : piece.end]
            if piece.kind == "text" and piece.text != spelled:
                is_break = piece.text in (" ", "\n")
                assert is_break or ("\n" not in spelled and len(piece.text) <= 4), piece
            elif piece.kind == "text" and "\n" in spelled:
                assert not regex.search(r"\w", spelled), piece
            elif piece.kind not in ("text", "code"):
                assert piece.text == "", piece


def prose_of(blocks):
    """Each block's prose, with ` in place of its inline code."""
    return [
        "".join("`" if piece.kind == "code" else piece.text for piece in block.pieces)
        for block in blocks
        if block.is_prose
    ]
