"""Ranks that stop, and ranks that only seem to."""

import os
import signal
import socket
import time
from pathlib import Path

from watching import (
    COMMAND,
    ENDLESS,
    MPIRUN,
    SCENARIOS,
    CommandTest,
    read_json,
    slices,
)

TIMEOUT = 3
UNBOUND = [*MPIRUN, "--bind-to", "none", "-np", "3"]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class StallTest(CommandTest):
    def wait_until(self, condition):
        deadline = time.monotonic() + 100
        while not condition():
            self.assertLess(time.monotonic(), deadline, "the wait timed out")
            time.sleep(0.02)

    def start(self, job, *options):
        """Gives mpirun and the ranks' process ids, once the job has saved started.npy."""
        note_pid = ["sh", "-c", 'echo $$ >"$OMPI_COMM_WORLD_RANK.pid"; exec "$@"', "sh"]
        run = ["run", "-e", job, "--tile", "64", "--stall-timeout", str(TIMEOUT), *options]
        mpirun = self.spawn([*UNBOUND, *note_pid, COMMAND, *run])
        self.addCleanup(mpirun.terminate)
        self.wait_until((self.folder / "started.npy").exists)
        return mpirun, [int((self.folder / f"{rank}.pid").read_text()) for rank in range(3)]

    def stop_rank(self, rank, *options):
        mpirun, pids = self.start(ENDLESS, *options)
        os.kill(pids[rank], signal.SIGSTOP)
        errors = mpirun.communicate()[1]
        self.assertEqual(mpirun.returncode, 1, errors)
        self.wait_until(lambda: not any(map(is_running, pids)))
        self.assertIn(f"stall: rank {rank} on {socket.gethostname()} has not answered", errors)
        return errors

    def test_a_stopped_rank_is_named_with_what_waits_on_it_and_the_trace_is_written(self):
        errors = self.stop_rank(2, "--trace", "trace.json")
        self.assertRegex(errors, r"unfinished tasks on rank 2: \d+\n    matmul, tile \(\d, \d\)")
        self.assertIn("at -e:4: a = a @ a / 128", errors)
        self.assertTrue(slices(read_json(self.folder / "trace.json"), "task"))

    def test_a_stopped_rank_0_is_named(self):
        self.assertIn("every rank waits on it", self.stop_rank(0))

    def test_suspending_the_whole_job_is_no_stall(self):
        mpirun, pids = self.start(ENDLESS.replace("while True", "for i in range(300)"))
        for action, pause in ((signal.SIGSTOP, TIMEOUT + 1), (signal.SIGCONT, 0)):
            for pid in pids:
                os.kill(pid, action)
            time.sleep(pause)
        self.assertEqual((mpirun.communicate()[1], mpirun.returncode), ("", 0))

    def test_long_kernels_and_a_program_that_sleeps_are_no_stall(self):
        result = self.launch(
            [*UNBOUND, SCENARIOS, "slow", TIMEOUT + 0.5],
            environment={"TEGULA_STALL_TIMEOUT": str(TIMEOUT)},
        )
        self.assertEqual((result.stdout, result.stderr), ("3.0\n", ""))
