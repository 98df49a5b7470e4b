"""Runs the built command in a scratch folder, alone or under mpirun."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COMMAND = os.environ.get("COMMAND_UNDER_TEST", str(ROOT / "build/bin/tegula"))
ENVIRONMENT = {name: text for name, text in os.environ.items() if not name.startswith("TEGULA_")}
ENVIRONMENT |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
# With PoCL loaded, mpirun would not pass SIGUSR1 on.
MPIRUN = ["env", "HWLOC_COMPONENTS=-opencl", "mpirun", "--oversubscribe", "--timeout", "120"]


class CommandTest(unittest.TestCase):
    maxDiff = 2000

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def launch(self, words, status=0, environment=None, stdout=subprocess.PIPE):
        result = subprocess.run(
            [str(word) for word in words],
            cwd=self.folder,
            env=ENVIRONMENT | (environment or {}),
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            timeout=150,
        )
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def spawn(self, words):
        """Starts a program with its output in pipes. The caller sees to it that it ends."""
        process = subprocess.Popen(
            [str(word) for word in words],
            cwd=self.folder,
            env=ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )
        return self.enterContext(process)

    def tegula(self, *arguments, ranks=None, **expectations):
        launcher = [*MPIRUN, "-np", ranks] if ranks else []
        return self.launch([*launcher, COMMAND, *arguments], **expectations)

    def job(self, text, *arguments, **expectations):
        (self.folder / "job.tg").write_text(text, encoding="utf-8")
        return self.tegula("run", "job.tg", *arguments, **expectations)
