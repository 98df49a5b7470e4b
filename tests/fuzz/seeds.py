"""Writes the fuzzers' first inputs into the given folder, one subfolder per parser."""

import gzip
import io
import json
import struct
import sys
import zipfile
from pathlib import Path
from unittest import mock

TESTS = Path(__file__).resolve().parents[1]

# In the order of `names` and `options_numbered` in files_fuzzer.cpp.
NAMES = ["", "npy", "npz", "safetensors", "mtx"]
OPTION_COUNT = 9
BY_NAME = 1


def npy(descr="<f8", shape=(2, 3), fortran=False, version=1):
    header = repr({"descr": descr, "fortran_order": fortran, "shape": shape}).encode()
    length = struct.pack("<H" if version == 1 else "<I", len(header))
    return b"\x93NUMPY" + bytes([version, 0]) + length + header + bytes(range(48))


def npz(method, zip64):
    buffer = io.BytesIO()
    limit = 0 if zip64 else zipfile.ZIP64_LIMIT
    with mock.patch("zipfile.ZIP64_LIMIT", limit), zipfile.ZipFile(buffer, "w") as archive:
        for name in ("b.npy", "a.npy"):
            archive.writestr(zipfile.ZipInfo(name), npy(), method)
    return buffer.getvalue()


def safetensors():
    entries = {
        "__metadata__": {"k": "v"},
        "b": {"dtype": "BF16", "shape": [2, 2], "data_offsets": [0, 8]},
        "a": {"dtype": "BOOL", "shape": [], "data_offsets": [8, 9]},
    }
    header = json.dumps(entries).encode()
    return struct.pack("<Q", len(header)) + header + bytes(9)


def coreml(name):
    """In the order, and with the mark, of coreml_fuzzer.cpp."""
    package = TESTS / f"coreml/fixtures/{name}.mlpackage"
    data = package / "Data/com.apple.CoreML"
    files = [package / "Manifest.json", data / "model.mlmodel", data / "weights/weight.bin"]
    return b"<next>".join(file.read_bytes() for file in files if file.exists())


def with_gzipped(files):
    return files + [
        gzip.compress(file[:9], mtime=0) + gzip.compress(file[9:], mtime=0) for file in files
    ]


def inputs(name, files, options=(0,)):
    return [
        bytes([NAMES.index(name) + len(NAMES) * option]) + file
        for option in options
        for file in files
    ]


TABLES = [
    b"a,b\n1.5,2\n\n-3,4e1\n",
    b'\xef\xbb\xbfTitle\r\n\r\n"a","b"\r\n"1.234,5", 2\r\n,\r\n',
    b'b;"x\n""y"""\r1,5;\r0;1\r',
    b"# a b\n  1 0\n True nan\n",
    "a\tb\n1\t\u22122\n".encode("utf-16"),
]
MATRICES = [
    b"%%MatrixMarket matrix " + text
    for text in (
        b"array real general\n% note\n2 2\n1\n2\n3\n4.0D+0\n",
        b"array integer skew-symmetric\n3 3\n1\n2\n3\n",
        b"coordinate real symmetric\n3 3 2\n1 1 4\n3 1 -1\n",
        b"coordinate pattern general\n2 3 1\n2 3\n",
    )
]
JOBS = [
    b'x = astype(load(param("p", "a.npy")), "float64") / 255  # note\n'
    b'print(f"{x.shape[0]:>5d}!")\n',
    b"for i in range(3):\n    if not a < b <= 1e-3 and c:\n        break\n    elif d:\n"
    b"        a, b = [1, (2,)], -x[1:, ..., ::2].T @ y ** 2\n    else:\n        x += 0x1f\n",
    b'while x != None:\n\tassert sum(x,\n axis=0) | ~k, \'a\\n\\x41\' """b"""\n',
]
CORPORA = {
    "npy": inputs(
        "npy", with_gzipped([npy(), npy(">i2", (3,), True, 2), npy("|b1", (), version=3)])
    ),
    "npz": inputs("npz", [npz(m, wide) for m in (0, 8) for wide in (False, True)], [BY_NAME]),
    "safetensors": inputs("safetensors", [safetensors()], [0, BY_NAME]),
    "idx": inputs("", with_gzipped([struct.pack(">4B2I6h", 0, 0, 0x0B, 2, 2, 3, *range(6))])),
    "market": inputs("mtx", with_gzipped(MATRICES)),
    "csv": inputs("", with_gzipped(TABLES), range(OPTION_COUNT)),
    "job": JOBS,
    "coreml": [coreml(n) for n in ("attention", "classifier", "compressed16", "compressed18")],
    "onnx": [path.read_bytes() for path in sorted(TESTS.glob("importing/fixtures/*.onnx"))],
}

if __name__ == "__main__":
    for parser, seeds in CORPORA.items():
        folder = Path(sys.argv[1]) / parser
        folder.mkdir(parents=True)
        for number, seed in enumerate(seeds):
            (folder / str(number)).write_bytes(seed)
