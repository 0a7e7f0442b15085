"""The model's rules against 200 seeded random programs, twenty to a process."""

import json
from collections import Counter


def test_model_predicts_which_calls_block(program, whywait, tmp_path, keep):
    total = Counter()
    for first in range(1000, 1200, 20):
        whywait("-o", first, program("random_calls"), first, 20)
        keep(tmp_path / str(first), f"random_{first}")
        (answer,) = json.loads(whywait("replay", "--json", "-", first).stdout)["processes"]
        total.update(answer["check"])
        assert abs(answer["unchanged_ns"] - answer["recorded_ns"]) <= 0.02 * answer["recorded_ns"]
    print(f"\n{dict(total)}")
    assert total["blocked"] > total["calls"] / 20
    assert total["predicted"] >= 0.99 * total["calls"]
    assert total["broken_orders"] == 0
