import pytest

pytest.register_assert_rewrite("sliced")


@pytest.fixture
def both(report):
    """The reports of a recording taken whole, and in slices of so many launches."""

    def read(*words, launches=200, **options):
        return [report(*words, env={"WHYWAIT_SLICE": size}, **options) for size in (0, launches)]

    return read
