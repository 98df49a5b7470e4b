"""The command on an OpenCL device: budgets, ranks, files, checkpoints and errors."""

import json
import signal

import numpy as np
from background import BackgroundTest

PRODUCT = """
a = load("a.npy")
c = a @ a + 1
save("c.npy", c)
print(sum(c))
"""

# It prints more than a pipe holds, so it cannot end before the test reads on.
COUNTING = f"""
x = zeros([4])
y = to_device(x, "cpu")
for i in range(1000):
    x = x + 1
    y = y + 1
    print(sum(x), "{"." * 200}")
print(device_of(x), device_of(y), sum(x), sum(y))
"""


class DevicesTest(BackgroundTest):
    def stats(self):
        return json.loads((self.folder / "stats.json").read_text())

    def test_a_product_has_the_same_bits_on_any_ranks_and_under_any_budgets(self):
        a = np.random.default_rng(1).random((500, 500))
        np.save(self.folder / "a.npy", a)
        options = ["--device", "opencl", "--tile", 100, "--stats", "stats.json"]
        total = self.job(PRODUCT, *options).stdout
        expected = np.load(self.folder / "c.npy")
        np.testing.assert_allclose(expected, a @ a + 1, rtol=1e-13)
        self.assertEqual(self.stats()["device"], "opencl")
        self.assertEqual(self.stats()["cpu_fallbacks"], {})
        self.assertEqual(self.stats()["per_rank"][0]["bytes_uploaded"], a.nbytes)

        tight = self.job(PRODUCT, *options, "--device-memory", "1MiB", ranks=2)
        self.assertEqual(tight.stdout, total)
        np.testing.assert_array_equal(np.load(self.folder / "c.npy"), expected)
        for rank in self.stats()["per_rank"]:
            self.assertGreater(rank["evicted_bytes"], 0)
            self.assertLessEqual(rank["device_peak_bytes"], 2**20)

    def test_large_products_work_in_scratch_that_the_budget_counts_or_else_in_pieces(self):
        # CLBlast copies the operands of products this large. The solve gives its own no scratch.
        random = np.random.default_rng(2)
        a, b = random.random((2, 1200, 1201))
        t = np.tril(random.random((2000, 2000))) + 2000 * np.eye(2000)
        sides = random.random((2000, 1700))
        for name, array in {"a": a, "b": b, "t": t, "sides": sides}.items():
            np.save(self.folder / f"{name}.npy", array)
        options = ["--device", "opencl", "--tile", 2000, "--stats", "stats.json"]
        self.job('save("c.npy", load("a.npy") @ load("b.npy").T)', *options)
        np.testing.assert_allclose(np.load(self.folder / "c.npy"), a @ b.T, rtol=1e-12)
        (rank,) = self.stats()["per_rank"]
        # On NVIDIA's cards CLBlast multiplies tiles of this size as they lie.
        copies = 0 if "NVIDIA" in rank["device_name"] else 2
        self.assertGreaterEqual(rank["device_peak_bytes"], (3 + copies) * a.nbytes)
        self.job('save("x.npy", solve_triangular(load("t.npy"), load("sides.npy")))', *options)
        self.assertEqual(self.stats()["cpu_fallbacks"], {})
        np.testing.assert_allclose(t @ np.load(self.folder / "x.npy"), sides, atol=1e-12)

    def test_a_job_on_the_cpu_can_put_a_tensor_on_a_device(self):
        job = 'y = to_device(ones([4]), "opencl") * 3\nprint(device_of(y), sum(y))'
        self.assertEqual(self.job(job, "--stats", "stats.json").stdout, "opencl 12.0\n")
        self.assertEqual(self.stats()["device"], "cpu")
        self.assertGreater(self.stats()["per_rank"][0]["device_tasks"], 0)

    def test_a_stopped_job_resumes_with_each_value_on_its_device(self):
        self.write_job(COUNTING)
        resume = ["run", "job.tg", "--checkpoint", "ck", "--resume"]
        run = self.start(*resume, "--device", "opencl")
        run.read_line()
        run.process.send_signal(signal.SIGUSR1)
        self.assertEqual(run.wait(), 75, run.err)
        self.assertIn("--device was 'opencl'", self.tegula(*resume, status=2).stderr)
        lines = self.tegula(*resume, "--device", "opencl").stdout.splitlines()
        self.assertEqual(lines[-1], "opencl cpu 4000.0 4000.0")

    def test_a_missing_device_is_refused_and_auto_passes_it_by(self):
        (self.folder / "no drivers").mkdir()
        hidden = {"OCL_ICD_VENDORS": str(self.folder / "no drivers"), "CUDA_VISIBLE_DEVICES": ""}
        hidden["OCL_ICD_FILENAMES"] = ""
        job = "print(device_of(ones([1])))"
        for kind in ("cuda", "opencl"):
            refusal = self.job(job, "--device", kind, status=2, environment=hidden)
            self.assertIn(f"no {kind} device is available", refusal.stderr)
        self.assertEqual(self.job(job, "--device", "auto", environment=hidden).stdout, "cpu\n")

    def test_a_task_past_the_budget_says_what_it_needs(self):
        job = "print(sum(keep(ones([200, 200]))))"
        failure = self.job(job, "--device", "opencl", "--device-memory", "100KiB", status=1)
        self.assertIn("out of device memory", failure.stderr)
        self.assertIn("320000 bytes", failure.stderr)

    def test_the_doctor_names_the_device_and_its_budget(self):
        report = self.tegula("doctor", "--device", "opencl", "--device-memory", "64MiB").stdout
        self.assertRegex(report, r"jobs use opencl on .*, with up to 64.0 MiB")
