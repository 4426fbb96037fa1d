"""Time and peak memory of a command."""

import os
import subprocess
import time


def measured(command):
    """Seconds, peak resident megabytes and stdout."""
    began = time.perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - began, usage.ru_maxrss // 1024, output
