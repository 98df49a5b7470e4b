"""Cut links, and hosts whose clocks differ."""

import sys
from pathlib import Path

from hosts import COMMAND, HostsTest

sys.path.append(str(Path(__file__).resolve().parents[1] / "watch"))

from watching import ENDLESS, PRODUCTS, read_json, slices, worst_head_start  # noqa: E402


class CutLinkTest(HostsTest):
    def errors_after(self, cut):
        hosts = self.hosts(3)
        job = ["run", "-e", ENDLESS, "--tile", 64, "--threads", 1, "--stall-timeout", 3]
        mpirun = self.start([*hosts.mpirun(), COMMAND, *job])
        self.wait_until((self.folder / "started.npy").exists)
        cut(hosts)
        errors = mpirun.communicate(timeout=120)[1]
        self.assertNotEqual(mpirun.returncode, 0, errors)
        self.wait_until(lambda: not any(hosts.pids(f"host{n}") for n in (1, 2, 3)))
        return errors

    def test_a_host_that_is_cut_off_is_named_and_its_rank_ends_too(self):
        errors = self.errors_after(lambda hosts: hosts.cut("host3"))
        self.assertIn("stall: rank 2 on host3 has not answered rank 0 on host1", errors)
        self.assertIn("a = a @ a / 128", errors)

    def test_a_cut_between_two_workers_is_named(self):
        def cut(hosts):
            # Frames for host3 go to an address that nobody has.
            astray = "ip neighbour replace 10.77.0.3 lladdr 02:00:00:00:00:99 dev eth0"
            self.launch([*hosts.on("host2"), *astray.split()])

        errors = self.errors_after(cut)
        self.assertRegex(errors, r"rank [12] on host[23] has not answered rank [12] on host[23]")
        self.assertIn("the link between them", errors)


class ClockTest(HostsTest):
    def test_a_trace_puts_hosts_that_booted_at_other_times_on_one_clock(self):
        booted_earlier = 'exec unshare --time --monotonic "${OMPI_COMM_WORLD_RANK}000" --fork "$@"'
        job = ["run", "-e", PRODUCTS, "--tile", 128, "--trace", "trace.json"]
        self.launch([*self.hosts(3).mpirun(), "sh", "-c", booted_earlier, "sh", COMMAND, *job])
        trace = read_json(self.folder / "trace.json")
        tasks = slices(trace, "task")
        self.assertEqual({task["pid"] for task in tasks}, {0, 1, 2})
        self.assertLess(max(task["ts"] for task in tasks), 500e6)
        # Two ranks may be off in opposite ways, each by a round thrice as slow as its best.
        self.assertLessEqual(
            worst_head_start(trace), 6 * trace["otherData"]["clock_uncertainty_us"]
        )
