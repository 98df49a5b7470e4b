#!python
"""The `tegula` command of a wheel. It does not import the package, which would join the ranks."""

import os
import signal
import sys
from importlib.util import find_spec
from pathlib import Path

package = find_spec("tegula")
if package is None or package.origin is None:
    sys.exit("tegula: this Python has no tegula package")
# Python ignores these, and so would the command.
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
command = Path(package.origin).parent / "bin/tegula"
os.execv(command, [str(command), *sys.argv[1:]])
