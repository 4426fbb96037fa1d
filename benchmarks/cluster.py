"""A real Temporal server on loopback, for tests and benchmarks."""

import shutil
import socket
import subprocess
import time
from contextlib import contextmanager


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def temporal_server():
    assert shutil.which("temporal"), "The Temporal CLI is missing; `make test` installs it."
    address = f"127.0.0.1:{(port := free_port())}"
    start = [
        "temporal",
        "server",
        "start-dev",
        "--headless",
        "--ip",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    probe = ["temporal", "operator", "namespace", "describe", "-n", "default", "--address", address]
    with subprocess.Popen(start, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + 90
            while subprocess.run(probe, capture_output=True).returncode:
                assert time.monotonic() < deadline, "Temporal did not start"
                time.sleep(0.3)
            yield address
        finally:
            server.kill()
