"""Cut the user's documents into passages, and index those."""

from typing_extensions import TypedDict


class Passage(TypedDict):
    file: str
    passage: int
    title: str
    text: str
