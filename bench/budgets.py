"""Hold commands to budgets of instructions, which depend on neither the clock nor the load.

A command runs on one thread under callgrind. Its serial share is what it spends outside the stages
that threads run side by side. The budgets are for gcc 12 at -O2 on x86-64, with a sixth to spare.
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from bench import inputs
from bench.inputs import Input
from bench.measure import BIN

# Callgrind takes each byte of a `rep movsb` for an instruction.
PLAIN_COPIES = "glibc.cpu.x86_rep_movsb_threshold=0x7fffffff"
SIDE_BY_SIDE = ("cfn=fails_side_by_side", "cfn=pack_block")


class Budget(NamedTuple):
    line: str
    source: Input
    millions: int
    serial_pct: int = 100


JSON = Input("torch-x2.json", inputs.grown_json(inputs.kineto, 2))
XPLANE = Input("jax-x5.xplane.pb", inputs.grown_xplane(5))
NAMES = Input("many-names.json", inputs.distinct_names(100_000))
BUDGETS = [
    Budget("kstats", JSON, 126),
    Budget("kstats", XPLANE, 165),
    Budget("kstats --format json", NAMES, 1140),
    Budget("opstats", JSON, 430, 20),
    Budget("stepstats", JSON, 385, 20),
    Budget("kstats --by step,op", JSON, 385, 20),
    Budget("opstats", XPLANE, 835, 20),
    Budget("stepstats", XPLANE, 835, 20),
    Budget("mltrace-report", JSON, 1830),
    Budget("mltrace-convert --to chrome", JSON, 1290, 20),
    Budget("mltrace-convert --to csv", JSON, 3120, 20),
    Budget("xplane2json", XPLANE, 3570, 20),
]


def count(budget: Budget) -> tuple[int, int]:
    """All its instructions, and those that run side by side."""
    tool, *flags = budget.line.split()
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder, "profile")
        valgrind = ["valgrind", "-q", "--tool=callgrind", "--compress-strings=no"]
        command = [str(BIN / tool), *flags, "--threads=1", str(budget.source.path)]
        subprocess.run(
            [*valgrind, f"--callgrind-out-file={profile}", *command],
            stdout=subprocess.DEVNULL,
            env={**os.environ, "GLIBC_TUNABLES": PLAIN_COPIES},
            check=True,
        )
        lines = profile.read_text().splitlines()
    total = next(int(line.split()[1]) for line in lines if line.startswith("summary:"))
    # Two lines after a call's target comes its cost, with all that it calls.
    calls = (lines[at + 2] for at, line in enumerate(lines) if line.startswith(SIDE_BY_SIDE))
    return total, sum(int(call.split()[1]) for call in calls)


def main() -> int:
    for budget in BUDGETS:
        budget.source.prepare()
    failed = 0
    with ThreadPoolExecutor(2) as pool:
        for budget, (total, shared) in zip(BUDGETS, pool.map(count, BUDGETS), strict=True):
            serial_pct = 100 * (total - shared) / total
            is_over = total > budget.millions * 1e6 or serial_pct > budget.serial_pct
            failed += is_over
            print(
                f"{budget.line:<30}{budget.source.name:<18}{total / 1e6:>6.0f} of "
                f"{budget.millions:>4} million, {serial_pct:4.1f}% serial{'  OVER' * is_over}"
            )
    print(f"budgets: {len(BUDGETS) - failed} passed, {failed} failed")
    return failed > 0


if __name__ == "__main__":
    sys.exit(main())
