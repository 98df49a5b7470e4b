"""Runs Python scripts in a scratch folder, alone or under mpirun."""

import sys
from textwrap import dedent

from background import NO_LINGERING
from harness import MPIRUN, CommandTest

PRELUDE = "import os, signal, sys, threading, time\n"
# Hours of work, in tasks that are short.
ENDLESS = "tg.sum(tg.exp(tg.uniform([3000000, 3000000])))"


class ScriptTest(CommandTest):
    def python(self, *arguments, ranks=None, environment=None, status=0):
        launcher = [*MPIRUN, "--bind-to", "none", "-np", ranks] if ranks else []
        words = [*launcher, sys.executable, *arguments]
        return self.launch(words, status, NO_LINGERING | (environment or {}))

    def script(self, text, *arguments, **settings):
        (self.folder / "script.py").write_text(PRELUDE + dedent(text), encoding="utf-8")
        return self.python("script.py", *arguments, **settings)
