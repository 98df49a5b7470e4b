"""--trace and profiles, beside --stats and beside arithmetic."""

import itertools
from collections import defaultdict

from watching import (
    MARKUP,
    MPIRUN,
    PRODUCTS,
    SCENARIOS,
    SPILLING,
    CommandTest,
    read_json,
    slices,
    worst_head_start,
)


class TraceTest(CommandTest):
    def trace_of(self, job, *options, **expectations):
        self.job(job, "--trace", "trace.json", *options, **expectations)
        return read_json(self.folder / "trace.json")

    def test_a_trace_holds_what_every_rank_did(self):
        trace = self.trace_of(PRODUCTS, "--stats", "stats.json", *SPILLING, ranks=3)
        for rank, stats in enumerate(read_json(self.folder / "stats.json")["per_rank"]):
            own = defaultdict(list)
            for event in trace["traceEvents"]:
                if event["pid"] == rank and event["ph"] != "M":
                    own["task" if event.get("cat") == "task" else event["name"]].append(event)
            sizes = {
                name: [event["args"]["bytes"] for event in own[name]]
                for name in ("send", "receive", "spill", "memory")
            }
            self.assertEqual(len(own["task"]), stats["tasks"])
            busy = sum(task["dur"] for task in own["task"]) / 1e6
            self.assertAlmostEqual(busy, stats["busy_seconds"], places=6)
            # The rest is sums of tiles, which travel inside messages.
            self.assertAlmostEqual(sum(sizes["send"]), stats["bytes_sent"], delta=1000)
            self.assertAlmostEqual(sum(sizes["receive"]), stats["bytes_received"], delta=1000)
            self.assertEqual(sum(sizes["spill"]), stats["spilled_bytes"])
            self.assertTrue(stats["peak_bytes"] / 2 < max(sizes["memory"]) <= stats["peak_bytes"])
        self.assertTrue(slices(trace, "spill") and slices(trace, "transfer"))
        self.assertLessEqual(worst_head_start(trace), 0)

        products = [task["args"] for task in slices(trace, "task") if task["args"]["line"] == 4]
        self.assertEqual(
            {(task["op"], task["kernel"], task["file"], task["text"]) for task in products},
            {("matmul", "gemm", "job.tg", "c = b @ a")},
        )
        self.assertEqual(sum(task["flops"] for task in products), 2 * 512**3)
        tiles = {tuple(task["tile"]) for task in products}
        self.assertEqual(tiles, set(itertools.product(range(4), repeat=2)))

        tracks = defaultdict(list)
        for event in trace["traceEvents"]:
            if event["ph"] == "X":
                tracks[event["tid"]].append((round(event["ts"] * 1e3), round(event["dur"] * 1e3)))
        for track in tracks.values():
            for (start, length), (next_start, _) in itertools.pairwise(sorted(track)):
                self.assertLessEqual(start + length, next_start)

    def test_a_failed_job_writes_its_trace(self):
        trace = self.trace_of(PRODUCTS + "assert False\n", "--local-ranks", 2, status=1)
        self.assertIn("matmul", {task["args"]["op"] for task in slices(trace, "task")})

    def test_a_job_with_no_task_has_a_trace_of_no_task(self):
        self.assertEqual(slices(self.trace_of("print(1)", ranks=2), "task"), [])

    def test_a_bad_path_is_refused_before_the_work_and_harms_no_file(self):
        (self.folder / "old").write_text("kept")
        for ranks, options, message in (
            (2, ["--trace", "no/t"], "trace: cannot write no/t: no such file"),
            (2, ["--stats", "."], "stats: cannot write .: is a directory"),
            (None, ["--trace", "old", "--report", "."], "report: cannot write .: is a directory"),
            (None, ["--trace", "new", "--report", "./new"], "is also the file for trace"),
        ):
            result = self.job("print(1)", *options, ranks=ranks, status=2)
            self.assertEqual((result.stdout, result.stderr.count(message)), ("", 1))
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["job.tg", "old"])
        self.assertEqual((self.folder / "old").read_text(), "kept")

    def test_a_full_disk_is_named_and_spares_the_other_file(self):
        result = self.job(PRODUCTS, "--trace", "/dev/full", "--report", "page.html", status=1)
        self.assertIn("trace: cannot write /dev/full: no space left", result.stderr)
        self.assertTrue((self.folder / "page.html").exists())

    def test_only_rank_0_needs_the_option_and_names_stay_as_they_are(self):
        program = [SCENARIOS, "named", MARKUP]
        traced = ["env", "TEGULA_TRACE=trace.json", *program]
        self.launch([*MPIRUN, "-np", 1, *traced, ":", "-np", 2, *program])
        tasks = slices(read_json(self.folder / "trace.json"), "task")
        self.assertEqual({task["pid"] for task in tasks if task["args"]["op"] == MARKUP}, {0, 1, 2})

    def test_a_profile_covers_all_ranks_in_session_after_session(self):
        output = self.launch([*MPIRUN, "-np", 3, SCENARIOS, "sessions", "nap"]).stdout
        naps = [line.split() for line in output.splitlines() if line.startswith("nap")]
        self.assertEqual([int(words[1]) for words in naps], [3] * 20)
        self.assertGreaterEqual(min(float(words[2]) for words in naps), 0.03)
