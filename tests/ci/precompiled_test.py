"""GCC silently compiles a source at its precompiled header's -O level, whatever its own flags."""

import json
import os
import re
import unittest
from pathlib import Path

COMMANDS = json.loads(Path(os.environ["COMPILE_COMMANDS"]).read_text())


def level_of(entry):
    return ["-O0", *re.findall(r"(?<= )-O\w*", entry["command"])][-1]


def header_of(entry):
    found = re.search(r"-include (\S+cmake_pch\.hxx)", entry["command"])
    return found and found[1]


class PrecompiledHeaders(unittest.TestCase):
    def test_each_source_has_the_level_of_its_header(self):
        levels = {
            header_of(entry): level_of(entry)
            for entry in COMMANDS
            if entry["file"].endswith("cmake_pch.hxx.cxx")
        }
        users = [entry for entry in COMMANDS if header_of(entry)]
        self.assertGreater(len(users), len(levels))
        unlike = [entry["file"] for entry in users if level_of(entry) != levels[header_of(entry)]]
        self.assertEqual(unlike, [])
