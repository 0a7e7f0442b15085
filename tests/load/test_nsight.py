"""What the importer makes of Nsight Systems' exports and reports."""

import gzip
import sqlite3
import sys
from contextlib import closing

import pytest
from foreign import Export, functions, global_id, noted, pick, refusal, solver_run, trace, traces


@pytest.fixture
def path(tmp_path):
    return tmp_path / "profile.sqlite"


def test_a_whole_run(path):
    t = trace(solver_run().write(path))
    assert pick(t, "tool", "command") == ("Nsight Systems 2025.3", "./solver 'big mesh'")
    assert pick(t, "pid", "rank", "end") == (50, 5, 800)
    assert all(pick(t, "exited", "shows_start", "shows_results", "shows_arguments"))
    assert t["settings"] == ["CUDA_LAUNCH_BLOCKING=1"] and t["shows_settings"]
    assert t["devices"] == [{"id": 0, "name": "Test GPU", "sms": 132, "threads_per_sm": 2048}]
    assert pick(t, "api_records", "kernel_records", "notices") == (6, 1, [])
    assert t["ranges"] == [{"start": 90, "end": 400, "name": "x"}]

    launch, record, stream_wait, wait, copy, failed = t["calls"]
    assert pick(launch, "name", "thread_name") == ("cudaLaunchKernel", "solver")
    assert pick(launch, "stream", "stream_kind") == (13, "blocking")
    (kernel,) = launch["ops"]
    assert pick(kernel, "name", "grid", "block") == ("work(int)", [4, 2, 1], [64, 1, 1])
    assert pick(kernel, "shared", "registers", "local") == (40, 16, 1 << 33)
    assert record["object"] == stream_wait["object"] != 0
    assert (record["stream"], stream_wait["stream"]) == (13, 14)
    assert pick(wait, "stream", "stream_kind", "object") == (14, "non-blocking", 0)
    assert pick(copy, "direction", "memory", "bytes") == ("D2H", "pageable", 4096)
    assert copy["stream_kind"] == "legacy"
    assert functions(copy) == ["", "solve", "main"]
    assert pick(copy["stack"][0], "kind", "module") == ("native", "libcuda.so")
    assert failed["result"] == 716


def test_the_tables_of_2021_and_2022(path):
    x = Export()
    x.add("EXPORT_META_DATA", name="EXPORT_PRODUCT_VERSION", value="2021.1.3.14")
    x.add("TARGET_INFO_CUDA_GPU", deviceId=0, name="Old GPU", numMultiprocessors=80)
    x.add("TARGET_INFO_CUDA_NULL_STREAM", streamId=21, processId=50, deviceId=0, contextId=1)
    x.add("TARGET_INFO_SYSTEM_ENV", name="DeviceEnvironment", value="A=b;CUDA_X=1;RANK=2;")
    x.launch(0, 1, stream=21)
    x.launch(100, 2, stream=22)
    t = trace(x.write(path))
    assert pick(t, "tool", "settings", "rank") == ("Nsight Systems 2021.1", ["CUDA_X=1"], 2)
    assert pick(t["devices"][0], "name", "sms") == ("Old GPU", 80)
    assert [call["stream_kind"] for call in t["calls"]] == ["legacy", "unknown"]
    assert not t["exited"] and not t["shows_start"] and noted(t, "--cudabacktrace")


def test_a_capture_range_shows_neither_start_nor_exit(path):
    x = solver_run()
    x.call("cuProfilerStart", 160, 161, 20)
    x.call("cudaProfilerStop_v4000", 500, 501, 21)
    assert not any(pick(trace(x.write(path)), "shows_start", "exited"))


def test_processes_whose_ids_collide(path):
    x = Export()
    x.add("META_DATA_CAPTURE", name="PROCESS_0:ENVIRONMENT_VARIABLE", value="RANK=9")
    x.launch(0, 1, "second", pid=61)
    x.launch(0, 1, "ncclDevKernel", pid=60)
    x.add("MPI_RANKS", globalTid=global_id(61, 61), rank=1)
    x.on_host("PROFILER_OVERHEAD", "TLS allocation", 0, 1, pid=59)
    found = traces(x.write(path))
    assert [pick(t, "pid", "rank", "waits_for_ranks") for t in found] == [
        (60, -1, True),
        (61, 1, True),
    ]
    names = [[op["name"] for op in t["calls"][0]["ops"]] for t in found]
    assert names == [["ncclDevKernel"], ["second"]]


