"""Small PyTorch and Nsight Systems traces of each vintage, and a way to import them."""

import json
import os
import sqlite3
import subprocess
from contextlib import closing

from paths import BUILD


def dump(*words, status=0, env=None, **more):
    done = subprocess.run(
        [BUILD / "tests/load/dump_import", *words],
        env={**os.environ, **(env or {})},
        capture_output=True,
        timeout=120,
        check=False,
        **more,
    )
    assert done.returncode == status, done.stderr
    return done


def traces(*paths, **options):
    return [json.loads(line) for line in dump(*paths, **options).stdout.splitlines() if line]


def trace(path, **options):
    (only,) = traces(path, **options)
    return only


def refusal(path, **options):
    message = dump(path, status=2, **options).stderr.decode(errors="replace")
    assert message.startswith(f"{path}: ")
    return message


def functions(call):
    return [frame["function"] for frame in call["stack"]]


def noted(result, words):
    return any(words in notice for notice in result["notices"])


def pick(record, *keys):
    return tuple(record[key] for key in keys)


# PyTorch. Times are microseconds.


def event(category, name, ts, dur, args=None, pid=40, tid=40):
    return dict(ph="X", cat=category, name=name, pid=pid, tid=tid, ts=ts, dur=dur, args=args or {})


def runtime(name, ts, dur, correlation, **place):
    return event("cuda_runtime", name, ts, dur, {"cbid": 1, "correlation": correlation}, **place)


def on_gpu(category, name, ts, dur, correlation, stream=7, **args):
    args = {"device": 1, "context": 1, "stream": stream, "correlation": correlation, **args}
    return event(category, name, ts, dur, args, pid=1, tid=stream)


def training_step():
    """A launch, then `loss.item()` waiting for it, as PyTorch 2 writes them."""
    shape = {"grid": [4, 2, 1], "block": [128, 1, 1], "registers per thread": 32}
    item = "<built-in method item of Tensor object at 0x7f00aa>"
    thread = {"name": "thread 40 (python3)"}
    return {
        "schemaVersion": 1,
        "deviceProperties": [
            {"id": 0, "name": "Unused GPU", "numSms": 1},
            {"id": 1, "name": "Test GPU", "numSms": 132, "maxThreadsPerMultiprocessor": 2048},
        ],
        "distributedInfo": {"backend": "nccl", "rank": 3, "world_size": 8},
        "traceEvents": [
            event("cpu_op", "aten::item", 1031, 900, {"External id": 2, "Input Dims": [[]]}),
            event("cpu_op", "aten::mul", 1008, 14, {"External id": 1}),
            event("user_annotation", "ProfilerStep#1", 1001, 990),
            event("python_function", "/w/train (2).py(12): step", 1002, 980, {"Python id": 1}),
            event("python_function", item, 1030, 905, {"Python id": 2}),
            on_gpu("kernel", "müll<𝛂>", 1020, 880.5, 11, **shape, **{"shared memory": 64}),
            runtime("cudaLaunchKernel", 1010, 5.25, 11),
            {"ph": "f", "id": 11, "pid": 1, "tid": 7, "ts": 1020, "cat": "ac2g", "name": "ac2g"},
            on_gpu("gpu_memcpy", "Memcpy DtoH (Device -> Pinned)", 1902, 2, 12, bytes=4),
            runtime("cudaMemcpyAsync", 1040, 6, 12),
            runtime("cudaStreamSynchronize", 1050, 860, 13),
            {"ph": "M", "name": "thread_name", "pid": 40, "tid": 40, "args": thread},
            {"ph": "M", "name": "thread_name", "pid": 1, "tid": 40, "args": {"name": "stream 40"}},
            event("Trace", "PyTorch Profiler (0)", 1000, 1000, pid="Spans", tid="PyTorch Profiler"),
        ],
        "baseTimeNanoseconds": 1790000000000000000,
    }


def write_json(folder, content):
    path = folder / "trace.json"
    path.write_text(json.dumps(content))
    return path


# Nsight Systems. Times are nanoseconds.


def global_id(pid, tid=0):
    return 1 << 48 | pid << 24 | tid


