"""`tegula run --checkpoint`: what is stored, what is refused, and what signals do."""

import os
import shutil
import signal
from pathlib import Path

import numpy as np
from background import BackgroundTest, wait_until
from harness import COMMAND, MPIRUN, ROOT
from safetensors.numpy import load_file

EVERY_STATEMENT = ["--checkpoint", "ck", "--checkpoint-every", "0"]
RESUME = ["--checkpoint", "ck", "--resume"]

COUNTING = """
x = cumulative_sum(load("a.npy"), axis=0)
for i in range(param("n", 3)):
    x = x + 1
save("x.npy", x)
"""

ENDLESS_LOOP = """
x = zeros([40, 40])
rounds = 0
while True:
    x = x + 1
    rounds += 1
    print(rounds, sum(x) / 1600)
"""

ENDLESS_PRODUCT = "uniform([200000, 200000]) @ uniform([200000, 200000])"


class Resuming(BackgroundTest):
    def setUp(self):
        super().setUp()
        self.a = np.arange(77.0).reshape(11, 7)
        np.save(self.folder / "a.npy", self.a)

    def assert_counted(self):
        np.testing.assert_array_equal(np.load(self.folder / "x.npy"), self.a.cumsum(axis=0) + 3)
        (self.folder / "x.npy").unlink()

    def test_the_two_newest_stay_and_others_can_read_them(self):
        self.job(COUNTING, *EVERY_STATEMENT, "--tile", "4", ranks=2)
        _, newest = self.checkpoints()
        stored = load_file(newest / "values.safetensors")
        np.testing.assert_array_equal(stored["x"], self.a.cumsum(axis=0) + 3)
        self.assertEqual(self.temporaries(), [])

    def test_resuming_starts_afresh_where_there_is_nothing_and_repeats_a_finished_jobs_end(self):
        for _ in range(2):
            self.job(COUNTING, *RESUME)
            self.assert_counted()

    def test_a_damaged_checkpoint_is_named_and_the_one_before_is_used(self):
        def cut_short(path):
            path.write_bytes(path.read_bytes()[:-9])

        def overwrite(path):
            path.write_bytes(path.read_bytes()[:-9] + b"123456789")

        for name in ["values.safetensors", "manifest.json"]:
            for harm in [cut_short, overwrite, Path.unlink]:
                self.job(COUNTING, *EVERY_STATEMENT)
                self.assert_counted()
                older, newest = self.checkpoints()
                harm(newest / name)
                said = self.job(COUNTING, *RESUME).stderr
                self.assertRegex(said, f"ck/{newest.name}: is damaged.*{name}")
                self.assertIn(f"resuming from ck/{older.name}", said)
                self.assert_counted()
                shutil.rmtree(self.folder / "ck")

    def test_another_job_is_refused_by_name_and_harms_nothing(self):
        self.job(COUNTING, *EVERY_STATEMENT)
        before = {path: path.read_bytes() for path in self.folder.glob("ck/*/*")}
        for text, words, reason in [
            (COUNTING, EVERY_STATEMENT, "holds checkpoints already"),
            (COUNTING.replace("+ 1", "+ 2"), RESUME, "another job: the job's text"),
            (COUNTING, [*RESUME, "--set", "n=4"], "--set n was not given and is now '4'"),
            (COUNTING, [*RESUME, "--tile", "3"], "--tile was not given"),
            (COUNTING, [*RESUME, "--disable-passes", "all"], "--disable-passes"),
        ]:
            self.assertIn(reason, self.job(text, *words, status=2).stderr)
        np.save(self.folder / "a.npy", self.a + 1)
        self.assertIn("a.npy has changed", self.job(COUNTING, *RESUME, status=2).stderr)
        self.assertEqual({path: path.read_bytes() for path in self.folder.glob("ck/*/*")}, before)
        np.save(self.folder / "a.npy", self.a)
        self.job(COUNTING, *RESUME, "--threads", "1", "--memory", "64MiB")

    def test_a_job_that_replaces_its_input_does_so_once_however_often_it_resumes(self):
        text = 'x = load("a.npy")\nn = 1\nsave("a.npy", x + n)\nsave("a.npy", load("a.npy") * 2)'
        for words in [RESUME, [*EVERY_STATEMENT, "--resume"]]:
            np.save(self.folder / "a.npy", self.a)
            for _ in range(3):
                self.job(text, *words)
                np.testing.assert_array_equal(np.load(self.folder / "a.npy"), (self.a + 1) * 2)
            self.assertEqual(self.temporaries(), [])
            shutil.rmtree(self.folder / "ck")

    def test_bad_flags_are_refused(self):
        for words, reason in [
            (["--resume"], "--resume needs --checkpoint"),
            (["--checkpoint-every", "5"], "--checkpoint-every needs --checkpoint"),
            (["--checkpoint", "ck", "--checkpoint-every", "-1"], "a number of seconds"),
            (["--checkpoint", "ck", "--checkpoint-every", "5m"], "a number of seconds"),
            (["--checkpoint", "a.npy"], "a.npy: cannot hold checkpoints"),
        ]:
            self.assertIn(reason, self.job(COUNTING, *words, status=2).stderr)

    def test_generated_and_loaded_values_are_not_written_out(self):
        text = (
            'g = uniform([99999, 99999]) * 2\nt = load("a.npy").T\nn = 1\nprint(g[5, 5], t[1, 2])'
        )
        first = self.job(text, *EVERY_STATEMENT).stdout
        self.assertEqual(load_file(self.checkpoints()[-1] / "values.safetensors"), {})
        self.assertEqual(self.job(text, *RESUME).stdout, first)

    def test_values_larger_than_the_budget_are_saved_and_restored(self):
        text = (
            "x = cumulative_sum(ones([2048, 2048]), axis=0)\n"
            "for i in range(2):\n    x = x + 1\n    print(i)\nprint(sum(x))"
        )
        small = ["--memory", "8MiB", "--tile", "128"]
        self.job(text, *EVERY_STATEMENT, *small)
        self.assertGreater((self.checkpoints()[-1] / "values.safetensors").stat().st_size, 2**25)
        total = self.job(text, *RESUME, *small, ranks=2).stdout.split()[-1]
        self.assertEqual(float(total), 2048 * (2048 * 2049 / 2 + 2 * 2048))

    def test_a_value_that_streams_is_not_made_whole_for_a_checkpoint(self):
        text = "x = cumulative_sum(ones([2048, 2048]), axis=1)\ny = sum(x)\nprint(y)"
        self.job(text, *EVERY_STATEMENT, "--memory", "8MiB", "--tile", "128", "--spill-dir", "none")

    def test_a_rank_need_not_see_the_folder(self):
        self.write_job(COUNTING)
        blinkers = next(Path(COMMAND).parents[1].rglob("libhide_folder.so"))
        blind = ["env", f"LD_PRELOAD={blinkers}", f"HIDDEN={self.folder.resolve() / 'ck'}"]
        run = [COMMAND, "run", "job.tg", *EVERY_STATEMENT, "--resume", "--tile", "3"]
        for _ in range(2):
            self.launch([*MPIRUN, "-np", 2, *run, ":", "-np", 1, *blind, *run])
            self.assert_counted()

    def test_the_first_format_is_still_read_and_a_later_one_is_refused(self):
        shutil.copytree(ROOT / "tests/checkpoint/version1", self.folder, dirs_exist_ok=True)
        self.tegula("run", "job.tg", "--tile", "2")
        expected = np.load(self.folder / "result.npy")
        (self.folder / "result.npy").unlink()
        resumed = self.tegula("run", "job.tg", "--tile", "2", *RESUME)
        self.assertIn("resuming from", resumed.stderr)
        result = np.load(self.folder / "result.npy")
        np.testing.assert_allclose(result, expected, rtol=1e-12, equal_nan=False)
        manifest = self.checkpoints()[-1] / "manifest.json"
        manifest.write_text(manifest.read_text().replace('"version": 1', '"version": 99'))
        refused = self.tegula("run", "job.tg", "--tile", "2", *RESUME, status=2)
        self.assertIn("format version 99", refused.stderr)


