"""--report, as headless Chromium shows it."""

import json
import re
from pathlib import Path
from urllib.parse import unquote

from watching import MARKUP, PRODUCTS, SCENARIOS, SPILLING, CommandTest, read_json

PROBE = Path(__file__).with_name("probe.js").read_text()
CHROMIUM = [
    *("chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage"),
    *("--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"),
    *("--enable-logging=stderr", "--window-size=1300,900", "--dump-dom"),
]


class ReportTest(CommandTest):
    def look(self):
        page = self.folder / "page.html"
        page.write_text(page.read_text("utf-8") + f"<script>{PROBE}</script>", "utf-8")
        home = {"HOME": str(self.folder), "TMPDIR": str(self.folder)}
        result = self.launch([*CHROMIUM, page.as_uri()], environment=home)
        self.assertNotIn(":CONSOLE", result.stderr)
        seen = json.loads(unquote(re.search('<output id="seen">(.*?)<', result.stdout)[1]))
        self.assertEqual(seen["foreign"], 0)
        self.assertTrue(seen["fits"])
        self.assertNotRegex(seen["text"] + str(seen["tips"]), "NaN|undefined|Infinity")
        return seen

    def test_the_page_shows_the_run_and_the_jobs_text_as_text(self):
        line = f"c = b @ a  # {MARKUP}"
        job = self.folder / "<b>&.tg"
        job.write_bytes(PRODUCTS.replace("c = b @ a", line).encode())
        files = ["--report", "page.html", "--stats", "stats.json"]
        self.tegula("run", job, *files, *SPILLING, ranks=3)
        seen = self.look()

        self.assertEqual(seen["title"], "<b>&.tg · Tegula report")
        self.assertTrue(seen["zooms"])
        for chart, pixels in seen["coloured"].items():
            self.assertGreater(pixels, 200, chart)
        ranks = read_json(self.folder / "stats.json")["per_rank"]
        self.assertEqual(
            [int(row[1]) for row in seen["rows"]["ranks"]], [rank["tasks"] for rank in ranks]
        )
        tasks = {row[0]: row[4] for row in seen["rows"]["ops"] + seen["rows"]["lines"]}
        self.assertEqual(tasks["matmul\u2002gemm"], str(2 * 4**3))
        self.assertEqual(tasks[f"line 4\u2002{line}"], str(4**3))
        self.assertTrue(any(row[0].startswith("matmul") for row in seen["rows"]["path"]))
        self.assertTrue(any("tile (" in tip and "rank 0" in tip for tip in seen["tips"]))

    def test_an_ops_name_stays_text_whatever_its_bytes(self):
        not_utf8 = "\udcff"
        self.launch(
            [SCENARIOS, "named", MARKUP + not_utf8],
            environment={"TEGULA_REPORT": "page.html"},
            stdout=self.enterContext((self.folder / "output").open("wb")),
        )
        seen = self.look()
        self.assertEqual(seen["title"], "Tegula report")
        self.assertTrue(any(row[0].startswith(MARKUP + "\ufffd") for row in seen["rows"]["ops"]))

    def test_a_run_with_no_task_has_a_page(self):
        self.job("print(1)", "--report", "page.html")
        self.assertIn("No task ran.", self.look()["text"])

    def test_many_tasks_on_many_ranks_make_a_small_page(self):
        job = "a = uniform([100, 100], seed=1)\nprint(sum(a @ a))"
        self.job(job, "--report", "page.html", "--tile", 2, "--local-ranks", 64, "--threads", 1)
        self.assertLess((self.folder / "page.html").stat().st_size, 8e6)
        seen = self.look()
        self.assertEqual(len(seen["rows"]["ranks"]), 64)
        self.assertIn(f"{50**3:,}", [row[4] for row in seen["rows"]["ops"]])
