"""The command line: usage, exit statuses, options, and who prints."""

import json
from pathlib import Path

from harness import COMMAND, MPIRUN, ROOT, CommandTest


class Usage(CommandTest):
    def test_only_rank_0_prints(self):
        for ranks in (None, 3):
            for arguments, words in [
                (["--help"], "Usage:"),
                (["run", "--help"], "--set NAME=VALUE"),
                (["--version"], "tegula 0."),
                (["functions", "matmul"], "matmul(x1"),
                (["run", "-e", "print('sum', sum(ones([9, 9])))", "--tile", "2"], "sum 81.0\n"),
            ]:
                with self.subTest(arguments, ranks=ranks):
                    result = self.tegula(*arguments, ranks=ranks)
                    self.assertEqual(result.stdout.count(words), 1, result.stdout)
                    self.assertEqual(result.stderr, "")

    def test_an_error_is_told_once_and_sets_the_exit_status(self):
        for ranks in (None, 2):
            for arguments, status, words in [
                (["rnu"], 2, "did you mean 'run'?"),
                (["run", "-e", "1", "--thraeds", "2"], 2, "did you mean '--threads'?"),
                (["run", "-e", "1", "--memory", "lots"], 2, "'lots'"),
                (["run", "absent.tg"], 2, "absent.tg: no such file"),
                (["run", "-e", "x = ("], 2, "-e:1:5: '(' is never closed"),
                (["run", "-e", "assert sum(ones([4])) == 5"], 1, "assertion failed"),
            ]:
                with self.subTest(arguments, ranks=ranks):
                    result = self.tegula(*arguments, ranks=ranks, status=status)
                    self.assertEqual(result.stderr.count(words), 1, result.stderr)
                    self.assertEqual(result.stdout, "")

    def test_bad_usage_says_what_is_wrong(self):
        for arguments, words in [
            ([], "Usage:"),
            (["pca.tg"], "tegula run JOB"),
            (["run"], "either a job's file or -e"),
            (["run", "a.tg", "-e", "1"], "either a job's file or -e"),
            (["run", "a.tg", "b.tg"], "too many: 'b.tg'"),
            (["run", "."], "is a directory"),
            (["run", "-e", "1", "--tile"], "--tile"),
            (["run", "-e", "1", "--set", "n"], "NAME=VALUE"),
            (["run", "-e", "1", "--set", "n=1"], "no param 'n'"),
            (["functions", "matmull"], "did you mean 'matmul'?"),
        ]:
            with self.subTest(arguments):
                self.assertIn(words, self.tegula(*arguments, status=2).stderr)

    def test_set_gives_params_their_values(self):
        (self.folder / "a.tg").write_text("print(param('n') + 1, param('shape'), param('s', ''))")
        settings = ["--set", "n=1", "--set=shape=[2, 3]", "--set", "n=-5", "--set", "s=a=b"]
        self.assertEqual(self.tegula("run", *settings, "a.tg").stdout, "-4 [2, 3] a=b\n")

    def test_only_rank_0_needs_to_see_the_job(self):
        (self.folder / "elsewhere").mkdir()
        (self.folder / "a.tg").write_text("print(sum(ones([8, 8])))")
        rank = [COMMAND, "run", "a.tg", "--tile", "2"]
        words = [
            *MPIRUN,
            "-np",
            1,
            *rank,
            ":",
            "-np",
            2,
            "--wdir",
            self.folder / "elsewhere",
            *rank,
        ]
        self.assertEqual(self.launch(words).stdout, "64.0\n")

    def test_a_failed_write_is_an_error(self):
        with Path("/dev/full").open("w") as full:
            result = self.job("print(1)", stdout=full, status=1)
        self.assertIn("no space left", result.stderr)

    def test_what_came_before_an_error_is_finished_and_nothing_after_it(self):
        text = "print('a')\nsave('a.npy', ones([3]))\nx = 1 / 0\nsave('b.npy', ones([3]))"
        self.assertEqual(self.job(text, status=1).stdout, "a\n")
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["a.npy", "job.tg"])


class RuntimeOptions(CommandTest):
    def stats(self, *arguments, **expectations):
        self.tegula(*arguments, "--stats", "stats.json", **expectations)
        return json.loads((self.folder / "stats.json").read_text())

    def test_a_flag_beats_the_environment_which_beats_the_config_file(self):
        (self.folder / "a.toml").write_text("local_ranks = 2\n")
        run = ["run", "-e", "print(1)"]
        config = ["--config", "a.toml"]
        three = {"TEGULA_LOCAL_RANKS": "3"}
        self.assertEqual(self.stats(*run)["ranks"], 1)
        self.assertEqual(self.stats(*run, *config)["ranks"], 2)
        self.assertEqual(self.stats(*config, *run, environment=three)["ranks"], 3)
        self.assertEqual(
            self.stats("--local-ranks=4", *run, *config, environment=three)["ranks"], 4
        )
        self.assertEqual(self.stats("--local-ranks=4", *run, "--local-ranks=5")["ranks"], 5)

    def test_the_example_config_is_accepted(self):
        self.job("print(1)", "--config", ROOT / "configs/runtime/workstation.toml")

    def test_stats_account_for_every_rank(self):
        text = "a = uniform([256, 256]); b = a @ a; print(sum(b @ b))"
        stats = self.stats("run", "-e", text, "--tile", "64", ranks=2)
        self.assertEqual((stats["ranks"], len(stats["per_rank"])), (2, 2))
        for field in ("tasks", "messages", "seconds", "manager_seconds"):
            self.assertGreater(stats[field], 0, field)
        self.assertEqual(sum(rank["tasks"] for rank in stats["per_rank"]), stats["tasks"])
        for rank in stats["per_rank"]:
            for field in ("tasks", "busy_seconds", "bytes_sent", "bytes_received", "peak_bytes"):
                self.assertGreater(rank[field], 0, field)
            self.assertEqual(rank["spilled_bytes"], 0)


class Reference(CommandTest):
    def test_the_page_of_functions_is_current(self):
        self.assertEqual(
            (ROOT / "docs/functions.md").read_text(encoding="utf-8"),
            self.tegula("functions", "--markdown").stdout,
            "run: build/bin/tegula functions --markdown > docs/functions.md",
        )

    def test_the_page_on_the_command_names_every_option(self):
        page = (ROOT / "docs/command.md").read_text(encoding="utf-8")
        words = self.tegula("run", "--help").stdout.split()
        options = {word for word in words if word.startswith("--")}
        self.assertIn("--threads", options)
        self.assertEqual([option for option in options if f"`{option}" not in page], [])
