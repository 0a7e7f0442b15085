"""Records blocks of a plain Python, to be paused between them. Prints their reports as JSON."""

import json
import threading

import torch
import whywait

CYCLES_PER_MS = 1_500_000  # or a little more
reports = {}

with whywait.record():
    counter = torch.zeros(16, device="cuda").add_(1)
    torch.cuda._sleep(1)
    counter.sum().item()


def graph_of_ten():
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(10):
            torch.cuda._sleep(CYCLES_PER_MS // 10)
    return graph


def replayed(graph):
    graph.replay()
    torch.cuda.synchronize()
    with whywait.record() as run:
        for _ in range(20):
            graph.replay()
            counter[0].item()  # finds: readback
    return run.report.json


with whywait.record() as run:
    for _ in range(300):
        torch.cuda._sleep(CYCLES_PER_MS)
reports["in flight"] = run.report.json

reports["graph from a pause"] = replayed(graph_of_ten())
with whywait.record():
    graph = graph_of_ten()
reports["graph from a block"] = replayed(graph)

torch.cuda._sleep(300 * CYCLES_PER_MS)
with whywait.record() as run:
    torch.cuda._sleep(20 * CYCLES_PER_MS)
    counter[0].item()
reports["behind earlier work"] = run.report.json


def count_up():
    global additions
    while not is_over:
        counter.add_(1)
        additions += 1
        if additions % 50 == 0:
            graph.replay()


counter.zero_()
additions, is_over = 0, False
thread = threading.Thread(target=count_up)
thread.start()
for _ in range(100):
    with whywait.record() as run:
        counter[0].item()
is_over = True
thread.join()
reports["beside a thread"] = run.report.json

print(json.dumps({"additions": [additions, counter[0].item()], **reports}))
