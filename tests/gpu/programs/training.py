"""`training.py [plain|workers|compiled|profiled]` trains a small network and prints its losses."""

import contextlib
import sys

import torch

mode = sys.argv[1] if len(sys.argv) > 1 else "plain"
torch.manual_seed(0)
layers = [m for _ in range(4) for m in (torch.nn.Linear(2048, 2048), torch.nn.GELU())]
model = torch.nn.Sequential(*layers).cuda()
optimizer = torch.optim.AdamW(model.parameters())
workers = 2 if mode == "workers" else 0
data = torch.utils.data.TensorDataset(torch.randn(20 * 512, 2048))
loader = torch.utils.data.DataLoader(data, 512, num_workers=workers, pin_memory=bool(workers))
if mode == "compiled":
    model = torch.compile(model, mode="reduce-overhead")

with torch.profiler.profile() if mode == "profiled" else contextlib.nullcontext() as profile:
    for (batch,) in loader:
        optimizer.zero_grad()
        loss = model(batch.cuda()).square().mean()
        loss.backward()
        optimizer.step()
        print(f"{loss.item():.6g}")
if profile:
    kernels = [e for e in profile.events() if e.device_type == torch.autograd.DeviceType.CUDA]
    print("the profiler saw kernels:", bool(kernels))
