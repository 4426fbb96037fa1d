"""Where each release's samples lie. The release itself wrote them, so they never change."""

import json
from pathlib import Path

ROOT = Path(__file__).parents[2]
SAMPLES = {
    "eb3ce87": ROOT / "tests/stored/format-1",
    "386de1f": ROOT / "tests/stored/format-1-386de1f",
}
RELEASES = list(SAMPLES)


def releases_since(first):
    return RELEASES[RELEASES.index(first) :]


def read_sample(release, name):
    return json.loads((SAMPLES[release] / name).read_text(encoding="utf-8"))


def find_lost_names(released, offered):
    """Return the released names that are not offered, under the part of the surface they are in."""
    lost = {part: set(names) - set(offered.get(part, ())) for part, names in released.items()}
    return {part: names for part, names in lost.items() if names}