class Export:
    """As in a real export, a table exists only if it has rows."""

    def __init__(self):
        self.tables = {}
        self.strings = {}

    def add(self, table, **row):
        self.tables.setdefault(table, []).append(row)

    def string(self, text):
        return self.strings.setdefault(text, len(self.strings))

    def on_host(self, table, name, start, end, pid=50, tid=50, **row):
        name = self.string(name)
        self.add(table, start=start, end=end, globalTid=global_id(pid, tid), nameId=name, **row)

    def call(self, name, start, end, correlation, **row):
        row = {"correlationId": correlation, "returnValue": 0, **row}
        self.on_host("CUPTI_ACTIVITY_KIND_RUNTIME", name, start, end, **row)

    def on_gpu(self, kind, start, end, correlation, stream=7, pid=50, **row):
        row = {"deviceId": 0, "contextId": 1, "streamId": stream, **row}
        row.update(start=start, end=end, correlationId=correlation, globalPid=global_id(pid))
        self.add(f"CUPTI_ACTIVITY_KIND_{kind}", **row)

    def launch(self, start, correlation, name="work(int)", stream=7, pid=50, **kernel):
        self.call("cudaLaunchKernel_v7000", start, start + 5, correlation, pid=pid)
        kernel["demangledName"] = self.string(name)
        self.on_gpu("KERNEL", start + 10, start + 90, correlation, stream, pid, **kernel)

    def write(self, path, page_size=512):
        with closing(sqlite3.connect(path)) as db, db:
            db.execute(f"PRAGMA page_size = {page_size}")
            db.execute("PRAGMA synchronous = OFF")
            db.execute("CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT)")
            db.executemany("INSERT INTO StringIds (value, id) VALUES (?, ?)", self.strings.items())
            for table, rows in self.tables.items():
                columns = list(dict.fromkeys(column for row in rows for column in row))
                db.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
                db.executemany(
                    f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})",
                    ([row.get(column) for column in columns] for row in rows),
                )
        return path


def solver_run():
    """A whole run with most tables in it, as Nsight Systems 2025 writes them."""
    x = Export()
    x.add("META_DATA_EXPORT", name="EXPORT_PRODUCT_VERSION", value="2025.3.2.0")
    for name, value in [
        ("COMMAND", "./solver"),
        ("ARGUMENT_0", "big mesh"),
        ("ENVIRONMENT_VARIABLE", 'CUDA_LAUNCH_BLOCKING="1"'),
        ("ENVIRONMENT_VARIABLE", 'API_TOKEN="hidden"'),
        ("ENVIRONMENT_VARIABLE", 'OMPI_COMM_WORLD_RANK="5"'),
        ("ENVIRONMENT_VARIABLE", 'SLURM_PROCID="0"'),
    ]:
        x.add("META_DATA_CAPTURE", name=f"PROCESS_0:{name}", value=value)
    x.add("TARGET_INFO_GPU", id=0, cuDevice=0, name="Hidden GPU", smCount=1, maxWarpsPerSm=1)
    x.add("TARGET_INFO_GPU", id=1, cuDevice=1, name="Test GPU", smCount=132, maxWarpsPerSm=64)
    x.add("TARGET_INFO_CUDA_DEVICE", gpuId=1, cudaId=0, pid=50)
    x.add("TARGET_INFO_CUDA_CONTEXT_INFO", nullStreamId=7, processId=50, deviceId=0, contextId=1)
    x.add("TARGET_INFO_CUDA_STREAM", streamId=13, processId=50, contextId=1, flag=1)
    x.add("TARGET_INFO_CUDA_STREAM", streamId=14, processId=50, contextId=1, flag=2)
    x.add("ThreadNames", nameId=x.string("solver"), globalTid=global_id(50, 50))
    x.add("NVTX_EVENTS", start=190, end=500, eventType=59, text="x", globalTid=global_id(50, 50))
    x.on_host("PROFILER_OVERHEAD", "CUDA profiling initialization", 100, 150)
    x.on_host("PROFILER_OVERHEAD", "CUDA profiling data flush on process exit", 900, 950)
    shape = dict(gridX=4, gridY=2, gridZ=1, blockX=64, blockY=1, blockZ=1, registersPerThread=16)
    memory = dict(staticSharedMemory=8, dynamicSharedMemory=32, localMemoryTotal=1 << 33)
    x.launch(200, 1, stream=13, **shape, **memory)
    x.call("cudaEventRecord_v3020", 210, 212, 2)
    x.on_gpu("CUDA_EVENT", 0, 0, 2, 13, eventId=0)
    x.call("cudaStreamWaitEvent_ptsz_v7000", 220, 222, 3)
    x.on_gpu("SYNCHRONIZATION", 220, 222, 3, 14, eventId=0, syncType=4)
    x.call("cudaStreamSynchronize_v3020", 230, 295, 4)
    x.on_gpu("SYNCHRONIZATION", 230, 295, 4, 14, eventId=0xFFFFFFFF, syncType=1)
    x.call("cudaMemcpy_v3020", 300, 320, 5, callchainId=1)
    x.on_gpu("MEMCPY", 305, 315, 5, bytes=4096, copyKind=2, srcKind=2, dstKind=0)
    chain = [("0x7f01", "libcuda.so", 1), ("solve()", "solver", 0), ("main", "solver", 0)]
    for depth, (symbol, module, unresolved) in enumerate([*chain, ("[Max depth]", "", 0)]):
        frame = dict(symbol=x.string(symbol), module=x.string(module), unresolved=unresolved)
        x.add("CUDA_CALLCHAINS", id=1, stackDepth=depth, originalIP=depth, **frame)
    x.call("cudaThreadSynchronize_v3020", 400, 410, 6, returnValue=716)
    return x
