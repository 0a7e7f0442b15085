"""Trains a small network and prints each loss exactly."""

import torch

torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(512, 2048), torch.nn.ReLU(), torch.nn.Linear(2048, 1))
model.cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for step in range(20):
    batch = torch.randn(1024, 512).cuda()
    loss = (model(batch) - batch.sum(1, keepdim=True)).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    if step % 2:
        torch.cuda.empty_cache()
    print(loss.item().hex())
