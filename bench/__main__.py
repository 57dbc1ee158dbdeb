"""Time mltrace beside its peers, check that the answers agree, and print the ratios.

The commands of a job take turns on the same cores, with a warm page cache; a time is the median
wall time of whole processes. A missed goal is printed as a miss. Only a failure or a wrong answer
makes the exit status 1.
"""

import argparse
import fnmatch
import os
import subprocess
import sys

from bench.jobs import JOBS, Job
from bench.measure import BenchError, Measurement

RUNS_MIN, RUNS_MAX = 3, 301
# A command repeats until it has run for this long in all.
ENOUGH_SECONDS = 2.0
# After a first run this long, its noise is too small to be worth another.
SLOW_SECONDS = 10.0


def wants_another_run(measurement: Measurement) -> bool:
    runs = measurement.seconds
    if measurement.first_seconds > SLOW_SECONDS or len(runs) == RUNS_MAX:
        return False
    return len(runs) < RUNS_MIN or sum(runs) < ENOUGH_SECONDS


def measure(job: Job, once: bool) -> list[Measurement]:
    """Ours, then each peer's."""
    measurements = [Measurement(job.ours, job.source)]
    measurements += [Measurement(peer.command, peer.source or job.source) for peer in job.peers]
    for measurement in measurements:
        measurement.check()
    for peer, measurement in zip(job.peers, measurements[1:], strict=True):
        if peer.has_same_output and measurement.output_digest != measurements[0].output_digest:
            raise BenchError(f"the output is not that of {peer.command.label}")
    while not once and (pending := list(filter(wants_another_run, measurements))):
        for measurement in pending:
            measurement.repeat()
    return measurements


def in_words(speedup: float) -> str:
    return f"{speedup:.2f}x as fast" if speedup >= 1 else f"{1 / speedup:.2f}x its time"


def verdict(goal: str, met: bool) -> str:
    return f"goal {goal}: {'met' if met else 'MISSED'}"


def print_row(measurement: Measurement, *remarks: str) -> None:
    print(
        f"  {measurement.command.label:<26}{measurement.median * 1000:>11.2f} ms"
        f"{max(len(measurement.seconds), 1):>4}x{measurement.peak_mib:>8.1f} MiB  "
        + "; ".join(remarks).rstrip()
    )


def report(job: Job, measurements: list[Measurement]) -> None:
    ours, *theirs = measurements
    megabytes = job.source.path.stat().st_size / 1e6
    print(f"{job.name}: {job.source.name}, {megabytes:.1f} MB")
    remarks = [f"{megabytes / ours.median:.0f} MB/s"]
    if job.peak_mib:
        remarks.append(verdict(f"{job.peak_mib} MiB", ours.peak_mib <= job.peak_mib))
    print_row(ours, *remarks)
    for peer, measurement in zip(job.peers, theirs, strict=True):
        speedup = measurement.median / ours.median
        remarks = [f"ours: {in_words(speedup)}"]
        if peer.speedup:
            remarks.append(verdict(in_words(peer.speedup), speedup >= peer.speedup))
        print_row(measurement, *remarks)


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("jobs", nargs="*", help="names or patterns, such as json or 'tenfold-*'")
    parser.add_argument("--list", action="store_true", help="list the jobs")
    parser.add_argument("--once", action="store_true", help="run each command once")
    parser.add_argument("--cores", type=int, default=2, help="how many to use (default: 2)")
    options = parser.parse_args()

    if options.list:
        for job in JOBS:
            print(f"{job.name:<26}{job.ours.line}{'  (on request)' * job.on_request}")
        return 0
    chosen = [] if options.jobs else [job for job in JOBS if not job.on_request]
    for pattern in options.jobs:
        matches = [job for job in JOBS if fnmatch.fnmatch(job.name, pattern)]
        chosen += matches or parser.error(f"no job matches '{pattern}'; see --list")

    cores = sorted(os.sched_getaffinity(0))[: options.cores]
    os.sched_setaffinity(0, cores)
    print(f"cores {cores}; columns: median time, runs, peak RSS")
    failed = False
    for job in chosen:
        try:
            report(job, measure(job, options.once))
        except (BenchError, OSError, subprocess.CalledProcessError) as error:
            print(f"{job.name}: FAILED: {error}")
            failed = True
    return failed


sys.exit(main())
