"""A real Temporal server on loopback, for tests and benchmarks."""

import asyncio
import shutil
import socket
from contextlib import contextmanager

from temporalio.testing import WorkflowEnvironment


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def temporal_server():
    """The Temporal CLI that is on PATH, or else the one that the SDK downloads."""
    port, installed = free_port(), shutil.which("temporal")
    with asyncio.Runner() as loop:
        server = loop.run(
            WorkflowEnvironment.start_local(
                port=port, dev_server_existing_path=installed, dev_server_log_level="never"
            )
        )
        try:
            yield f"127.0.0.1:{port}"
        finally:
            loop.run(server.shutdown())
