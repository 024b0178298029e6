"""Runs the functions of scenes.py as jobs.

Importing PyTorch takes seconds, so one server does that and forks the ranks. They return to the top
of its script, and end as a script does.
"""

import atexit
import dataclasses
import functools
import gc
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

DEADLINE = 120
SCENES = Path(__file__).with_name("scenes.py")
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if not name.startswith("ACTORS_")},
    "GLOO_SOCKET_IFNAME": "lo",
    "OMP_NUM_THREADS": "1",
}


@dataclasses.dataclass
class Result:
    statuses: list
    out: str
    err: str

    def __str__(self):
        return f"\nstatuses: {self.statuses}\n{self.out}{self.err}"


class JobTest(unittest.TestCase):
    def assert_passes(self, result):
        self.assertEqual(set(result.statuses), {0}, result)
        self.assertNotRegex(result.err, r"actors|out of step|departed|Traceback", result)

    def assert_verdict(self, result, headline, *patterns):
        """A pattern's `@name` stands for the line of scenes.py that ends in `# @name`."""
        self.assertEqual(result.err.count(headline), 1, result)
        self.assertNotIn(0, result.statuses, result)
        self.assert_holds(result.err, *patterns)

    def assert_holds(self, text, *patterns):
        for pattern in patterns:
            expanded = re.sub(r"@(\w+)", lambda name: site(name[1]), pattern)
            self.assertTrue(re.search(expanded, text), f"{expanded} is not in\n{text}")


def site(name):
    lines = enumerate(SCENES.read_text().splitlines(), 1)
    (number,) = (number for number, line in lines if line.endswith(f"# @{name}"))
    return rf"scenes\.py:{number}\b"


def run(scene, *arguments, ranks=3, **variables):
    server = _server()
    with tempfile.TemporaryDirectory() as folder:
        print(
            json.dumps([scene, arguments, ranks, variables, folder]), file=server.stdin, flush=True
        )
        statuses = json.loads(server.stdout.readline())
        result = Result(statuses, *(Path(folder, name).read_text() for name in ("out", "err")))
    if os.environ.get("ACTORS_TEST_SHOW"):
        print(result)
    assert None not in statuses, f"{scene} is still running after {DEADLINE} s{result}"
    return result


def python(*arguments, cwd=None, **variables):
    """Runs a new interpreter."""
    with subprocess.Popen(
        [sys.executable, *arguments],
        cwd=cwd,
        env=ENVIRONMENT | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            out, err = process.communicate(timeout=DEADLINE)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGTERM)
            out, err = process.communicate(timeout=DEADLINE)
            raise AssertionError(f"still running after {DEADLINE} s\n{out}{err}") from None
    return Result([process.returncode], out, err)


@functools.cache
def _server():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    server = subprocess.Popen([sys.executable, SCENES], env=ENVIRONMENT, text=True, **pipes)
    atexit.register(server.communicate)
    return server


def serve():
    """Returns only in a rank, with its scene and the arguments."""
    gc.freeze()
    for request in iter(sys.stdin.readline, ""):
        scene, arguments, ranks, variables, folder = json.loads(request)
        children = []
        for rank in range(ranks):
            children.append(os.fork())
            if not children[-1]:
                os.chdir(folder)
                for descriptor, name in ((1, "out"), (2, "err")):
                    os.dup2(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
                os.environ.update(variables, RANK=str(rank), WORLD_SIZE=str(ranks))
                return scene, arguments
        deadline = time.monotonic() + DEADLINE
        print(json.dumps([_status(child, deadline) for child in children]), flush=True)
    os._exit(0)


def _status(child, deadline):
    while time.monotonic() < deadline:
        ended, status = os.waitpid(child, os.WNOHANG)
        if ended:
            return os.waitstatus_to_exitcode(status)
        time.sleep(0.005)
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    return None
