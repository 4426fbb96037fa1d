"""CommonGen-Hard (Madaan et al. 2023): one coherent text that uses every concept."""

import hashlib
from dataclasses import replace
from functools import cache, partial

import regex

from reflection_graph.apps.evaluation.trial import Case
from reflection_graph.checks import parse_check
from reflection_graph.checks.base import verdict
from reflection_graph.documents.text import sentences, words


def missing(concepts, draft):
    """Concepts in no inflected form. A sentence that is mostly a list of them does not count."""
    from lemminflect import getAllInflections

    forms = {
        concept: {
            concept,
            f"{concept}s",
            *(f for fs in getAllInflections(concept).values() for f in fs),
        }
        for concept in concepts
    }
    every, used = set().union(*forms.values()), set()
    for sentence in sentences(draft.lower()):
        found = regex.findall(r"\p{L}+", sentence)
        if sum(word in every for word in found) <= 0.6 * len(words(sentence)):
            used.update(found)
    return [concept for concept in concepts if not forms[concept] & used]


def case(row):
    concepts = row["concepts"]
    absent = cache(partial(missing, concepts))

    def check(concept):
        """`include=`, but in any inflected form."""
        feedback = f'"{concept}" is missing; add it.'
        return replace(
            parse_check(f"include={concept}"),
            run=lambda it: verdict(concept not in absent(it.draft), feedback),
            is_in_task=True,
        )

    task = (
        f"Write a short, coherent story that uses every one of these words: {', '.join(concepts)}."
    )
    key = hashlib.sha256(task.encode()).hexdigest()[:8]
    return Case(key, {"task": task}, [check(concept) for concept in concepts])
