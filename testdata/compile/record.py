"""Records the TORCH_TRACE log in this folder, with PyTorch's own totals beside it.

Run it with the Python of `make interop`. The program has a graph break, a recompile, a backward
graph and a compile that fails. Directories and the host's name are taken out of the log.
"""

import contextlib
import gzip
import json
import os
import pathlib
import platform
import subprocess
import sys
import sysconfig
import tempfile

HERE = pathlib.Path(__file__).resolve().parent


def train() -> None:
    import torch

    @torch.compile(backend="aot_eager", dynamic=False)  # type: ignore[untyped-decorator]
    def step(x: torch.Tensor) -> torch.Tensor:
        y = x.sin()
        torch._dynamo.graph_break()
        return y.cos().sum()

    def refuse(graph: object, inputs: object) -> object:
        raise RuntimeError("this backend takes nothing")

    @torch.compile(backend=refuse)  # type: ignore[untyped-decorator]
    def doomed(x: torch.Tensor) -> torch.Tensor:
        return x + 1

    for size in (4, 8):
        step(torch.ones(size, requires_grad=True)).backward()
    with contextlib.suppress(torch._dynamo.exc.BackendCompilerFailed):
        doomed(torch.ones(2))
    print(json.dumps(torch._dynamo.utils.compilation_time_metrics, indent=1))


def record() -> None:
    with tempfile.TemporaryDirectory() as folder:
        times = subprocess.check_output(
            [sys.executable, __file__, "train"], env={**os.environ, "TORCH_TRACE": folder}
        )
        (log,) = pathlib.Path(folder).iterdir()
        text = log.read_text()
    for private, public in (
        (sysconfig.get_path("purelib"), "site-packages"),
        (sysconfig.get_path("stdlib"), "python"),
        (str(HERE), "."),
        (platform.node(), "host"),
    ):
        text = text.replace(private, public)
    (HERE / "train.log.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
    (HERE / "train.times.json").write_bytes(times)


if __name__ == "__main__":
    train() if sys.argv[1:] == ["train"] else record()
