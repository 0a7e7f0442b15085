"""Enough operators, in any order, that they are sorted in pieces."""

import json
import random

from foreign import event, on_gpu, runtime


def test_each_call_is_put_down_to_its_own_operator(whywait, tmp_path):
    events = []
    for step in range(1, 20_001):
        at = step * 1000
        events += [
            event("cpu_op", f"aten::op{step % 4}", at, 600),
            runtime("cudaLaunchKernel", at + 10, 5, 2 * step),
            on_gpu("kernel", "work", at + 20, 400, 2 * step),
            runtime("cudaFree", at + 30, 395, 2 * step + 1),
        ]
    random.Random(1).shuffle(events)
    (tmp_path / "trace.json").write_text(json.dumps(events))
    findings = json.loads(whywait("report", "--json", "-", "trace.json").stdout)["findings"]
    counts = {f["inside"]: f["count"] for f in findings if f["cause"] == "free"}
    assert counts == {f"aten::op{n}": 5000 for n in range(4)}
