"""The results, as a Markdown table."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median

from driver.processes import Figures

HEADINGS = ("work", "Tegula", "peer", "peer's figure", "ratio", "spread", "target")


@dataclass(frozen=True)
class Row:
    """One figure of which less is better, so a ratio above 1 puts Tegula ahead."""

    work: str
    ours: list[Figures]
    peer_name: str
    peer: list[Figures]
    target: float | None = None
    figure: str = "seconds"

    def cells(self) -> tuple[str, ...]:
        ours = [sample[self.figure] for sample in self.ours]
        peer = [sample[self.figure] for sample in self.peer]
        ratios = [theirs / mine for mine, theirs in zip(ours, peer, strict=True)]
        show = show_bytes if self.figure.endswith("bytes") else show_seconds
        verdict = ""
        if self.target is not None:
            verdict = f"{self.target:g}× {'met' if median(ratios) >= self.target else 'MISSED'}"
        return (
            self.work,
            show(median(ours)),
            self.peer_name,
            show(median(peer)),
            f"{median(ratios):.3g}×",
            f"{min(ratios):.3g}–{max(ratios):.3g}",
            verdict,
        )


def show_bytes(count: float) -> str:
    return f"{count / 2**20:.0f} MiB"


def show_seconds(seconds: float) -> str:
    for unit, length in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= length:
            return f"{seconds / length:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def render(rows: Iterable[Row]) -> str:
    lines = [HEADINGS, *(row.cells() for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, tuple("-" * width for width in widths))
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
