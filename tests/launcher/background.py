"""Runs the built command in the background, so that a test can signal its ranks."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

from harness import COMMAND, ENVIRONMENT, MPIRUN, CommandTest

# Without this, mpirun sleeps for seconds whenever a rank ends with a status other than 0.
NO_LINGERING = {"OMPI_MCA_odls_base_sigkill_timeout": "0"}


def wait_until(condition, what):
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited in vain for {what}")
        time.sleep(0.002)


def default_signals():
    """A shell that runs the tests in the background has them ignore Ctrl-C."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


class Run:
    def __init__(self, words, folder, environment):
        self.process = subprocess.Popen(
            [str(word) for word in words],
            cwd=folder,
            env=ENVIRONMENT | environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
            preexec_fn=default_signals,
        )
        self.out = ""
        self.err = ""

    def processes(self):
        """The ids of the living processes of its session, in the order of their start."""
        found = []
        for path in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                fields = path.read_text(errors="replace").rpartition(")")[2].split()
                if int(fields[3]) == self.process.pid and fields[0] != "Z":
                    found.append((int(fields[19]), int(path.parent.name)))
        return [pid for _, pid in sorted(found)]

    def ranks(self):
        return [pid for pid in self.processes() if pid != self.process.pid]

    def read_line(self):
        line = self.process.stdout.readline().decode()
        self.out += line
        return line

    def wait(self):
        out, err = self.process.communicate(timeout=120)
        self.out += out.decode()
        self.err = err.decode()
        wait_until(lambda: not self.processes(), "the last rank to end")
        return self.process.returncode

    def wait_for_ranks(self):
        """After a kill. Every rank must end by itself; mpirun can deadlock (docs/cluster.md)."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(timeout=20)
        wait_until(lambda: not self.ranks(), "the last rank to end")
        if self.process.poll() is None:
            print("mpirun outlived its ranks")
            self.process.kill()
        return self.wait()

    def close(self):
        if self.process.returncode is None:
            for pid in self.processes():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            self.wait()


class BackgroundTest(CommandTest):
    def start(self, *arguments, ranks=None, environment=NO_LINGERING):
        launcher = [*MPIRUN, "--bind-to", "none", "-np", ranks] if ranks else []
        run = Run([*launcher, COMMAND, *arguments], self.folder, environment)
        self.addCleanup(run.close)
        return run

    def write_job(self, text):
        (self.folder / "job.tg").write_text(text, encoding="utf-8")

    def checkpoints(self):
        return sorted((self.folder / "ck").glob("checkpoint-*"))

    def temporaries(self):
        return sorted(self.folder.rglob(".tegula-*"))
