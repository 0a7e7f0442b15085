"""A small training script that wastes most of its GPU. docs/tutorial.md makes it fast."""

import time

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset


class Images(Dataset[tuple[Tensor, int]]):
    """Stands in for a folder of pictures: each is cropped, flipped and normalised on demand."""

    def __init__(self) -> None:
        self.pictures = torch.randint(256, (500, 3, 40, 40), dtype=torch.uint8)

    def __len__(self) -> int:
        return 75 * 512

    def __getitem__(self, i: int) -> tuple[Tensor, int]:
        x, y = i % 7, i % 9
        picture = self.pictures[i % 500, :, y : y + 32, x : x + 32].flip(2).float()
        return (picture - picture.mean()) / picture.std(), i % 10


def main() -> None:
    torch.manual_seed(0)
    loader = DataLoader(Images(), batch_size=512)
    with torch.device("cuda"):
        hidden = [m for n in (3072, 4096, 4096, 4096) for m in (nn.Linear(n, 4096), nn.GELU())]
        model = nn.Sequential(nn.Flatten(), *hidden, nn.Linear(4096, 10))
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)

    start, total = time.perf_counter(), 0.0
    for step, (images, labels) in enumerate(loader, 1):
        images, labels = images.cuda(), labels.cuda()
        loss = nn.functional.cross_entropy(model(images), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += loss.item()

        if step % 25 == 0:
            mean = float(total) / 25
            print(f"step {step}: loss {mean:.4f}, {time.perf_counter() - start:.2f} s")
            start, total = time.perf_counter(), 0.0


if __name__ == "__main__":
    main()