def test_a_wait_names_its_device(path):
    x = Export()
    x.launch(0, 1, stream=17, deviceId=1, contextId=2)
    x.launch(10, 2)
    x.call("cudaDeviceSynchronize_v3020", 20, 99, 3)
    x.on_gpu("SYNCHRONIZATION", 20, 99, 3, 0xFFFFFFFF, contextId=2)
    assert [call["device"] for call in trace(x.write(path))["calls"]] == [1, 0, 1]


def test_launches_without_kernels_and_events_without_records(path):
    x = Export()
    x.call("cudaLaunchKernel_v7000", 0, 5, 1)
    x.call("cudaLaunchKernel_v7000", 6, 7, 2, returnValue=9)
    x.call("cudaEventRecord_v3020", 8, 9, 3)
    x.call("cudaEventSynchronize_v3020", 10, 20, 4)
    x.on_gpu("SYNCHRONIZATION", 10, 20, 4, 0xFFFFFFFF, eventId=4)
    t = trace(x.write(path))
    assert noted(t, "no kernel record for 1 of") and noted(t, "--cuda-event-trace")
    assert t["calls"][3]["object"] == 0 and not t["shows_arguments"]


def test_graphs_nested_calls_migrations_and_overhead(path):
    x = Export()
    x.call("cudaGraphLaunch_v10000", 0, 50, 1)
    x.call("cuGraphLaunch", 5, 45, 2)
    x.on_gpu("GRAPH_TRACE", 60, 90, 2, graphId=3)
    x.on_gpu("MEMCPY", 61, 62, None, copyKind=11, bytes=4096)
    x.on_host("CUPTI_ACTIVITY_KIND_OVERHEAD", "?", 6, 40, correlationId=2, overheadType=8)
    x.call("cudaMemset_v3020", 100, 150, 3)
    x.on_gpu("MEMSET", 140, 145, 3, bytes=8, memKind=1)
    x.on_host("PROFILER_OVERHEAD", "Runtime Triggered Module Loading", 110, 120)
    t = trace(x.write(path))
    graph, memset = t["calls"]
    assert [op["name"] for op in graph["ops"]] == ["graph 3"] and graph["queue_full"]
    assert pick(memset, "memory", "bytes", "loaded") == ("pinned", 8, True)
    assert pick(t, "api_records", "kernel_records") == (3, 0)


@pytest.mark.parametrize(
    ("name", "command"), [("solver", "solver"), ("nsys-launcher", "the program")]
)
def test_the_process_names_a_run_unless_it_is_nsights_launcher(whywait, path, name, command):
    x = Export()
    x.launch(10, 1)
    x.add("PROCESSES", globalPid=global_id(50), name=name)
    assert whywait("report", x.write(path)).stdout.startswith(f"whywait: {command} ran")


def test_nvtx(path):
    x = Export()
    x.launch(10, 1)
    thread = {"globalTid": global_id(50, 50)}
    x.add("NVTX_EVENTS", start=0, eventType=39, text="trainer", **thread)
    x.add("NVTX_EVENTS", start=10, eventType=34, text="a mark", **thread)
    x.add("NVTX_EVENTS", start=10, eventType=60, textId=x.string("never closed"), **thread)
    x.add("NVTX_EVENTS", start=9, end=20, eventType=59, text="aten::mul, op_id = 7", **thread)
    t = trace(x.write(path))
    assert [r["name"] for r in t["ranges"]] == ["never closed"]
    assert t["ranges"][0]["end"] >= t["end"]
    assert functions(t["calls"][0]) == ["aten::mul"] and t["calls"][0]["thread_name"] == "trainer"


