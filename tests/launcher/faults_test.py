"""Many kills, and many starts and stops. EVERY_NTH_UNDER_MPIRUN=1 runs every cycle under mpirun."""

import contextlib
import os
import random
import shutil
import signal
import time

from background import NO_LINGERING, BackgroundTest, wait_until

SOLVER = """
a = normal([48, 48]) / 7
b = normal([48, 48]) / 7
x = normal([48, 3])
t = (a @ b + 1).T
for outer in range(300):
    for inner in range(3):
        p = a @ b
        x = tanh(p @ a @ x + t @ x / 48) + uniform([48, 3]) / 10
    if outer % 25 == 0:
        save(f"out/{outer}.npy", x)
    if outer % 2 == 0:
        print(outer)
save("out/last.npy", x)
"""


class Faults(BackgroundTest):
    def take_results(self):
        results = {path.name: path.read_bytes() for path in self.folder.glob("out/*.npy")}
        for name in results:
            (self.folder / "out" / name).unlink()
        return results

    def test_fifty_kills_on_changing_rank_counts_leave_the_bits_of_an_unbroken_run(self):
        seed = random.randrange(2**32)
        print("seed", seed)
        chance = random.Random(seed)
        (self.folder / "out").mkdir()
        self.job(SOLVER, "--tile", "24")
        unbroken = self.take_results()
        self.assertEqual(len(unbroken), 13)
        words = ["run", "job.tg", "--tile", "24", "--checkpoint", "ck", "--resume"]
        words += ["--checkpoint-every", "0.003", "--threads", "1", "--stall-timeout", "15"]
        kills = ranks = resumed = 0
        while kills < 50:
            ranks = chance.choice([count for count in (1, 2, 3, 4) if count != ranks])
            run = self.start(*words, ranks=ranks)
            # Most kills fall among the statements and checkpoints; the others in the start-up.
            if chance.random() < 0.8:
                run.read_line()
            else:
                wait_until(lambda run=run: run.ranks() or not run.processes(), "a rank")
            time.sleep(chance.uniform(0, 0.03))
            with contextlib.suppress(IndexError, ProcessLookupError):
                os.kill(chance.choice(run.ranks()), signal.SIGKILL)
            if run.wait_for_ranks() == 0:
                self.assertEqual(self.take_results(), unbroken)
                shutil.rmtree(self.folder / "ck")
            else:
                kills += 1
            self.assertNotIn("ck/", run.err.replace("resuming from ck/", ""))
            resumed += "resuming from" in run.err
        self.tegula(*words, ranks=ranks % 4 + 1)
        self.assertEqual(self.take_results(), unbroken)
        self.assertGreater(resumed, 0)
        self.assertEqual(list(self.folder.glob("ck/.tegula-*")), [])

    def test_two_hundred_starts_and_stops_leave_no_process_or_file(self):
        every_nth = int(os.environ.get("EVERY_NTH_UNDER_MPIRUN", "11"))
        scratch = self.folder / "tmp"
        scratch.mkdir()
        work = "x = cumulative_sum(uniform([256, 256]) @ uniform([256, 256]), axis=0)\n"
        cases = [
            ("pass", 0),
            (work + "print(x[0, 0])", 0),
            (work + 'save("x.npy", x)', 0),
            (
                work
                + 'print(x[0, 0])\ny = x @ x\nsave("x.npy", y)\nz = y @ y\nassert z.shape == 0',
                1,
            ),
        ]
        for cycle in range(200):
            text, status = cases[cycle % len(cases)]
            count = cycle % 3 + 1
            words = ["run", "-e", text, "--tile", "64", "--threads", "1", "--memory", "512KiB"]
            under_mpirun = cycle % every_nth == 0
            run = self.start(
                *words,
                *([] if under_mpirun else ["--local-ranks", count]),
                ranks=count if under_mpirun else None,
                environment=NO_LINGERING | {"TMPDIR": str(scratch)},
            )
            self.assertEqual(run.wait(), status, run.err)
            (self.folder / "x.npy").unlink(missing_ok=True)
            self.assertEqual(list(self.folder.rglob("*")), [scratch])
