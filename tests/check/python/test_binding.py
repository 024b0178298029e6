import ctypes
import subprocess
import unittest
from pathlib import Path

from libactors import _library

INCLUDE = Path(__file__).parents[3] / "libactors/include"


class Binding(unittest.TestCase):
    def test_the_structures_are_those_of_the_header(self):
        lines = ["#include <actors/announce.h>"]
        for kind in vars(_library).values():
            if isinstance(kind, type) and kind.__base__ is ctypes.Structure:
                name = "actors_" + kind.__name__.lstrip("_").lower()
                fields = [each for each, _ in kind._fields_]
                # This also finds a new member that takes the place of padding.
                lines.append(f"void unpack({name} all) {{ auto [{', '.join(fields)}] = all; }}")
                lines += [
                    f"static_assert(offsetof({name}, {each}) == {getattr(kind, each).offset});"
                    for each in fields
                ]
        self.assertIn("actors_call", "".join(lines))
        command = ["c++", "-std=c++20", "-fsyntax-only", f"-I{INCLUDE}", "-xc++", "-"]
        subprocess.run(command, input="\n".join(lines), text=True, check=True)
