"""`tegula doctor`, on sound and on faulty set-ups."""

import os
import re

from hosts import COMMAND, HostsTest


class Doctor(HostsTest):
    def doctor(self, *arguments, before=(), status=1, environment=None):
        words = [*before, COMMAND, "doctor", *arguments]
        return self.launch(words, status=status, environment=environment).stdout

    def assert_fault(self, report, topic, text):
        self.assertRegex(report, rf"(?m)^FAULT +{topic} .*{text}.*\n +Remedy: \w")

    def test_a_sound_machine_passes_every_check(self):
        report = self.doctor("--spill-dir", "none", status=0)
        topics = re.findall(r"(?m)^(?:ok|warning) +(\w+)", report)
        self.assertEqual(
            topics,
            ["ranks", "hosts", "cores", "binding", "BLIS", "memory", "devices", "links", "spill"],
        )
        self.assertIn("0 faults", report)

    def test_hosts_their_ranks_and_a_slow_link_are_shown(self):
        hosts = self.hosts(3, rate="400mbit")
        report = self.doctor("--spill-dir", "none", before=hosts.mpirun(2), status=0)
        self.assertIn("6 ranks of one build", report)
        self.assertIn("host1, host2, host3: 2 ranks", report)
        self.assertIn("within host1", report)
        rates = re.findall(r"host\d to host\d: .* us, (.*) Gbit/s, which is slow", report)
        self.assertEqual(len(rates), 2, report)
        self.assertLess(max(map(float, rates)), 0.45)

    def test_threads_on_one_core_are_a_fault(self):
        bound = ["mpirun", "-np", 1, "--bind-to", "core"]
        self.assert_fault(self.doctor(before=bound), "binding", "bound to one core")
        report = self.doctor("--threads", 2, before=bound)
        self.assert_fault(report, "binding", "all 2 threads of a rank are bound to one core")

    def test_ranks_on_one_core_are_a_fault(self):
        core = min(os.sched_getaffinity(0))
        report = self.doctor(
            before=["mpirun", "-np", 2, "--bind-to", "none", "taskset", "-c", core]
        )
        self.assert_fault(report, "binding", "the cores of 2 ranks overlap")

    def test_more_than_the_machine_has_is_a_fault(self):
        report = self.doctor("--threads", 4096, "--memory", "100T")
        self.assert_fault(report, "cores", "oversubscribed: 4096 threads")
        self.assert_fault(report, "memory", "may kill")

    def test_a_batch_job_gets_no_more_threads_than_it_has_cores(self):
        environment = {"SLURM_CPUS_ON_NODE": "1"}
        report = self.doctor("--spill-dir", "none", status=0, environment=environment)
        self.assertIn("1 thread on 1 core", report)

    def test_a_bad_spill_folder_is_a_fault_of_its_host(self):
        hosts = self.hosts(2)
        (self.folder / "spill").mkdir()
        problems = {"ro": "cannot be written", "size=1m": "is full", "size=1g": "is in RAM"}
        for options, problem in problems.items():
            mount = ["mount", "-t", "tmpfs", "-o", options, "tmpfs", "spill"]
            self.launch([*hosts.on("host2"), *mount])
            report = self.doctor("--spill-dir", "spill", before=hosts.mpirun())
            self.assert_fault(report, "spill", f"host2: spill {problem}")

    def test_a_missing_spill_folder_is_named_and_not_made(self):
        missing = self.folder / "missing"
        report = self.doctor(environment={"TMPDIR": str(missing)})
        self.assert_fault(report, "spill", "missing is missing")
        self.assertFalse(missing.exists())

    def test_an_opencl_driver_that_mpirun_would_start_gets_a_warning(self):
        for folder in ("some", "none"):
            (self.folder / folder).mkdir()
        (self.folder / "some/driver.icd").write_text("libabsent.so\n")
        mpirun = ["mpirun", "-np", 1, "--bind-to", "none"]
        for vendors, components, launcher, warns in [
            ("some", "-gl", mpirun, True),
            ("some/driver.icd", None, mpirun, True),
            ("some", "-gl,-opencl", mpirun, False),
            ("none", None, mpirun, False),
            ("some", None, [], False),
        ]:
            with self.subTest(vendors, components=components, launcher=launcher):
                before = [
                    "env",
                    "-u",
                    "HWLOC_COMPONENTS",
                    f"OCL_ICD_VENDORS={self.folder / vendors}",
                ]
                before += [f"HWLOC_COMPONENTS={components}"] if components else []
                report = self.doctor("--spill-dir", "none", before=before + launcher, status=0)
                warning = r"(?m)^warning +signals .*\n +Remedy: export HWLOC_COMPONENTS=-opencl"
                self.assertEqual(bool(re.search(warning, report)), warns, report)

    def test_ranks_that_never_answer_are_a_fault(self):
        words = [*self.hosts(2).mpirun(), "-np", 1, COMMAND, "doctor", "--stall-timeout", 1]
        report = self.launch([*words, ":", "-np", 1, "sleep", 600], status=1).stdout
        self.assert_fault(report, "links", "no answer")

    def test_calibration_writes_a_machine_file_that_the_planner_takes(self):
        words = ["--spill-dir", "none", "--calibrate", "machine.toml"]
        self.doctor(*words, before=self.hosts(2).mpirun(), status=0)
        self.tegula(
            "plan", "-e", "print(sum(ones([9])))", "--ranks", 2, "--machine", "machine.toml"
        )
