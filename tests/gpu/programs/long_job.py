"""usage: long_job.py LOG [PAUSE]

Trains until the file LOG.stop appears: with a CUDA graph, which is captured anew now and then, and
with eager kernels beside it. It sleeps for PAUSE seconds in each step. Each line of LOG has a
step's loss, and the memory of the process."""

import os
import sys
import time

import torch

torch.manual_seed(0)
model = torch.nn.Sequential(
    torch.nn.Linear(64, 256), torch.nn.GELU(), torch.nn.Linear(256, 1)
).cuda()
x, y = torch.zeros(128, 64, device="cuda"), torch.zeros(128, 1, device="cuda")
data = torch.randn(97, 128, 64, device="cuda")
loss = torch.zeros((), device="cuda")
side = torch.cuda.Stream()


def train():
    error = (model(x) - y).square().mean()
    gradients = torch.autograd.grad(error, list(model.parameters()))
    with torch.no_grad():
        for weight, gradient in zip(model.parameters(), gradients, strict=True):
            weight.sub_(gradient, alpha=0.01)
        loss.copy_(error)


def new_graph():
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side):
        train()
    return graph


def resident_kib():
    with open("/proc/self/statm") as pages:
        return int(pages.read().split()[1]) * 4


torch.cuda.synchronize()
with torch.cuda.stream(side):
    train()

with open(sys.argv[1], "w", buffering=1) as log:
    step = 0
    while not os.path.exists(f"{sys.argv[1]}.stop"):
        if step % 200 == 0:
            graph = new_graph()
        x.copy_(data[step % len(data)])
        y.copy_(x.sum(1, keepdim=True).sin())
        graph.replay()
        value = loss.item()  # the wait
        print(value.hex(), resident_kib(), torch.cuda.memory_reserved(), file=log)
        step += 1
        if sys.argv[2:]:
            time.sleep(float(sys.argv[2]))
