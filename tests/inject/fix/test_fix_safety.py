"""--fix changes no result on the stand-in driver, and each safety rule is what prevents it."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from fix_scenes import CHECKSUM_RULES, SCENES, outcomes, output, run_fixed, without_rule

UNDER_A_TOOL = {"CUDA_INJECTION64_PATH": ""}
STAND_IN_SCENES = {
    "managed_variable": {"managed"},
    "exported": {"shared"},
    "with_library": {"library"},
    "with_peer": {"peers"},
    "unread_code": {"unread-code"},
    "two_devices": {"removed"},
}


@pytest.mark.parametrize("scene", [*SCENES, *STAND_IN_SCENES])
def test_a_scene_prints_the_same(whywait, tmp_path, scenes, scene):
    command = scenes, scene, scenes.parent / "libmpi.so"
    done, section = run_fixed(whywait, tmp_path, *command)
    assert (0, done.stdout) == output(*command, env={})
    assert set(outcomes(section)) == {**SCENES, **STAND_IN_SCENES}[scene]


@pytest.mark.parametrize(
    ("rule", "scene"),
    [
        ("pinned", "pinned"),
        ("pinned", "registered"),
        ("managed", "managed"),
        ("managed", "managed_variable"),
        ("shared", "exported"),
        ("library", "with_library"),
        ("peers", "with_peer"),
        ("unread-code", "unread_code"),
        ("host-function", "host_function"),
        ("prints", "printing"),
        ("capture", "capture"),
        ("order", "order_after_free"),
        ("order", "order_in_new_stream"),
        ("order", "order_before_download"),
        ("order", "order_after_upload"),
        ("finish", "event_query"),
        ("finish", "stream_query"),
        ("finish", "two_devices"),
        ("zero", "fresh_memory"),
        ("give-up", "out_of_memory"),
        ("exit", "ending"),
    ],
)
def test_a_scene_notices_a_missing_rule(build, scenes, rule, scene):
    command = scenes, scene, scenes.parent / "libmpi.so"
    plain = output(*command, env={})
    assert output(*command, env=without_rule(build, "none")) == plain
    assert output(*command, env=without_rule(build, rule)) != plain


@pytest.mark.parametrize(
    ("rule", "scene"), [("each-stream", "order_after_free"), ("new-stream", "order_in_new_stream")]
)
def test_under_a_tool_the_streams_follow_one_by_one(build, scenes, rule, scene):
    plain = output(scenes, scene, env={})
    assert output(scenes, scene, env=without_rule(build, "none") | UNDER_A_TOOL) == plain
    assert output(scenes, scene, env=without_rule(build, rule) | UNDER_A_TOOL) != plain


def test_random_programs_keep_their_checksums_under_a_tool(build, scenes):
    command = scenes.parent / "checksums", 500, 50
    with ThreadPoolExecutor() as pool:
        plain = pool.submit(output, *command, env={})
        assert output(*command, env=without_rule(build, "none") | UNDER_A_TOOL) == plain.result()


def test_a_device_that_reaches_ordinary_memory_keeps_its_waits(whywait, tmp_path, build, scenes):
    device = {"STANDIN_PAGEABLE_ACCESS": "1"}
    done, section = run_fixed(whywait, tmp_path, scenes, "ordinary", env=device)
    assert done.stdout == "7\n224\n"
    assert outcomes(section) == {"pageable-access": 2}
    broken = without_rule(build, "pageable-access") | device
    assert output(scenes, "ordinary", env=broken) != (0, done.stdout)


def test_memory_is_not_reused_while_work_may_touch_it(build, scenes):
    assert output(scenes, "held_back", env=without_rule(build, "none")) == (-signal.SIGKILL, "0\n")
    assert output(scenes, "held_back", env=without_rule(build, "reuse")) == (-signal.SIGKILL, "1\n")


def test_repeated_allocations_come_from_the_cache(whywait, tmp_path, scenes):
    _, section = run_fixed(whywait, tmp_path, scenes, "fresh_memory")
    assert section["reused"] >= 3  # two rounds of two, less one whose zeroing may be unfinished


@pytest.mark.parametrize("way", ["return", "_exit", "quick_exit", "execl", "execvp"])
@pytest.mark.parametrize("options", [["--fix"], ["--fix", "--no-record"]])
def test_a_deferred_wait_is_finished_on_every_way_out(whywait, tmp_path, scenes, way, options):
    done, section = run_fixed(whywait, tmp_path, scenes, "ending", way, options=options)
    assert done.stdout == "finished\n"
    assert outcomes(section) == {"removed": 1}


def test_a_signal_handler_gets_out_past_a_kernel_that_never_ends(whywait, tmp_path, scenes):
    _, section = run_fixed(whywait, tmp_path, scenes, "stopped")
    assert outcomes(section) == {"removed": 2}


def test_a_fault_that_a_removed_wait_would_have_returned_is_told(whywait, tmp_path, scenes):
    done, section = run_fixed(whywait, tmp_path, scenes, "faulting", status=1)
    assert section["fault_at_exit"] == "illegal address"
    assert "illegal address" in done.stderr


def test_random_programs_keep_their_checksums(whywait, tmp_path, scenes):
    count = int(os.environ.get("WHYWAIT_CHECKSUM_PROGRAMS", "500"))
    command = scenes.parent / "checksums", 0, count
    with ThreadPoolExecutor() as pool:  # side by side, since the programs mostly sleep
        plain = pool.submit(output, *command, env={})
        done, section = run_fixed(whywait, tmp_path, *command)
    assert len(done.stdout.splitlines()) == count
    assert (0, done.stdout) == plain.result()
    assert set(outcomes(section)) >= {"removed", "pinned", "managed", "host-function"}


@pytest.mark.parametrize("rule", CHECKSUM_RULES)
def test_random_programs_notice_a_missing_rule(build, scenes, rule):
    command = scenes.parent / "checksums", 0, 150
    with ThreadPoolExecutor() as pool:
        plain = pool.submit(output, *command, env={})
        broken = output(*command, env=without_rule(build, rule))
    assert broken != plain.result()


def test_the_library_needs_only_libc_and_exports_only_hooks(build, scenes):
    library = build / "lib/whywait/libwhywait-fix.so"
    dynamic = subprocess.check_output(["readelf", "-d", library], text=True)
    needed = [line.split("[")[1] for line in dynamic.splitlines() if "NEEDED" in line]
    allowed = "libc.", "ld-linux", "libdl.", "libpthread.", "libasan", "libubsan", "libtsan"
    assert [name for name in needed if not name.startswith(allowed)] == []
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    others = {name for name in symbols.split()[2::3] if not name.startswith(("cu", "exec"))}
    clocks = {"clock_gettime", "gettimeofday", "getrusage", "clock", "timespec_get", "times"}
    threads = {"pthread_create", "thrd_create", "timer_create", "mq_notify", "getaddrinfo_a"}
    for name in "aio_read", "aio_write", "aio_fsync", "lio_listio":
        threads |= {name, f"{name}64"}
    assert others == {
        "dlsym",
        "_exit",
        "_Exit",
        "fexecve",
        "whywait_forward",
        "time",
        *clocks,
        *threads,
    }


def test_a_file_size_limit_costs_only_the_counters(whywait, scenes):
    command = "sh", "-c", 'ulimit -f 100 && exec "$0" descriptors', scenes
    assert (0, whywait("--fix", "--no-record", *command).stdout) == output(*command, env={})


@pytest.mark.usefixtures("scenes")
def test_errno_is_kept(whywait, build):
    assert (
        whywait("--fix", "--no-record", build / "tests/inject/record/guest", "errno").stdout
        == "done\n"
    )


@pytest.mark.usefixtures("scenes")
def test_the_library_does_not_pass_for_a_driver(whywait):
    ask = "import ctypes; print(hasattr(ctypes.CDLL(None), 'cuInit'))"
    env = {"ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0"}
    done = whywait("--fix", "--no-record", sys.executable, "-c", ask, env=env)
    assert done.stdout == "False\n"


@pytest.mark.parametrize("options", [[], ["--fix", "--no-record"]])
def test_a_first_read_of_a_clock_does_not_wait_for_the_loader(whywait, scenes, options):
    command = scenes, "clocks_while_loading", scenes.with_name("libcalling.so")
    assert whywait("run", *options, "--", *command).stdout.startswith("1\n")
