"""What the tests of traces, reports and stalls share."""

import json
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "launcher"))

from harness import COMMAND, ENVIRONMENT, MPIRUN, CommandTest  # noqa: E402

__all__ = ["COMMAND", "ENVIRONMENT", "MPIRUN", "CommandTest"]

SCENARIOS = Path(COMMAND).with_name("watch_scenarios")

PRODUCTS = """\
a = uniform([512, 512], seed=1)
b = a @ a
for i in range(1):
    c = b @ a
print(sum(c) + sum(b))
"""
SPILLING = ["--tile", 128, "--memory", "1MiB", "--threads", 2]

ENDLESS = """\
a = uniform([256, 256], seed=1)
save("started.npy", a @ a)
while True:
    a = a @ a / 128
"""

MARKUP = "</script><img src=x onerror='document.title=1'><!-- \"\\ &amp; é\u2028"


def read_json(path):
    def refuse(constant):
        raise ValueError(f"{constant} is not JSON")

    return json.loads(path.read_text(encoding="utf-8"), parse_constant=refuse)


def slices(trace, category):
    return [event for event in trace["traceEvents"] if event.get("cat") == category]


def worst_head_start(trace):
    """The most microseconds by which a task starts before the end of one that it reads."""
    tasks = {task["args"]["task"]: task for task in slices(trace, "task")}
    return max(
        tasks[number]["ts"] + tasks[number]["dur"] - task["ts"]
        for task in tasks.values()
        for number in task["args"]["after"]
    )
