"""Time viswords beside its peers, and print a Markdown table.

    python benchmarks/run.py DATA [NAME ...] [--avx2]

docs/benchmarks.md says what DATA holds and what to install. Run it on an idle machine.
"""

import argparse
import importlib
import os
import sys
import tempfile
from pathlib import Path

import harness


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", help="the benchmarks to run; by default all")
    parser.add_argument("--avx2", action="store_true", help="use no wider instructions than AVX2")
    arguments = parser.parse_args()
    if arguments.avx2:
        os.environ.update(harness.AVX2_ONLY)
    for file in sorted(harness.HERE.glob("bench_*.py")):
        importlib.import_module(file.stem)
    if unknown := set(arguments.names) - set(harness.BENCHMARKS):
        sys.exit(f"Unknown: {', '.join(unknown)}. Choose from {', '.join(harness.BENCHMARKS)}.")

    print(harness.machine() + (", held to AVX2" if arguments.avx2 else ""))
    print("\n| what | viswords | peak memory | peer | times as fast | result |")
    print("|---|---|---|---|---|---|", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["VISWORDS_CACHE_DIR"] = str(Path(scratch, "cache"))
        harness.viswords("demo", "-o", Path(scratch, "demo"))  # compiles the kernels
        for name in arguments.names or harness.BENCHMARKS:
            for result in harness.BENCHMARKS[name](arguments.data.resolve(), Path(scratch)):
                print(result, flush=True)


if __name__ == "__main__":
    main()
