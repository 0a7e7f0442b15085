"""Trains a small transformer under deterministic settings, and prints each loss exactly."""

import os

import torch

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
torch.use_deterministic_algorithms(True)
torch.manual_seed(0)

WORDS, WIDTH = 1000, 256
layer = torch.nn.TransformerEncoderLayer(WIDTH, 8, 4 * WIDTH, batch_first=True)
model = torch.nn.Sequential(
    torch.nn.Embedding(WORDS, WIDTH),
    torch.nn.TransformerEncoder(layer, 4),
    torch.nn.Linear(WIDTH, WORDS),
).cuda()
optimizer = torch.optim.AdamW(model.parameters())

for _ in range(200):
    words = torch.randint(WORDS, (8, 64)).cuda()
    with torch.autocast("cuda", torch.bfloat16):
        loss = torch.nn.functional.cross_entropy(model(words).flatten(0, 1), words.flatten())
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(loss.item().hex())
