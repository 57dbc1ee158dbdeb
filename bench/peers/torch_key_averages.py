"""Profile a fixed training run on the CPU, and time PyTorch's key_averages().table().

It prints the number of calls, and leaves the time in the file "seconds". Given a file's name, it
also saves the trace there.
"""

import sys
import time
from pathlib import Path

import torch

LAYERS = 4
STEPS = 20


def main() -> None:
    torch.set_num_threads(1)
    layer = torch.nn.TransformerEncoderLayer(32, 2, 64, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, LAYERS, enable_nested_tensor=False)
    optimizer = torch.optim.AdamW(model.parameters())
    batch = torch.ones(2, 8, 32)
    with torch.profiler.profile(record_shapes=True) as profile:
        for _ in range(STEPS):
            model(batch).square().mean().backward()
            optimizer.step()
            optimizer.zero_grad()

    start = time.perf_counter()
    averages = profile.key_averages()
    averages.table(sort_by="self_cpu_time_total")
    Path("seconds").write_text(str(time.perf_counter() - start))
    print(sum(row.count for row in averages))
    for path in sys.argv[1:]:
        profile.export_chrome_trace(path)


main()
