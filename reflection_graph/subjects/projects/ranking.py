"""Rank the parts of a project by how likely each is to hold the fault. No model is asked.

Three things count: how much more the failing tests run a part than the passing ones do, whether an
error passes through it, and how many rare words it shares with the failing tests and their errors.
"""

import math
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from reflection_graph.checks.clues import Clues
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.text import whole_lines
from reflection_graph.subjects.projects.parts import Part, split_parts

# Each kind of evidence is scaled so that the part with most of it has 1, and then weighted.
COVERAGE_WEIGHT = 1.0
WORDS_WEIGHT = 0.8
PLACE_WEIGHT = 0.8
FILE_WEIGHT = 0.3  # for a file that the failures name, or that a failing test imports by name
USED_DATA_SHARE = 0.8  # of the coverage of the function that uses it
UNUSED_SHARE = 0.5  # of its score, for a part of a file that the failing tests do not seem to use
_IDENTIFIER = lazy_pattern(r"[\p{L}_][\p{L}\d_]*+")
_WORD_OF_NAME = lazy_pattern(r"\p{Lu}?\p{Ll}++|\p{Lu}++(?!\p{Ll})")


def rank_parts(texts: Mapping[Path, str], clues: Clues, query: str) -> list[Part]:
    """The parts of these files, the likeliest first. `query` is all the text that bears on the fault."""
    sources = {}
    for path, text in texts.items():
        lines = whole_lines(text)
        for part in split_parts(path, text):
            sources[part] = "".join(lines[part.lines.start : part.lines.stop])
    words = _scaled(_score_words(sources, query))
    in_use = _find_files_in_use(texts, clues)
    coverage = _scaled(_score_coverage(sources, clues, words))
    places = _score_places(sources, clues)
    query_names = set(_IDENTIFIER.findall(query))
    named_files = {path for path, _ in clues.places} | {x for x in texts if x.stem in query_names}

    def score(part: Part) -> float:
        total = COVERAGE_WEIGHT * coverage.get(part, 0) + WORDS_WEIGHT * words.get(part, 0)
        total += PLACE_WEIGHT * places.get(part, 0)
        if clues.suspicion:  # the tests were traced, so it is known which files they use
            return total if part.path in in_use else UNUSED_SHARE * total
        return total + (FILE_WEIGHT if part.path in named_files else 0)

    return sorted(sources, key=score, reverse=True)


def _find_files_in_use(texts: Mapping[Path, str], clues: Clues) -> set[Path]:
    """The files that the failing tests ran, and those that such a file names, as it does its data."""
    traced = clues.suspicion.keys() & texts.keys()
    names = {name for path in traced for name in _IDENTIFIER.findall(texts[path])}
    return {path for path in texts if path in traced or path.stem in names}


def _scaled(scores: dict[Part, float]) -> dict[Part, float]:
    highest = max(scores.values(), default=0) or 1
    return {part: score / highest for part, score in scores.items()}


def _score_coverage(
    sources: Mapping[Part, str], clues: Clues, words: Mapping[Part, float]
) -> dict[Part, float]:
    """A part has the score of its most suspect line. Data has a share of that of the code that uses it."""
    scores = {}
    score_by_name: dict[str, float] = {}
    for part, source in sources.items():
        suspicion = clues.suspicion.get(part.path, {})
        highest = max((suspicion.get(index + 1, 0) for index in part.lines), default=0)
        if not highest:
            continue
        # Lines that few passing tests run are rare, so the root keeps the others in the running.
        scores[part] = math.sqrt(highest)
        for name in _IDENTIFIER.findall(source):
            score_by_name[name] = max(score_by_name.get(name, 0), scores[part])
    # A long table has many parts, and each further one is somewhat less likely to be at fault.
    parts_so_far: Counter[tuple[Path, tuple[str, ...]]] = Counter()
    for part in sorted(sources, key=lambda part: words[part], reverse=True):
        if part.is_data and part not in scores:
            parts_so_far[part.path, part.names] += 1
            users = (score_by_name.get(name, 0) for name in part.names)
            share = USED_DATA_SHARE / math.sqrt(parts_so_far[part.path, part.names])
            scores[part] = share * max(users, default=0)
    return scores


def _terms(text: str) -> set[str]:
    """The names in a text, and the words within them, in lower case."""
    names = set(_IDENTIFIER.findall(text))
    words = _WORD_OF_NAME.findall(" ".join(names))
    return {term.lower() for term in (*names, *words) if len(term) > 1}


def _score_words(sources: Mapping[Part, str], query: str) -> dict[Part, float]:
    wanted = _terms(query)
    shared = {part: _terms(source) & wanted for part, source in sources.items()}
    parts_with = Counter(term for terms in shared.values() for term in terms)
    scores = {}
    for part, terms in shared.items():
        in_its_name = _terms(" ".join(part.names)) & terms
        rarities = (math.log(len(sources) / parts_with[term]) for term in (*terms, *in_its_name))
        scores[part] = math.sqrt(math.fsum(rarity**2 for rarity in rarities))
    return scores


def _score_places(sources: Mapping[Part, str], clues: Clues) -> dict[Part, float]:
    """The part where an error arose has 1, the one that called it a half, and so on."""
    parts_by_path: dict[Path, list[Part]] = {}
    for part in sources:
        parts_by_path.setdefault(part.path, []).append(part)
    scores: dict[Part, float] = {}
    for path, line in clues.places:
        for part in parts_by_path.get(path, []):
            if line - 1 in part.lines:
                scores.setdefault(part, 1 / (len(scores) + 1))
    return scores
