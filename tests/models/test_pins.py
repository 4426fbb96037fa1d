"""Known models are pinned by their files, on the small real model."""

import pytest

from reflection_graph import SetupError
from reflection_graph.models.local.download import DEFAULT_REPO, cached_model_path, fetch_model
from reflection_graph.models.local.pins import PINS

REPO = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_released_file_keeps_its_name():
    assert cached_model_path(DEFAULT_REPO).name == "HuggingFaceTB--SmolLM3-3B-fcdab600285a.gguf"


@pytest.mark.external
def test_download_works_when_the_hub_lacks_the_revision(monkeypatch, capfd):
    monkeypatch.setitem(PINS, REPO, PINS[REPO]._replace(revisions=["0" * 40]))
    assert fetch_model(REPO).stat().st_size > 100_000_000
    assert "dry-run" not in capfd.readouterr().err


@pytest.mark.external
def test_changed_file_is_refused(monkeypatch):
    monkeypatch.setitem(PINS[REPO].files, "tokenizer_config.json", "0" * 64)
    with pytest.raises(SetupError, match=r"tokenizer_config\.json .* wrong SHA-256"):
        fetch_model(REPO)
    assert not cached_model_path(REPO).exists()
