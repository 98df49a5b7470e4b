"""Jobs over TCP, on hosts that differ in what they can see."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from hosts import COMMAND, TEST_HOSTS, HostsTest, name_of

JOB = """
a = load("in/a.npy")
b = load("in/b.csv")
c = a @ b
save("out/c.npy", c - mean(c, axis=0))
save("out/order.npy", argsort(sum(c, axis=1)))
print(sum(c * c), max(a.T @ a))
"""
ENDLESS = "print('started')\nx = ones([4])\nwhile sum(x) > 0:\n    x = x * 1"


def cores_by_thread(pid):
    return [os.sched_getaffinity(int(task.name)) for task in Path(f"/proc/{pid}/task").iterdir()]


class Jobs(HostsTest):
    def stats(self):
        return json.loads((self.folder / "stats.json").read_text())["per_rank"]

    def test_a_host_that_sees_no_file_computes_the_bits_of_one_rank(self):
        for name in ("in", "out"):
            (self.folder / name).mkdir()
        random = np.random.default_rng(1)
        a, b = random.random((700, 300)), random.random((300, 500))
        np.save(self.folder / "in/a.npy", a)
        np.savetxt(self.folder / "in/b.csv", b, delimiter=",")
        outputs = [self.folder / "out/c.npy", self.folder / "out/order.npy"]
        alone = self.job(JOB, "--tile", 100)
        expected = [path.read_bytes() for path in outputs]
        np.testing.assert_allclose(np.load(outputs[0]), a @ b - (a @ b).mean(0), atol=1e-10)

        hosts = self.hosts(3, hidden={"host2": self.folder})
        self.assertEqual(self.launch([*hosts.on("host2"), "ls", self.folder]).stdout, "")
        for slots in (1, 2):
            with self.subTest(slots=slots):
                for path in outputs:
                    path.unlink()
                words = ["run", "job.tg", "--tile", 100, "--stats", "stats.json"]
                self.assertEqual(self.tegula_on(hosts, *words, slots=slots).stdout, alone.stdout)
                self.assertEqual([path.read_bytes() for path in outputs], expected)
                self.assertEqual(len(self.stats()), 3 * slots)
                for rank in self.stats():
                    self.assertGreater(rank["tasks"], 0)
                    self.assertGreater(rank["bytes_received"], 0)

    def test_a_tile_of_more_than_two_gibibytes_crosses_the_network(self):
        program = Path(COMMAND).with_name("mpi_scenarios")
        result = self.launch([*self.hosts(2).mpirun(), program, "huge_tile"])
        count = 2**28 + 1000
        total, last, received = map(int, result.stdout.split())
        self.assertEqual((total, last), (count * (count - 1) // 2, count - 1))
        self.assertGreaterEqual(received, 8 * count)

    def test_unbound_ranks_bind_their_threads_to_cores_of_their_own(self):
        hosts = self.hosts(2)
        job = self.start([*hosts.mpirun(2), COMMAND, "run", "-e", ENDLESS])
        self.assertEqual(job.stdout.readline(), "started\n")
        for host in ("host1", "host2"):
            first, second = hosts.pids(host)
            # MPI's own helper threads started earlier, and keep their binding.
            self.wait_until(
                lambda a=first, b=second: not os.sched_getaffinity(a) & os.sched_getaffinity(b)
            )
            for pid in (first, second):
                own = os.sched_getaffinity(pid)
                self.wait_until(lambda pid=pid, own=own: cores_by_thread(pid).count(own) > 2)


class Builds(HostsTest):
    def rebuilt(self, path):
        """A copy that differs as another build would in its id, and in nothing else."""
        notes = self.launch(["readelf", "--notes", path]).stdout
        build_id = bytes.fromhex(notes.split("Build ID:")[1].split()[0])
        copy = Path(shutil.copy(path, self.folder))
        copy.write_bytes(copy.read_bytes().replace(build_id, bytes(len(build_id))))
        return copy

    def assert_refused(self, last_rank, what):
        job = ["run", "-e", "print(1)"]
        words = [*self.hosts(3).mpirun(), "-np", 2, COMMAND, *job, ":", "-np", 1, *last_rank, *job]
        result = self.launch(words, status=2)
        self.assertEqual(result.stdout, "")
        self.assertEqual(
            result.stderr.count(f"rank 2 on host3 runs a different build of {what}"), 1
        )

    def test_another_build_of_the_library_is_refused(self):
        library = self.rebuilt(Path(COMMAND).parents[1] / "lib/libtegula.so")
        self.assert_refused(["env", f"LD_PRELOAD={library}", COMMAND], "Tegula")

    def test_another_build_of_the_program_is_refused(self):
        self.assert_refused([self.rebuilt(COMMAND)], "the program")


class Sets(HostsTest):
    def test_a_set_and_all_that_runs_there_end_with_its_owner(self):
        owner = self.start([sys.executable, "-c", "import time; time.sleep(600)"])
        name = self.launch([TEST_HOSTS, "up", "--owner", owner.pid]).stdout.strip()
        pids = self.launch([TEST_HOSTS, "pids", name, "host3"]).stdout.split()
        self.assertTrue(pids)
        owner.kill()
        owner.wait()
        self.wait_until(lambda: not any(map(name_of, pids)))
        self.launch([TEST_HOSTS, "exec", name, "host1", "true"], status=2)

    def test_a_cut_link_carries_nothing_until_it_is_mended(self):
        hosts = self.hosts(2)
        # Nothing listens there, so a host that is reached refuses at once.
        knock = [*hosts.on("host1"), "timeout", "1", "bash", "-c", ": </dev/tcp/host2/9"]

        def is_reached():
            return "refused" in subprocess.run(knock, capture_output=True, text=True).stderr

        hosts.cut("host2")
        self.assertFalse(is_reached())
        hosts.mend("host2")
        self.wait_until(is_reached)
