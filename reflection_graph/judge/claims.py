"""A draft in the pieces that the judge is asked about, each with its place.

All of its text is in some claim. That a greeting or a heading asserts nothing is for the judge to say.
"""

import json
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from reflection_graph.documents import text
from reflection_graph.documents.markup import Document
from reflection_graph.documents.markup.blocks import Block
from reflection_graph.documents.markup.document import SWITCH
from reflection_graph.documents.markup.sentences import spell_on_one_line, split_sentences
from reflection_graph.documents.patterns import lazy_pattern

# A JSON string or other scalar, and the colon after it if it is a key.
_JSON_TOKEN = lazy_pattern(r'(?:"(?:[^"\\]++|\\.)*+"|[^\s"{}\[\],:]++)(?P<colon>\s*+:)?')
# These point at the rest of the draft, which the judge of one sentence does not see.
_CONNECTIVE = lazy_pattern(
    r"(?i)\A(?:however|additionally|also|furthermore|moreover|overall|therefore|then|finally|"
    r"in addition|on the other hand|despite (?:this|that|these \w+)|"
    r"(?:based on|according to) the (?:\w+ )?(?:passages?|documents?|sources?|data)(?: provided)?), "
    r"|\balso "
    r"|\A(?:yes|no|ja|nein|oui|non)[,:] (?=(?:\S++ ){3})"  # which the judge would only echo
)
# The number of "Step 2" or of a heading "3. Returns" only counts the draft's own parts.
_NUMBERING = lazy_pattern(
    r"(?i)\A[*_]*+(?:(?:step|part|section|option|chapter|question|example|tip) \d\d?\b|\d\d?[.)] )"
)


class Claim(NamedTuple):
    text: str  # as it is put to the judge
    start: int
    end: int

    @property
    def alone(self) -> str:
        """The claim without words such as "However", for a judge that sees no other."""
        bare = _CONNECTIVE.sub("", self.text)
        return bare[:1].upper() + bare[1:]

    @property
    def unnumbered(self) -> str:
        """The claim without its numbering, for which no source is needed."""
        return _NUMBERING.sub("", self.text)


def find_claims(document: Document) -> list[Claim]:
    """The sentences, headings, table rows and code blocks; or the values, if the draft is JSON."""
    source = document.source
    json_values = _json_values(source, 0, len(source))
    if json_values is not None:
        return json_values
    claims: list[Claim] = []
    for row, blocks in groupby(document.blocks, key=lambda block: block.row):
        if row:
            claims.append(Claim(_spell_row(list(blocks), source), *row))
            continue
        for block in blocks:
            claims += _claims_of(block, document)
    return sorted((claim for claim in claims if text.words(claim.text)), key=lambda x: x.start)


def _claims_of(block: Block, document: Document) -> list[Claim]:
    source = document.source
    if block.kind in ("code", "metadata"):
        json_values = _json_values(source, block.start, block.end)
        whole = Claim(" ".join(source[block.start : block.end].split()), block.start, block.end)
        return [whole] if json_values is None else json_values
    sentences = list(split_sentences(block, source)) if block.is_prose else []
    claims = [Claim(sentence.source, *sentence.span) for sentence in sentences]
    if document.format.name in ("Markdown", "text"):
        # Markdown is also read as plain text, where nothing hides a comment or a tag.
        in_a_sentence = {piece.start for sentence in sentences for piece in sentence.pieces}
        for piece in block.pieces:
            spelled = " ".join(source[piece.start : piece.end].split())
            is_apart = piece.kind == "comment" and piece.start not in in_a_sentence
            if is_apart and not SWITCH.fullmatch(spelled.strip("<!-> ")):
                claims.append(Claim(spelled, piece.start, piece.end))
    return claims


def _spell_row(cells: list[Block], source: str) -> str:
    """A table's row as "Item: Mug; Price: 5", or its header as "Item | Price"."""
    spelled = [spell_on_one_line(cell.pieces, source) for cell in cells]
    if not any(cell.column_title for cell in cells):
        return " | ".join(spelled)
    titles = [f"{cell.column_title}: " if cell.column_title else "" for cell in cells]
    return "; ".join(title + words for title, words in zip(titles, spelled, strict=True))


class _Leaf(NamedTuple):
    name: str  # its keys, from the outermost
    owner: str  # such as " of pen", which says to which object of a list it belongs
    value: Any


def _json_values(source: str, start: int, end: int) -> list[Claim] | None:
    """A claim for each value that is not null or empty; or None, if this part is no JSON."""
    if not source[start:end].lstrip().startswith(("{", "[")):
        return None
    try:  # objects become tuples of pairs, so that a repeated key keeps both its values
        leaves = list(_leaves(json.loads(source[start:end], object_pairs_hook=tuple), "", ""))
    except (ValueError, RecursionError):
        return None
    tokens = [token for token in _JSON_TOKEN.finditer(source, start, end) if not token["colon"]]
    claims = []
    for leaf, token in zip(leaves, tokens, strict=True):
        spelled = leaf.value if isinstance(leaf.value, str) else token[0]
        if spelled and leaf.value is not None:
            statement = f"The {leaf.name or 'value'}{leaf.owner} is {spelled}."
            claims.append(Claim(statement, *token.span()))
    return claims


def _leaves(value: Any, name: str, owner: str, *, in_list: bool = False) -> Iterator[_Leaf]:
    """Each scalar with its keys. In a list of objects, an object's first value says which it is."""
    if isinstance(value, list):
        for item in value:
            yield from _leaves(item, name, owner, in_list=True)
    elif isinstance(value, tuple):
        first_value = value[0][1] if value else None
        is_named = in_list and isinstance(first_value, str | int)
        for index, (key, item) in enumerate(value):
            item_owner = f" of {first_value}" if is_named and index else owner
            yield from _leaves(item, f"{name} {key.replace('_', ' ')}".strip(), item_owner)
    else:
        yield _Leaf(name, owner, value)
