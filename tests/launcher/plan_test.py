"""`tegula plan`, machine files and calibration."""

import json
import tomllib

import numpy as np
from harness import ROOT, CommandTest

MACHINES = ROOT / "configs/machines"
PRODUCT = MACHINES / "product.tg"

VERSION_1 = """version = 1
[machine]
cores = 1
memory = "4GiB"
[flops_per_second]
default = 1e9
gemm_float32 = 4_000_000_000
[bytes_per_second]
default = inf
"""


class PlanTest(CommandTest):
    def plan(self, *arguments, ranks=2, **expectations):
        return self.tegula("plan", *arguments, "--ranks", ranks, **expectations)

    def figures(self, *arguments, **expectations):
        return json.loads(self.plan(*arguments, "--json", **expectations).stdout)

    def machine(self, text):
        (self.folder / "machine.toml").write_text(text, encoding="utf-8")
        return ["--machine", "machine.toml"]

    def test_json_has_the_fields_tasks_and_traffic_of_a_real_run(self):
        np.save(self.folder / "x.npy", np.ones((300, 200)))
        job = ["-e", "x = load('x.npy')\nsave('y.npy', x @ x.T)", "--tile", 64]
        planned = self.figures(*job)
        self.tegula("run", *job, "--stats", "stats.json", "--threads", 1, ranks=2)
        real = json.loads((self.folder / "stats.json").read_text())
        self.assertEqual(list(planned), list(real))
        for ours, theirs in zip(planned["per_rank"], real["per_rank"], strict=True):
            self.assertEqual(list(ours), list(theirs))
            for field in ("tasks", "bytes_sent", "bytes_received"):
                self.assertEqual(ours[field], theirs[field], field)

    def test_a_plan_writes_no_file_and_prints_no_value(self):
        (self.folder / "old.csv").write_text("1,2\n")
        job = "x = ones([3000, 3000])\nsave('new.npy', x)\nsave('old.csv', x)\nprint('sum', sum(x))"
        output = self.plan("-e", job).stdout
        self.assertRegex(output, r"^Simulated: 2 ranks.*\ntime .*\npeak memory .*\ntraffic ")
        self.assertNotIn("sum", output)
        self.assertEqual([path.name for path in self.folder.iterdir()], ["old.csv"])
        self.assertEqual((self.folder / "old.csv").read_text(), "1,2\n")

    def test_a_condition_on_a_tensor_is_refused_by_its_line(self):
        for use in ("if s > 0:\n    s = s + 1", "while s:\n    break", "assert s", "n = int(s)"):
            result = self.plan("-e", f"x = ones([4])\ns = sum(x)\n{use}", status=2)
            self.assertRegex(result.stderr, r"^-e:3:\d+: a plan computes no values")
            self.assertEqual(result.stdout, "")

    def test_a_job_that_would_not_fit_says_so(self):
        small = [PRODUCT, "--memory", "100M"]
        self.assertIn("does not fit in memory", self.plan(*small).stdout)
        self.assertNotIn("does not fit", self.plan(PRODUCT).stdout)
        errors = self.plan(*small, "--spill-dir", "none", status=1).stderr
        self.assertRegex(errors, r"product\.tg:\d+:\d+: .*out of memory: the work needs at least")

    def test_a_machine_file_of_version_1_gives_the_speeds(self):
        machine = self.machine(VERSION_1)
        for dtype, speed in (("float64", 1e9), ("float32", 4e9)):
            seconds = self.figures(PRODUCT, "--set", f"dtype={dtype}", *machine)["seconds"]
            self.assertAlmostEqual(seconds / (4096**3 / speed), 1, delta=0.01)
        self.assertIn("on 2 machines", self.plan(PRODUCT, *machine).stdout)

    def test_the_default_machine_is_cluster_toml_and_the_others_load(self):
        job = [PRODUCT, "--set", "n=8192"]
        default = self.figures(*job, ranks=48)
        for path in MACHINES.glob("*.toml"):
            figures = self.figures(*job, "--machine", path, ranks=48)
            self.assertEqual(figures == default, path.name == "cluster.toml")

    def test_a_bad_machine_file_is_refused_by_its_line(self):
        for text, message in (
            ("", "starts with 'version = 1'"),
            ("version = 2", "has version 2"),
            ("version = 1\n[netwrk]", ":2: netwrk: .*did you mean 'network'"),
            ("version = 1\nnetwork = 3", ":2: network: it is a table"),
            ("version = 1\n[network]\nbytes_per_second = 0", ":3: bytes_per_second: give a number"),
            ("version = 1\n[network]\nlatency_seconds = nan", ":3: latency_seconds: give a number"),
            ("version = 1\n[machine]\ncores = 2.5", ":3: cores: give a whole number"),
            ("version = 1\n[machine]\nmemory = 'much'", ":3: memory: give a size"),
            ("version = 1\n[flops_per_second]\ngemm = 1e9", ":2: .*needs a 'default'"),
            ("version = 1\n[flops_per_second]\ngem = 1e9", ":3: gem: .*did you mean 'gemm'"),
            ("version = 1\n[machine", r"machine.toml:2:\d+: "),
        ):
            self.assertRegex(self.plan(PRODUCT, *self.machine(text), status=2).stderr, message)

    def test_bad_usage_is_explained(self):
        self.assertIn("--ranks N", self.tegula("plan", PRODUCT, status=2).stderr)
        self.assertIn("'0' is not a whole number", self.plan(PRODUCT, ranks=0, status=2).stderr)
        self.assertIn("32 cores", self.plan(PRODUCT, "--threads", 33, status=2).stderr)

    def test_calibration_writes_a_file_that_plans_read(self):
        self.tegula("doctor", "--calibrate", "own.toml", "--threads", 1, ranks=2)
        machine = tomllib.loads((self.folder / "own.toml").read_text())
        for table in ("flops_per_second", "bytes_per_second", "elements_per_second"):
            for name, rate in machine[table].items():
                self.assertTrue(1e3 < rate <= 1e12, name)
        plan = self.tegula(
            "plan", PRODUCT, "--ranks", 1, "--machine", "own.toml", "--json", ranks=2
        ).stdout
        arithmetic = 2 * 4096**3 / machine["flops_per_second"]["gemm"]
        self.assertGreater(json.loads(plan)["seconds"], arithmetic)
