"""The program that the embedded server's process runs: llama.cpp on loopback, behind a key.

It reads a line of options and answers with a line, both in JSON. It ends when its standard input
does, so it cannot outlive its parent. It imports nothing from this package, to start sooner.
"""

import json
import os
import sys
from typing import Any

import xllamacpp

DEFAULT_TEMPERATURE = 0.6
DEFAULT_TOP_P = 0.95
# The prompt cache keeps the writer's prompt while the critic has the slot.
PROMPT_CACHE_MIB = 2048
# Speculative decoding looks for an earlier occurrence of the last few tokens, and proposes the
# tokens that followed it.
SPECULATION_LOOKUP_TOKENS = 4
SPECULATION_PROPOSED_TOKENS = 7


def build_params(options: dict[str, Any]) -> Any:
    """Return llama.cpp's parameters for the fields of a `ServerOptions`."""
    params = xllamacpp.CommonParams()
    params.model.path = options["file"]
    params.hostnames = ["127.0.0.1"]
    params.api_keys = [options["key"]]
    params.ui = False
    params.verbosity = 0
    # Each of these is a dry run that every command would wait for. Fitting only decides how much
    # of the model goes to a GPU.
    params.warmup = False
    params.fit_params = len(xllamacpp.get_device_info()) > 1

    params.n_parallel = options["slots"]
    params.n_ctx = options["context_per_slot"] * options["slots"]
    params.kv_unified = True  # This lets the slots share one pass over the weights.
    params.cache_prompt = options["caches_prompts"]
    params.cache_ram_mib = PROMPT_CACHE_MIB
    params.cpuparams.n_threads = options["threads"]
    params.cpuparams_batch.n_threads = options["threads"]

    params.default_template_kwargs = {"enable_thinking": "false"}
    params.sampling.temp = DEFAULT_TEMPERATURE
    params.sampling.top_p = DEFAULT_TOP_P
    if options["speculates"]:
        speculation_types = xllamacpp.common_speculative_type
        params.speculative.types = [speculation_types.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE]
        params.speculative.ngram_simple.size_n = SPECULATION_LOOKUP_TOKENS
        params.speculative.ngram_simple.size_m = SPECULATION_PROPOSED_TOKENS
    return params


def main() -> None:
    options = json.loads(sys.stdin.readline())
    try:
        server = xllamacpp.Server(build_params(options))
    except RuntimeError as error:
        print(json.dumps({"error": str(error)}), flush=True)
        return
    try:
        print(json.dumps({"address": server.listening_address}), flush=True)
        sys.stdin.read()
    finally:
        os._exit(0)  # an orderly end would first finish a request that nobody waits for


if __name__ == "__main__":
    main()
