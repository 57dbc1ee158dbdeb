"""A made-up job that gives each field of a saved state a value of its own.

`python3 -m support.every_field BIN FOLDER VERSION` freezes what those tools save of it.
"""

import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from support import xplane as x
from support.chrome import allocation, frame, kernel, launch, memcpy, op, step, trace

KERNEL_COLUMNS = "--columns=+registers,shared_bytes,occupancy_pct,bytes,gb_per_s"
KERNEL_KEYS = "--by=name,file,rank,device,stream,grid,block,step,op,module,class"
OP_KEYS = "--by=shape,stack,file,rank,step"
STEP_COLUMNS = "--columns=+steps,kernel_count,kernel_ns,memcpy_ns,memset_ns,overlap_pct"
# For each tool: the flags that its state is saved with, and the questions that it is then asked.
SAVED_WITH = {
    "kstats": f"--kind=kernel,memcpy {KERNEL_KEYS} {KERNEL_COLUMNS}",
    "opstats": OP_KEYS,
    "stepstats": "",
    "modestats": "--by=name,op,step,file",
}
QUESTIONS = {
    "kstats": [
        f"{KERNEL_KEYS} --sort=stddev_ns --top=3",
        f"--by=rank {KERNEL_COLUMNS}",
        "--by=module",
    ],
    "opstats": [f"{OP_KEYS} --sort=flops --top=3", "--top=4", "--total"],
    "stepstats": [
        f"--by=file,rank,device,step {STEP_COLUMNS}",
        f"--total {STEP_COLUMNS}",
        "--gaps=4",
        "--idle-by-host",
        "--stragglers",
    ],
    "modestats": ["--by=name,op,step,file --top=5", ""],
}


def one_step(number, device, chance):
    def about(us):
        return round(us * chance.uniform(1, 1.1), 3)

    def work(make, launched, *where, **args):
        link = next(links)
        return [launch(link, at + launched), make(*where, device=device, correlation=link, **args)]

    at, links = 10_000 * number, iter(range(10 * number, 10 * number + 10))
    shape = {"grid": [8, 4, 2], "block": [128, 3, 1], "registers per thread": 30 + number}
    shape |= {"shared memory": 1000 + number, "est. achieved occupancy %": 60 + number}
    dims = {"Input Dims": [[2, 3 + device], [3 + device, 5]]}
    return [
        step(number, at, about(5000)),
        frame("model.py(7): forward", at + 1, 4000),
        op("aten::linear", at + 2, about(2000)),
        op("aten::mm", at + 3, about(50), **dims),
        *(allocation(at + ts, chance.randrange(9000), t) for ts in (4, 70) for t in (0, 1)),
        *work(kernel, 5, "sgemm", at + 100, about(90), **shape),
        *work(kernel, 10, "sgemm", at + 210, about(40), **shape),
        *work(kernel, 80, "ncclDevKernel_AllReduce", at + 230, about(170), stream=9),
        *work(memcpy, 85, at + 380, about(60), bytes=50_000 + number),
        *work(kernel, 1000, "Memset", at + 1010, about(20), cat="gpu_memset"),
        kernel("orphan", at + 1400, about(15), device=device),
        *work(kernel, 2500, "softmax", at + 2510, about(30)),
        *work(kernel, 3000, "late", at + 10_700, about(25), stream=8),
    ]


def write_job(folder):
    """Two PyTorch ranks, and a TPU's trace with a hole. Returns the names of the files."""
    chance = random.Random(1)
    files = {}
    for rank, device in (5, 3), (6, 4):
        events = [event for number in (11, 12) for event in one_step(number, device, chance)]
        if rank == 5:
            group = {"Process Group Name": "9"}
            events.append(kernel("ncclDevKernel_Broadcast", 140_000, 7, device, 9, **group))
        files[f"rank{rank}.json"] = trace(events, distributedInfo={"rank": rank})
    ops = [x.event("fusion", start, 11_000, hlo_module="jit_f") for start in (10_000, 120_000)]
    hole = x.event("Trace Buffers Dropped", 30_000, 47_000)
    files["tpu.xplane.pb"] = x.space(x.tpu(x.line("XLA Ops", *ops), x.line("XLA TraceMe", hole)))
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return list(files)


def freeze(tools, states, version):
    with tempfile.TemporaryDirectory() as folder:
        inputs = write_job(Path(folder))
        for tool, questions in QUESTIONS.items():
            state = states / f"{tool}.{version}.every-field.state"
            save = [tools / tool, *SAVED_WITH[tool].split(), "--save-state", state, *inputs]
            subprocess.run(save, cwd=folder, stdout=subprocess.DEVNULL, check=True)
            answers = {
                flags: json.loads(
                    subprocess.check_output([tools / tool, *flags.split(), "--format=json", state])
                )
                for flags in questions
            }
            state.with_suffix(".json").write_text(json.dumps(answers) + "\n")


if __name__ == "__main__":
    freeze(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), sys.argv[3])
