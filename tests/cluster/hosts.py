"""Runs the built command on the test hosts of scripts/test-hosts. It needs root."""

import os
import subprocess
import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "launcher"))

from harness import COMMAND, ROOT, CommandTest  # noqa: E402

TEST_HOSTS = ROOT / "scripts/test-hosts"


def test_hosts(*words):
    command = [TEST_HOSTS, *map(str, words)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


class Hosts:
    """host1, host2, … while the `with` lasts. `hidden` maps a host to a folder that it lacks."""

    def __init__(self, count=3, rate=None, hidden=None):
        options = ["--hosts", count, "--owner", os.getpid()]
        options += ["--rate", rate] if rate else []
        for host, folder in (hidden or {}).items():
            options += ["--hide", f"{host}:{folder}"]
        self.name = test_hosts("up", *options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        test_hosts("down", self.name)

    def mpirun(self, slots=1):
        """The words that start `slots` ranks of a program on each host, in the hosts' order."""
        return [TEST_HOSTS, "mpirun", self.name, "--slots", slots]

    def on(self, host):
        """The words that run a program on one host."""
        return [TEST_HOSTS, "exec", self.name, host]

    def pids(self, host, program="tegula"):
        """The processes of that name on a host, by ids that `os.kill` takes."""
        return [
            int(pid)
            for pid in test_hosts("pids", self.name, host).split()
            if name_of(pid) == program
        ]

    def cut(self, host):
        test_hosts("cut", self.name, host)

    def mend(self, host):
        test_hosts("mend", self.name, host)


def name_of(pid):
    try:
        return Path(f"/proc/{pid}/comm").read_text().strip()
    except OSError:
        return None


class HostsTest(CommandTest):
    def hosts(self, count=3, **options):
        """Hosts that last until the test ends."""
        return self.enterContext(Hosts(count, **options))

    def tegula_on(self, hosts, *arguments, slots=1, **expectations):
        return self.launch([*hosts.mpirun(slots), COMMAND, *arguments], **expectations)

    def start(self, words):
        """Starts a program in the background, with its output in pipes."""
        process = self.spawn(words)
        self.addCleanup(process.kill)
        return process

    def wait_until(self, condition, seconds=120):
        """Gives the first true result of `condition()`."""
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            self.assertLess(time.monotonic(), deadline, "the wait timed out")
            time.sleep(0.1)
        return result
