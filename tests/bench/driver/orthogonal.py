"""QR, symmetric eigenvalues and the SVD, beside ScaLAPACK.

Like is compared with like: `qr` is mode "r", which forms no Q, as `pdgeqrf` forms none.
"""

from collections.abc import Iterator
from functools import partial

from driver.contest import Settings, contestant, fastest, require_close
from driver.processes import Command, on_ranks, program
from driver.products import Product, best_blis_kernel, best_scalapack
from driver.table import Row

# The title of each kind of work, and the routines that can do it.
KINDS = {
    "qr": ("QR without forming Q", ("pdgeqrf",)),
    "eigvalsh": ("symmetric eigenvalues", ("pdsyev", "pdsyevr")),
    "eigh": ("symmetric eigenvalues and vectors", ("pdsyevd", "pdsyevr")),
    "svdvals": ("singular values", ("pdgesvd",)),
    "svd": ("singular values and vectors", ("pdgesvd",)),
}


def blocks_for(kind: str, shape: tuple[int, int], target: float | None) -> tuple[int, ...]:
    """The block sizes to try. For the longest runs, trying more would take hours."""
    if kind == "qr":
        return (64, 128, 256) if shape[0] == shape[1] else (8, 16, 32, 64)
    return (16, 32, 64, 128) if target else (32, 64)


def peer_command(arguments: tuple[object, ...], routine: str, rows: int, block: int) -> Command:
    return program("scalapack_orthogonal", *arguments, rows, block, routine)


def compare(
    kind: str, full_shape: tuple[int, int], target: float | None, settings: Settings
) -> Iterator[Row]:
    m, n = (settings.size(length, max(length // 8, 128)) for length in full_shape)
    title, routines = KINDS[kind]
    work = f"{title}, {m}×{n} float64"
    # A long run needs no warm-up.
    arguments = (kind, m, n, 2 if target else 1)
    side = settings.size(4096, 512)
    _, kernel = best_blis_kernel(settings, Product("float64", "general", side, side, side))
    # Searching the longer runs at their own size would take hours.
    trial = (kind, m, n, 1) if target else (kind, m // 2, n // 2, 1)
    blocks = blocks_for(kind, (m, n), target)
    # The winner of a short search must not be remembered for a longer one of the same size.
    subject = "{} of {}×{}".format(*trial) + f", {len(blocks)} block sizes"
    # The routines share the reduction that takes most of their time, and so the best settings.
    first = partial(peer_command, trial, routines[0])
    search = partial(best_scalapack, settings, subject, kernel)
    peers, trials = {}, {}
    for routine in routines:
        name, peer = search(partial(peer_command, arguments, routine), blocks, first)
        peers[f"{name}, {routine}"] = peer
        trials[f"{name}, {routine}"] = search(partial(peer_command, trial, routine), blocks, first)[
            1
        ]
    best = fastest(f"{subject}, routines", trials) if len(peers) > 1 else min(peers)
    ours = contestant(on_ranks(settings.ranks, program("tegula_orthogonal", *arguments)))
    samples = settings.interleave({"Tegula": ours, best: peers[best]}, 5 if target else 3)
    require_close(samples["Tegula"][0]["checksum"], samples[best][0]["checksum"], "the checksum")
    yield Row(work, samples["Tegula"], best, samples[best], target)


BENCHMARKS = {
    "qr": partial(compare, "qr", (4096, 4096), 1.1),
    "qr-tall": partial(compare, "qr", (400_000, 128), 2),
    "eigvalsh": partial(compare, "eigvalsh", (4096, 4096), 1.5),
    "eigh": partial(compare, "eigh", (4096, 4096), None),
    "svdvals": partial(compare, "svdvals", (4096, 4096), None),
    "svd": partial(compare, "svd", (2048, 2048), None),
    "qr-8192": partial(compare, "qr", (8192, 8192), None),
    "eigvalsh-8192": partial(compare, "eigvalsh", (8192, 8192), None),
}
