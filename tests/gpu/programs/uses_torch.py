"""PyTorch's hidden waits. For the marks, see tests/marks.py."""

import time

import torch


class Checked(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x * 2

    @staticmethod
    def backward(ctx, grad):
        grad.sum().item()  # finds: readback, autograd's thread
        return grad * 2


def busy():
    torch.cuda._sleep(10_000_000)


x = torch.randn(1 << 20, device="cuda", requires_grad=True)
host, pinned = torch.ones(1 << 20), torch.ones(1 << 20).pin_memory()
for _ in range(3):
    busy()
    x.sum().item()  # finds: readback, .item()
    busy()
    picked = x[x > 0]  # finds: readback, boolean mask
    busy()
    if x.sum() > 0:  # finds: readback, `if tensor:`
        pass
    busy()
    host.to("cuda")  # finds: blocking-copy, non_blocking=True
    busy()
    x.detach().to("cpu", non_blocking=True)
    host.copy_(x.detach(), non_blocking=True)  # finds: pageable-copy, pin_memory
    torch.empty(1 << 26, device="cuda")
    busy()
    torch.cuda.empty_cache()  # finds: free, empty_cache
    Checked.apply(picked).sum().backward()

torch.cuda.synchronize()
start = time.time()
busy()
took = time.time() - start  # finds: timer-misses-work, synchronize
torch.cuda.synchronize()
start = time.perf_counter()
busy()
took = time.perf_counter() - start  # finds: timer-misses-work, synchronize
torch.cuda.synchronize()
start = time.perf_counter()
busy()
torch.cuda.synchronize()
took = time.perf_counter() - start

with torch.cuda.nvtx.range("whywait:no-wait"):
    pinned.to("cuda", non_blocking=True)
    with torch.cuda.nvtx.range("whywait:may-wait"):
        torch.cuda.synchronize()
    x[0].item()  # finds: no-wait-violated, .item()
