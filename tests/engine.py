"""A stand-in for xllamacpp in the embedded server's process, which loads no model."""

import json
from textwrap import indent

_MODULE = """
import json, os, time
from pathlib import Path
from unittest.mock import MagicMock as CommonParams

common_speculative_type = CommonParams()
folder = Path(__file__).parent

def get_device_info():
    return ["CPU"]

class Server:
    def __init__(self, params):
        sizes = [params.n_parallel, params.n_ctx, params.cpuparams.n_threads]
        with (folder / "starts.jsonl").open("a") as starts:
            print(json.dumps({"pid": os.getpid(), "sizes": sizes}), file=starts)
"""


class Engine:
    """`loading` is the code that runs in place of the load. `spec` names its model."""

    def __init__(self, folder, monkeypatch, loading):
        self.folder = folder / "engine"
        self.folder.mkdir()
        (self.folder / "xllamacpp.py").write_text(_MODULE + indent(loading, " " * 8))
        (self.folder / "starts.jsonl").touch()
        (self.folder / "model.gguf").touch()
        self.spec = f"local:{self.folder / 'model.gguf'}"
        monkeypatch.syspath_prepend(self.folder)
        monkeypatch.setenv("PYTHONPATH", str(self.folder), prepend=":")

    @property
    def starts(self):
        return list(map(json.loads, (self.folder / "starts.jsonl").read_text().splitlines()))
