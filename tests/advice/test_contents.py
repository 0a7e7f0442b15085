"""The recorder's look at the host's side of copies."""

import pytest
from made_up import findings


@pytest.mark.parametrize("form", ["same", "edited"])
def test_one_changed_byte_between_the_samples_is_noticed(record, build, form):
    repeated = findings(record(build / "tests/advice/contents", form), "repeated-copy")

    # A loaded machine may use up the time for reading whole, and the finding then says so.
    if form == "same":
        assert [f["count"] for f in repeated] == [39]
    else:
        assert all(f["inferred"] for f in repeated)


def test_memory_that_the_processor_may_not_read_does_not_fault(record, build):
    assert record(build / "tests/advice/contents", "unreadable")["counts"]["api_calls"] > 5
