"""A sequence classifier that says whether one text follows from another. It needs the extra `nli`."""

import math
import threading
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from reflection_graph.concurrency import is_abandoned
from reflection_graph.documents.io import extras
from reflection_graph.documents.io.activity import doing
from reflection_graph.errors import SetupError
from reflection_graph.models.names import DEFAULT_ENCODER

_REVISIONS = {DEFAULT_ENCODER: "6c749ce3425cd33b46d187e45b92bbf96ee12ec7"}
BATCH = 6  # pairs of about one length; more gain nothing on a CPU
MOST_TOKENS = 512
MOST_REMEMBERED = 20_000
_FOLLOWS = ("entailment", "entailed", "supported", "consistent")
_CONTRADICTS = ("contradiction", "contradicted", "refuted")
_loading = threading.Lock()

Pair = tuple[str, str]  # a premise and a claim


class Inference(NamedTuple):
    """Both are log-odds."""

    support: float
    consistency: float  # that the premise does not contradict the claim


class Encoder:
    def __init__(self, source: str) -> None:
        extras.require("grounded=nli")
        import torch
        import transformers

        transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        options: Any = {"revision": _REVISIONS.get(source), "trust_remote_code": False}
        try:
            self._tokenizer: Any = transformers.AutoTokenizer.from_pretrained(source, **options)
            self._model, loading = transformers.AutoModelForSequenceClassification.from_pretrained(
                source, dtype=torch.float32, output_loading_info=True, **options
            )
        except Exception as error:  # the hub, the disk and each architecture have their own
            reason = str(error).strip().partition("\n")[0]
            raise SetupError(
                f"Cannot load the encoder {source}: {reason:.200} Name a sequence classifier on "
                "Hugging Face, or its folder."
            ) from None
        labels = [label.casefold() for _, label in sorted(self._model.config.id2label.items())]
        if labels in (["0", "1"], ["label_0", "label_1"]):  # as fact checkers have them
            labels = ["unsupported", "supported"]
        follows = [n for n, label in enumerate(labels) if label in _FOLLOWS]
        if loading["missing_keys"] or len(follows) != 1 or len(labels) < 2:
            raise SetupError(
                f"{source} is not trained to say whether a claim follows. Name a classifier that "
                'has the label "entailment" or "supported".'
            )
        (self._follows,) = follows
        self._contradicts = [n for n, label in enumerate(labels) if label in _CONTRADICTS]
        self._most_tokens: int = min(MOST_TOKENS, self._tokenizer.model_max_length)
        self._known: dict[Pair, Inference] = {}
        self._lock = threading.Lock()

    def can_read(self, claim: str) -> bool:
        """A premise may be cut short, but never a claim."""
        with self._lock:
            return len(self._tokenizer.tokenize(claim)) <= self._most_tokens // 2

    def infer(self, pairs: Sequence[Pair]) -> dict[Pair, Inference]:
        with self._lock:
            if len(self._known) > MOST_REMEMBERED:
                self._known.clear()
            new = sorted(set(pairs) - self._known.keys(), key=lambda x: (len("".join(x)), x))
            for start in range(0, len(new), BATCH):
                if is_abandoned():
                    return {}
                batch = new[start : start + BATCH]
                with doing(f"claim {start + 1} of {len(new)}"):
                    self._known.update(
                        zip(batch, map(self._read, self._logits(batch)), strict=True)
                    )
            return {pair: self._known[pair] for pair in pairs}

    def _logits(self, pairs: list[Pair]) -> list[list[float]]:
        import torch

        premises, claims = map(list, zip(*pairs, strict=True))
        tokens = self._tokenizer(
            premises,
            claims,
            padding=True,
            truncation="only_first",
            max_length=self._most_tokens,
            split_special_tokens=True,  # a "[SEP]" in a text is text
            return_tensors="pt",
        )
        with torch.inference_mode():
            logits: list[list[float]] = self._model(**tokens).logits.tolist()
        return logits

    def _read(self, logits: list[float]) -> Inference:
        """The odds against contradiction count too, as such models find many a true claim neutral."""
        support = _log_odds(logits, self._follows)
        if not self._contradicts:
            return Inference(support, math.inf)
        contradicts = self._contradicts[0]
        margin = logits[self._follows] - logits[contradicts]
        return Inference((support + margin) / 2, -_log_odds(logits, contradicts))


def _log_odds(logits: list[float], label: int) -> float:
    return -math.log(sum(math.exp(x - logits[label]) for n, x in enumerate(logits) if n != label))


_load_once = cache(Encoder)


def load_encoder(source: str) -> Encoder:
    with _loading, doing(f"loading {source}"):
        return _load_once(source)