def many_launches(path):
    x = Export()
    for n in range(2000):
        x.launch(100 * n, n + 1)
    return x.write(path, page_size=4096).read_bytes()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_cut_off_export_gives_what_precedes_the_cut(path, pack):
    whole = pack(many_launches(path))
    path.write_bytes(whole[: len(whole) * 4 // 5 + 1])
    t = trace(path)
    assert noted(t, "cut off") and t["api_records"] == 2000 and 0 < t["kernel_records"] < 2000
    assert all(op["end"] - op["start"] == 80 for call in t["calls"] for op in call["ops"])
    path.write_bytes(whole[:300])
    assert "cut off" in refusal(path)


def test_a_damaged_export_is_refused(path):
    whole = many_launches(path)
    path.write_bytes(whole[:-4096] + b"\xff" * 4096)
    assert "cannot be read" in refusal(path)


def test_an_export_in_wal_mode_leaves_no_files(path):
    expected = trace(solver_run().write(path))
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA journal_mode = WAL")
    assert trace(path) == expected
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        (
            "CREATE TABLE StringTable (_id_, value);"
            "CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (cbid, start, end, processId);"
            "INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (211, 1, 2, 3)",
            "an nvprof database",
        ),
        ("CREATE TABLE StringIds (id, value); CREATE TABLE OSRT_API (start)", "CPU-only Nsight"),
        ("CREATE TABLE rocpd_op (id)", "AMD's HIP"),
        ("CREATE TABLE customers (id)", "no export of Nsight Systems"),
        ("CREATE VIEW CUPTI_ACTIVITY_KIND_RUNTIME AS SELECT 1 AS globalTid", "no export"),
    ],
)
def test_other_databases_are_named(path, schema, words):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(schema)
    assert words in refusal(path)


REPORT = b"NVIDIA Tegra Profiler Report 1.\n"


@pytest.fixture
def with_nsys(tmp_path):
    """An environment whose only program is an `nsys` with the given Python body."""

    def make(body):
        for name in ("bin", "scratch"):
            (tmp_path / name).mkdir()
        if body:
            (tmp_path / "bin/nsys").write_text(f"#!{sys.executable}\nimport shutil, sys\n{body}")
            (tmp_path / "bin/nsys").chmod(0o755)
        return {"PATH": str(tmp_path / "bin"), "TMPDIR": str(tmp_path / "scratch")}

    return make


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_report_is_exported_by_the_users_nsys(tmp_path, path, with_nsys, pack):
    expected = trace(solver_run().write(path))
    report = tmp_path / "-odd name"
    report.write_bytes(pack(REPORT))
    env = with_nsys(
        "assert sys.argv[1:5] == ['export', '--type', 'sqlite', '--output']\n"
        f"assert sys.argv[6].endswith('.nsys-rep') and open(sys.argv[6], 'rb').read() == {REPORT}\n"
        f"print('Processing'); shutil.copy({str(path)!r}, sys.argv[5])"
    )
    assert trace(report, env=env) == expected
    assert report.exists() and not list((tmp_path / "scratch").iterdir())


@pytest.mark.parametrize(
    ("body", "words"),
    [(None, "Run `nsys export --type sqlite '"), ("sys.exit('too new')", "It said: too new")],
)
def test_a_report_that_cannot_be_exported(tmp_path, with_nsys, body, words):
    report = tmp_path / "my run.nsys-rep"
    report.write_bytes(REPORT)
    assert words in refusal(report, env=with_nsys(body))
    assert not list((tmp_path / "scratch").iterdir())


@pytest.mark.parametrize(
    ("variables", "rank"),
    [
        ("SLURM_PROCID=0;SLURM_NTASKS=8;", -1),  # a batch script
        ("SLURM_PROCID=0;SLURM_STEP_NUM_TASKS=1;", -1),
        ("SLURM_STEP_NUM_TASKS=2;SLURM_PROCID=1;", 1),
        ("SLURM_PROCID=1;SLURM_STEP_NUM_TASKS=2;LOCAL_RANK=2;RANK=6;", 6),
    ],
)
def test_the_innermost_launcher_gives_the_rank(path, variables, rank):
    x = Export()
    x.add("TARGET_INFO_SYSTEM_ENV", name="DeviceEnvironment", value=variables)
    x.launch(0, 1)
    assert trace(x.write(path))["rank"] == rank
