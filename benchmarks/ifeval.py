"""IFEval (Zhou et al. 2023), scored by the reference checkers that `lm-eval` ships.

python -m benchmarks.ifeval DATA.jsonl    compares the scorer with the file's `gpt4_follows`
"""

import importlib.util
import json
import pickle
import random
import sys
import threading
import types
from dataclasses import replace
from functools import cache
from pathlib import Path

from reflection_graph.apps.evaluation.trial import Case
from reflection_graph.checks import parse_check
from reflection_graph.checks.base import Check, CheckResult

_seeded = threading.Lock()


def _find_punkt():
    """NLTK wants `punkt_tab`; conda-forge's nltk_data has the same model in its older form."""
    import nltk
    from nltk.tokenize.punkt import save_punkt_params

    for folder in map(Path, nltk.data.path):
        old, new = folder / "tokenizers/punkt/PY3/english.pickle", folder / "tokenizers/punkt_tab"
        if old.exists() and not new.exists():
            new.mkdir()
            save_punkt_params(pickle.loads(old.read_bytes())._params, dir=str(new / "english"))


@cache
def _registry():
    _find_punkt()
    # Empty parent packages keep the harness, and with it torch, from being imported.
    root = Path(importlib.util.find_spec("lm_eval").origin).parent
    for name, folder in (("lm_eval", root), ("lm_eval.tasks", root / "tasks")):
        sys.modules[name] = types.ModuleType(name)
        sys.modules[name].__path__ = [str(folder)]
    return importlib.import_module("lm_eval.tasks.ifeval.instructions_registry").INSTRUCTION_DICT


def reference(name, kwargs, seed=0):
    """The instruction in the checker's words, and its strict verdict as a function."""
    import langdetect

    with _seeded:
        random.seed(seed)
        checker = _registry()[name](name)
        words = checker.build_description(**{k: v for k, v in kwargs.items() if v is not None})

    def follows(draft):
        with _seeded:
            langdetect.DetectorFactory.seed = seed
            return bool(draft.strip() and checker.check_following(draft))

    return words, follows


def own_specs(name, k):
    """Our nearest text checks. They word the feedback and make the fixes; they never score."""

    def bound(unit, relation, number, target=""):
        spec = f"max-{unit}={number - 1}" if relation == "less than" else f"min-{unit}={number}"
        return [spec + (f":{target}" if target else "")]

    specs = {
        "no_comma": lambda: ["exclude=,"],
        "forbidden_words": lambda: [f"exclude={word}" for word in k["forbidden_words"]],
        "existence": lambda: [f"include={word}" for word in k["keywords"]],
        "frequency": lambda: bound("count", k["relation"], k["frequency"], k["keyword"]),
        "letter_frequency": lambda: bound(
            "letter", k["let_relation"], k["let_frequency"], k["letter"]
        ),
        "number_sentences": lambda: bound("sentences", k["relation"], k["num_sentences"]),
        "number_words": lambda: bound("words", k["relation"], k["num_words"]),
        "capital_word_frequency": lambda: bound(
            "capital-words", k["capital_relation"], k["capital_frequency"]
        ),
        "number_highlighted_sections": lambda: [f"min-highlights={k['num_highlights']}"],
        "number_placeholders": lambda: [f"min-placeholders={k['num_placeholders']}"],
        "number_bullet_lists": lambda: [f"bullets={k['num_bullets']}"],
        "number_paragraphs": lambda: [f"parts={k['num_paragraphs']}:***"],
        "two_responses": lambda: ["parts=2:******"],
        "nth_paragraph_first_word": lambda: [
            f"paragraphs={k['num_paragraphs']}",
            f"paragraph-start={k['nth_paragraph']}:{k['first_word']}",
        ],
        "multiple_sections": lambda: [
            f"include={k['section_spliter']} {n + 1}" for n in range(k["num_sections"])
        ],
        "quotation": lambda: ["quoted"],
        "english_lowercase": lambda: ["case=lower"],
        "english_capital": lambda: ["case=upper"],
        "json_format": lambda: ["json"],
        "end_checker": lambda: [f"end={k['end_phrase'].strip()}"],
        "repeat_prompt": lambda: [f"start={k['prompt_to_repeat'].strip()}"],
    }
    return specs.get(name.partition(":")[2], list)()


def visible(place, name, kwargs):
    words, follows = reference(name, kwargs)
    ours = [parse_check(spec) for spec in own_specs(name, kwargs)]

    def run(subject):
        if follows(subject.draft):
            return CheckResult(True)
        faults = [result for check in ours if not (result := check.run(subject)).passed]
        feedback = " ".join(fault.feedback for fault in faults) or words
        return CheckResult(False, feedback, sum(fault.distance for fault in faults) or 1)

    label, demand = f"{name} #{place}", " ".join(check.demand for check in ours) or words
    base = ours[0] if ours else Check(label, run)
    wishes = {key: sum((getattr(c.steering, key) for c in ours), ()) for key in ("needs", "unsaid")}
    base = replace(base, steering=base.steering._replace(**wishes))
    return replace(base, name=label, run=run, demand=demand, is_in_task=True, quick=False)


def case(row, *, shown):
    pairs = zip(row["instruction_id_list"], row["kwargs"], strict=True)
    checks = [visible(place, *pair) for place, pair in enumerate(pairs, 1)]
    if shown:
        return Case(str(row["key"]), {"task": row["prompt"]}, checks=checks)
    return Case(str(row["key"]), {"task": row["prompt"]}, hidden=checks)


def main():
    rows = [json.loads(line) for line in Path(sys.argv[1]).read_text("utf-8").splitlines()]
    total, wrong, unsteady = 0, [], []
    for row in rows:
        for name, kwargs, published in zip(
            row["instruction_id_list"], row["kwargs"], row["gpt4_follows"], strict=True
        ):
            verdicts = [
                reference(name, kwargs, seed)[1](row["gpt4_response"]) for seed in range(10)
            ]
            total += 1
            wrong += [f"{row['key']} {name}"] * (verdicts[0] != published)
            unsteady += [f"{row['key']} {name}"] * (len(set(verdicts)) > 1)
    print(f"{total - len(wrong)} of {total} verdicts reproduced. Different: {wrong}")
    print(f"Not deterministic over 10 seeds: {unsteady}")


if __name__ == "__main__":
    main()