class Signals(BackgroundTest):
    def start_counting(self, *words, **settings):
        self.write_job(ENDLESS_LOOP)
        run = self.start("run", "job.tg", *words, **settings)
        while run.read_line().split()[0] != "3":
            pass
        return run

    def assert_saved_and_resumes(self, run):
        self.assertEqual(run.wait(), 75, run.err)
        self.assertIn(f"--resume goes on from ck/{self.checkpoints()[-1].name}", run.err)
        self.assertEqual(self.temporaries(), [])
        resumed = self.start("run", "job.tg", *RESUME)
        rounds, mean = resumed.read_line().split()
        resumed.close()
        self.assertGreaterEqual(int(rounds), 3)
        self.assertEqual(float(mean), int(rounds))
        shutil.rmtree(self.folder / "ck")

    def test_each_signal_saves_and_exits_75(self):
        for number in [signal.SIGUSR1, signal.SIGTERM, signal.SIGINT]:
            run = self.start_counting(*RESUME)
            run.process.send_signal(number)
            self.assert_saved_and_resumes(run)

    def test_mpirun_or_any_one_rank_may_get_the_signal(self):
        for choose in [lambda run: run.process.pid, lambda run: run.ranks()[-1]]:
            run = self.start_counting(*RESUME, ranks=3)
            os.kill(choose(run), signal.SIGUSR1)
            self.assert_saved_and_resumes(run)

    def test_a_stop_does_not_wait_for_an_endless_statement(self):
        self.write_job(
            "x = sum(ones([9]))\nfor i in range(50):\n    print(x + i)\n"
            f'save("big.npy", x + sum({ENDLESS_PRODUCT}))\nprint(x)'
        )
        run = self.start("run", "job.tg", *RESUME)
        wait_until(self.temporaries, "the save to start")
        run.process.terminate()
        self.assertEqual(run.wait(), 75, run.err)
        self.assertEqual(load_file(self.checkpoints()[-1] / "values.safetensors"), {"x": 9})
        self.assertEqual(self.temporaries(), [])

    def test_a_loop_that_never_waits_is_saved_as_its_work_goes_on(self):
        self.write_job("x = uniform([600, 600])\nwhile True:\n    x = tanh(x @ x)")
        run = self.start("run", "job.tg", *RESUME, "--checkpoint-every", "0.05")
        wait_until(lambda: len(self.checkpoints()) > 1, "two checkpoints")
        run.process.send_signal(signal.SIGUSR1)
        self.assertEqual(run.wait(), 75, run.err)

    def test_a_second_job_on_the_folder_is_refused(self):
        run = self.start_counting(*RESUME)
        self.assertIn(
            "another job is using", self.tegula("run", "job.tg", *RESUME, status=2).stderr
        )
        # The first may be blocked on a full pipe until `wait` reads it.
        run.process.send_signal(signal.SIGUSR1)
        self.assert_saved_and_resumes(run)

    def start_with_hidden_files(self, **settings):
        np.save(self.folder / "a.npy", np.ones(3))
        self.write_job(
            f'x = load("a.npy")\nsave("a.npy", x + 1)\nsave("b.npy", x + sum({ENDLESS_PRODUCT}))'
        )
        run = self.start("run", "job.tg", **settings)
        wait_until(lambda: np.load(self.folder / "a.npy")[0] == 2, "the first save")
        wait_until(lambda: len(self.temporaries()) == 2, "the second save")
        return run

    def test_without_a_folder_a_signal_ends_the_job_and_leaves_no_file(self):
        for number in [signal.SIGUSR1, signal.SIGTERM, signal.SIGINT]:
            run = self.start_with_hidden_files()
            run.process.send_signal(number)
            self.assertEqual(run.wait(), -number)
            self.assertIn(f"stopped by {number.name}", run.err)
            self.assertEqual(self.temporaries(), [])
        run = self.start_with_hidden_files(ranks=2)
        os.kill(run.ranks()[-1], signal.SIGTERM)
        self.assertNotEqual(run.wait(), 0)
        self.assertEqual(self.temporaries(), [])

    def test_a_save_clears_the_files_of_dead_processes_alone(self):
        run = self.start_with_hidden_files()
        self.tegula("run", "-e", 'save("c.npy", ones([2]))')
        self.assertEqual(len(self.temporaries()), 2)
        run.close()
        self.tegula("run", "-e", 'save("c.npy", ones([2]))')
        self.assertEqual(self.temporaries(), [])
