import socket
import tempfile
from pathlib import Path

from jobs import JobTest, python

SURROUNDINGS = """
import atexit, pickle, sys
class Own: pass
print(sys.argv, sys.path, __name__, __file__, __spec__ and __spec__.name, "torch" in sys.modules)
atexit.register(lambda: print(pickle.dumps(Own())))
def fail():
    raise ValueError("on purpose")
sys.exit(7) if "exit" in sys.argv else fail()
"""

RESTARTED = """
import os
import torch
import torch.distributed as dist
attempt = os.environ["TORCHELASTIC_RESTART_COUNT"]
dist.init_process_group("gloo")
# Gloo, unlike libactors, would be misled by its own keys in the next attempt.
store = dist.group.WORLD.get_group_store()
for key in store.list_keys():
    if "libactors" not in key:
        store.delete_key(key)
dist.barrier()
dist.all_reduce(torch.zeros(1 + (attempt == "0" and dist.get_rank() == 1)))
dist.destroy_process_group()
os.write(1, f"done in attempt {attempt}\\n".encode())
"""

SPAWNS = """
import multiprocessing
def rank(index):
    import torch.distributed as dist
    dist.init_process_group("gloo", "file://{folder}/store", rank=index, world_size=2)
    if index == 0:
        dist.barrier()
if __name__ == "__main__":
    context = multiprocessing.get_context("spawn")
    ranks = [context.Process(target=rank, args=[index]) for index in range(2)]
    for each in ranks: each.start()
    for each in ranks: each.join()
    print([each.exitcode for each in ranks])
"""


class Command(JobTest):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name, text):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(text)

    def python(self, *arguments):
        return python(*arguments, cwd=self.folder)

    def test_a_program_runs_as_it_does_without(self):
        self.write("code/train.py", SURROUNDINGS)
        self.write("code/__main__.py", SURROUNDINGS)
        self.write("broken.py", "def")
        for command in (
            ["code/train.py", "-m", "--help"],
            ["code/train.py", "exit"],
            ["code", "a"],
            ["broken.py"],
        ):
            with self.subTest(command):
                self.assertEqual(self.python("-m", "libactors", *command), self.python(*command))

    def test_a_module_runs_as_it_does_without(self):
        self.write("training/train.py", SURROUNDINGS)
        for command in (["-m", "training.train", "a"], ["-m", "missing"]):
            with self.subTest(command):
                self.assertEqual(self.python("-m", "libactors", *command), self.python(*command))

    def test_a_bad_command_line_is_explained(self):
        for arguments, message in (([], "usage"), (["-m"], "usage"), (["no.py"], "cannot open")):
            with self.subTest(arguments):
                result = self.python("-m", "libactors", *arguments)
                self.assertEqual(result.statuses, [2])
                self.assertIn(message, result.err)

    def test_a_missing_or_older_pytorch_is_explained(self):
        self.write("train.py", "import torch")
        self.assert_passes(self.python("-S", "-c", "import libactors"))
        result = self.python("-S", "-m", "libactors", "train.py")
        self.assertEqual(result.statuses, [2])
        self.assertRegex(result.err, "^libactors needs PyTorch 2.14 or later, and .* has none\n$")

        self.write("torch/__init__.py", "__version__ = '2.9.1'")
        result = self.python("-m", "libactors", "train.py")
        self.assertEqual(result.statuses, [1])
        self.assertRegex(result.err, "needs PyTorch 2.14 or later.*this is PyTorch 2.9.1\n$")

    def test_torchrun_gets_a_verdict_and_restarts_the_job(self):
        self.write("train.py", RESTARTED)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        result = self.python(
            *("-m", "torch.distributed.run", "--nproc-per-node=2", "--max-restarts=1"),
            *("--master-addr=127.0.0.1", f"--master-port={port}", "-m", "libactors", "train.py"),
        )
        self.assertEqual(result.err.count("out of step"), 1, result)
        self.assertRegex(result.err, r"rank 1 +all_reduce.*\[2\].* train\.py:13")
        self.assertEqual(result.out.count("done in attempt 1"), 2, result)
        self.assertEqual(result.statuses, [0], result)

    def test_spawned_processes_are_checked(self):
        self.write("train.py", SPAWNS.format(folder=self.folder))
        result = self.python("-m", "libactors", "train.py")
        self.assertEqual(result.out, "[1, 1]\n", result)
        self.assertIn("rank 1 departed", result.err)
