import pytest


@pytest.fixture
def scenes(build, monkeypatch):
    """The program. What is started from here on finds the stand-in driver, with two devices."""
    if not (build / "tests/inject/fix/scenes").exists():
        pytest.skip("this build has no --fix")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(build / "tests/standin"))
    monkeypatch.setenv("STANDIN_DEVICES", "2")
    monkeypatch.setenv("ASAN_OPTIONS", "verify_asan_link_order=0")
    return build / "tests/inject/fix/scenes"
