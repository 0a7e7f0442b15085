"""Trains torchvision's ResNet-50 on random images, and keeps the loss and the accuracy."""

import torch
import torchvision
from steady import FIXED, steady

BATCH, STEPS = 128, 30

torch.manual_seed(0)
model = torchvision.models.resnet50().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
images, labels = torch.randn(BATCH, 3, 224, 224), torch.randint(1000, (BATCH,))
if FIXED:
    images, labels = images.pin_memory(), labels.pin_memory()


def train(steps: int) -> tuple[float, float]:
    losses, hits = [], []
    for _ in range(steps):
        inputs, wanted = images.cuda(non_blocking=FIXED), labels.cuda(non_blocking=FIXED)
        optimizer.zero_grad()
        outputs = model(inputs)
        loss = torch.nn.functional.cross_entropy(outputs, wanted)
        loss.backward()
        optimizer.step()
        right = (outputs.argmax(1) == wanted).sum()
        losses.append(loss.detach() if FIXED else loss.item())
        hits.append(right if FIXED else right.item())
    return float(sum(losses)) / steps, float(sum(hits)) / steps / BATCH


train(3)
with steady(torch.cuda.nvtx.range_push, torch.cuda.nvtx.range_pop, torch.cuda.synchronize):
    print("loss and accuracy", train(STEPS))
