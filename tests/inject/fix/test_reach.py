"""--fix keeps a wait only where work may reach the host's memory, or a library is at work."""

import pytest
from fix_scenes import ALL_FIXES, eagerly, outcomes, output, run_fixed, without_rule

# What becomes of a scene's waits, and the rule that it leans on. "kept" is for its kind of memory.
SCENES = {
    "untouched": ({"removed"}, None),
    "large_without_address": ({"removed"}, None),
    "library_idle": ({"removed"}, None),
    "plain_upload": ({"removed"}, "staging"),
    "handed": ({"kept"}, "arguments"),
    "handed_after_its_neighbour": ({"kept"}, "arguments"),
    "uploaded": ({"kept"}, "contents"),
    "uploaded_at_end_of_large": ({"kept"}, "contents"),
    "written_before_upload": ({"kept"}, "contents"),
    "uploaded_in_2d": ({"kept"}, None),
    "source_reused": ({"kept"}, "copies"),
    "downloading": ({"kept", "removed"}, "copies"),
    "library_at_work": ({"removed", "library"}, "question"),
}
OPTIONS = "--fix=free,upload,sync,launch,reach", "--no-record"
MEMORIES = pytest.mark.parametrize(
    ("reason", "access"), [("pinned", "0"), ("pageable-access", "2")]
)


@MEMORIES
@pytest.mark.parametrize("scene", SCENES)
def test_a_wait_stays_only_where_the_host_could_tell(
    whywait, build, tmp_path, scenes, scene, reason, access
):
    waits, rule = SCENES[scene]
    device = {"STANDIN_PAGEABLE_ACCESS": access}
    command = scenes.parent / "reach", scene, scenes.parent / "libmpi.so"

    plain = output(*command, env=device)
    done, section = run_fixed(whywait, tmp_path, *command, options=OPTIONS, env=device)
    assert (0, done.stdout) == plain
    assert set(outcomes(section)) == {reason if wait == "kept" else wait for wait in waits}

    if rule:
        reaching = device | {"WHYWAIT_FIX": "free,upload,reach"}
        assert output(*command, env=without_rule(build, "none") | reaching) == plain
        assert output(*command, env=without_rule(build, rule) | reaching) != plain


@pytest.mark.parametrize(
    ("scene", "rule"),
    [("handed_through_queue", "search-submitted"), ("handed_before_a_wait", "search-queued")],
)
def test_a_queued_launch_is_searched_before_a_wait_goes(build, scenes, scene, rule):
    command = scenes.parent / "reach", scene
    reaching = {"WHYWAIT_FIX": f"{ALL_FIXES},reach"}

    assert output(*command, env=eagerly(build) | reaching) == (0, "1\n")

    # The other search may happen to come first.
    broken = eagerly(build, rule) | reaching
    assert any(output(*command, env=broken) == (0, "0\n") for _ in range(20))


def test_registered_memory_is_told_from_the_rest_of_its_page(build, scenes):
    command = scenes.parent / "reach", "registered_beside_ordinary"

    assert output(*command, env=eagerly(build)) == output(*command, env={}) == (0, "1\n")
    assert output(*command, env=eagerly(build, "shared-page")) == (0, "0\n")


@MEMORIES
def test_without_reach_such_memory_keeps_every_wait(whywait, tmp_path, scenes, reason, access):
    device = {"STANDIN_PAGEABLE_ACCESS": access}
    options = "--fix=free,upload", "--no-record"
    command = scenes.parent / "reach", "plain_upload"

    _, section = run_fixed(whywait, tmp_path, *command, options=options, env=device)
    assert outcomes(section) == {reason: 1}


@pytest.mark.parametrize("mode", [(), ("queued",), ("threads",)])
def test_random_programs_keep_their_checksums(build, scenes, mode):
    command = scenes.parent / "checksums", 2000, 100, *mode
    reaching = eagerly(build) | {"WHYWAIT_FIX": f"{ALL_FIXES},reach"}
    assert output(*command, env=reaching) == (0, output(*command, env={})[1])


@MEMORIES
def test_one_flag_vouches_for_every_site_and_for_uploads(whywait, tmp_path, scenes, reason, access):
    device = {"STANDIN_PAGEABLE_ACCESS": access}
    command = scenes.parent / "reach", "upload_beside_handed"

    for promise, outcome in [((), reason), (("--vouch", "all"), "vouched")]:
        options = *OPTIONS, *promise
        done, section = run_fixed(whywait, tmp_path, *command, options=options, env=device)
        assert (done.stdout, outcomes(section)) == ("5\n", {outcome: 1})


def test_random_programs_keep_their_checksums_with_hmm(whywait, tmp_path, scenes):
    """Each runs by itself, since an address of ordinary memory that has got out stays out."""
    device = {"STANDIN_PAGEABLE_ACCESS": "2"}
    seen = set()

    for seed in range(20):
        command = scenes.parent / "checksums", seed, 1
        done, section = run_fixed(whywait, tmp_path, *command, options=OPTIONS, env=device)
        assert (0, done.stdout) == output(*command, env=device)
        seen |= set(outcomes(section))
    assert seen >= {"removed", "pageable-access"}
