"""The advice on waits is safe to follow, and finds most of those that are needless."""

import os

import pytest
from follow import follow
from paths import WHYWAIT

SEEDS = range(1, 7)


@pytest.mark.parametrize("reaches_pageable", ["0", "1"], ids=["without HMM", "with HMM"])
def test_programs_compute_the_same_without_their_needless_waits(standin, build, reaches_pageable):
    env = {**os.environ, "STANDIN_PAGEABLE_ACCESS": reaches_pageable}
    outcomes = follow(WHYWAIT, build / "tests/advice/random_waits", SEEDS, env)

    for outcome in outcomes:
        assert outcome.advised <= outcome.needless, outcome
        assert outcome.has_same_checksum, outcome
        assert not outcome.races, outcome

    # On a loaded machine some waits find their kernel finished, and are then no finding.
    assert sum(len(o.advised) for o in outcomes) >= sum(len(o.needless) for o in outcomes) / 2
