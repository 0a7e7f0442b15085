"""Made-up recordings, for tests that need exact times.

A test reads like the program that it stands for:

    p = Program()
    for _ in range(3):
        scratch = p.malloc(4 * KiB)
        p.launch("step", 10 * MS)
        p.free(scratch)  # waits 10 ms
        p.compute(8 * MS)
    p.launch("sum", 1 * MS)
    p.sync()
    assert only(report(p.save()), "free")["blocked_ns"] == 30 * MS

Time. Each thread has a clock, `now`, in nanoseconds since the program's start. A call takes
CALL_NS, or ends at the instant at which the work that it waits for ends. Work starts when its call
has handed it over and its stream is free. Streams never compete for the GPU. Nothing is random.
Calls take effect in the order in which they are written, so write those of several threads in the
order of their clocks.

Places. A call's line is the line of the test that makes it. So the calls of a loop are one
finding, and two statements are two. Every call also takes these options:

    at=     another line number, a Frame, or a whole stack as a list of Frames, innermost first
    via=    a list of the Frames between that place and the driver, such as a library's
    takes=  its own time, in place of CALL_NS
    result= the error that it returns
    mark=   what the driver says it did meanwhile: QUEUE_FULL, LOADING or PROFILER

The layers are Recording (the file, in made_up_file.py), Context and Stream (the order of GPU
work), Thread (the calls) and Program (the process). A call that has no method here is
`p.call("cuName")`, and a record that has none is `p.recording.add(...)`.
"""

import signal
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from made_up_file import Frame, KiB, Kind, MiB, Recording

US, MS, SECOND = 10**3, 10**6, 10**9

CALL_NS = 2 * US
CLOCK_READ_NS = 100
COPY_BYTES_PER_NS = 50
STAGING_BYTES = 2 * MiB  # a larger pageable upload waits, even in the Async form
FOREVER = 1 << 60  # the length of a kernel that never ends

QUEUE_FULL, LOADING, PROFILER = 1, 2, 3
UPLOAD, DOWNLOAD, ON_DEVICE = 1, 2, 3
PAGEABLE, PINNED, DEVICE, MANAGED = 1, 2, 3, 4
BLOCKED, RUNNING, PREEMPTED, SLEEPING, LOCK, GIL, IO, POLL = range(8)  # what a sample says


# What tests ask of a report.


def findings(report, cause):
    return [finding for finding in report["findings"] if finding["cause"] == cause]


def only(report, cause):
    (finding,) = findings(report, cause)
    return finding


def mentions(sentences, words):
    return any(words in sentence for sentence in sentences)


def either_side(name, below, above):
    """Runs a test with a value just below a threshold, and with one at or just above it.

    The test takes the value as `name`, and as `above` which of the two it is.
    """
    return pytest.mark.parametrize(
        (name, "above"), [(below, False), (above, True)], ids=["below", "above"]
    )


# The GPU.


@dataclass(frozen=True)
class Device:
    name: str = "Made-up GPU"
    sms: int = 128
    identity: int = 0  # the same in each program that uses it


@dataclass
class Buffer:
    address: int
    memory: int  # PINNED, DEVICE or MANAGED


@dataclass
class Event:
    handle: int
    done_at: int = 0


@dataclass
class Stream:
    context: "Context"
    handle: int
    number: int  # as reports show it
    is_blocking: bool = True
    idle_at: int = 0

    def ready_at(self):
        """When new work could start. The legacy stream and blocking ones wait for each other."""
        legacy = self.context.legacy
        if self is legacy:
            return max(s.idle_at for s in self.context.streams if s.is_blocking)
        if self.is_blocking:
            return max(self.idle_at, legacy.idle_at)
        return self.idle_at

    def enqueue(self, given_at, ns, delay=0):
        """Queues work, and returns its start and end."""
        start = max(given_at, self.ready_at()) + delay
        self.idle_at = min(start + ns, FOREVER)
        return start, self.idle_at


class Context:
    def __init__(self, number):
        self.number = number
        self.legacy = Stream(self, handle=1, number=7)
        self.streams = [self.legacy]
        self.locked_until = 0  # by a free or a copy that waits

    def idle_at(self):
        return max(stream.idle_at for stream in self.streams)


def dim3(sizes):
    if isinstance(sizes, int):
        return sizes, 1, 1
    return (*sizes, 1, 1)[:3]


def line_of_test():
    frame = sys._getframe()
    while frame.f_code.co_filename == __file__:
        frame = frame.f_back
    return frame.f_lineno


# The host.


class Thread:
    def __init__(self, program, name, now):
        self.program = program
        self.recording = program.recording
        self.context = program.contexts[0]
        self.now = now
        self.id = program.recording.pid + len(program.threads)
        self.open_call = None  # the start and the other fields of a call that never returns

        program.threads.append(self)
        self._add(Kind.THREAD, texts=[name])

    def _add(self, *record, texts=(), flags=0):
        self.recording.add(*record, texts=texts, flags=flags, thread=self.id)

    def _stack(self, at, via):
        if at is None:
            at = line_of_test()
        if isinstance(at, int) and not via:
            return self.program.stack_of_line(at)
        if isinstance(at, int):
            at = self.program.line(at)
        if isinstance(at, Frame):
            at = [at]
        return self.recording.stack([*via, *at])

    def _let_in_at(self):
        """When a call that is made now gets the driver's lock."""
        return max(self.now, self.context.locked_until)

    def _add_work(self, kind, stream, span, shape=0, size=0, direction=0, memory=0):
        """Writes the GPU's record for the latest call. Work that never ends leaves none."""
        if span[1] < FOREVER:
            ids = self.program.correlation, stream.context.number, stream.number, shape
            self._add(kind, "qq4IQII", *span, *ids, size, direction, memory)

    def call(
        self,
        name,
        *,
        until=0,
        stream=None,
        shape=0,
        operands=(0, 0, 0, 0),
        at=None,
        via=(),
        takes=CALL_NS,
        result=0,
        mark=None,
        counted=False,
    ):
        """Any driver call. It returns no sooner than `until`, and has no other effect.

        `operands` are the record's object, source, bytes and flags.
        """
        assert not self.open_call, "this thread is stuck in a call"
        start, end = self.now, max(self.now + takes, until)
        self.program.correlation += 1
        correlation = self.program.correlation
        ids = correlation, self.recording.name(name), self._stack(at, via), self.context.number
        fields = stream.handle if stream else 0, *ids, result, shape, *operands

        if end >= FOREVER:
            self.open_call = start, fields
            return
        self._add(Kind.CALL, "qqQ6I4Q", start, end, *fields, flags=2 if counted else 0)
        if mark:
            self._add(Kind.MARK, "qqII", start, end, mark, correlation)
        self.now = end

    def queries(self, count):
        """So many calls that do nothing, back to back and without stacks. Quick in bulk."""
        ids = 0, self.recording.name("cuCtxGetCurrent"), 0, self.context.number
        for _ in range(count):
            self._add(Kind.CALL, "qqQ4I", self.now, self.now + CLOCK_READ_NS, 0, *ids)
            self.now += CLOCK_READ_NS

    # Outside CUDA.

    def sample(self, state=RUNNING, *, in_gc=False, at=None, via=()):
        """One sample of this thread, now. With `at=[]` it has no stack."""
        self._add(Kind.SAMPLE, "q4I", self.now, self.id, self._stack(at, via), state, in_gc)

    def compute(self, ns, *, at=None, state=RUNNING, **options):
        """With `at`, it is sampled in the middle of each millisecond since the program's start."""
        end = self.now + ns
        if at is not None:
            for instant in range(self.now + (MS // 2 - self.now) % MS, end, MS):
                self.now = instant
                self.sample(state, at=at, **options)
        self.now = end

    def sleep(self, ns, state=SLEEPING, **options):
        """As compute(), but off the CPU: `state` may also be LOCK, GIL, IO or POLL."""
        self.compute(ns, state=state, **options)

    def compute_until(self, ns):
        assert ns >= self.now, "that time has passed"
        self.now = ns

    def read_clock(self, function="clock_gettime", *, for_calendar=False, at=None, via=()):
        name, stack = self.recording.name(function), self._stack(at, via)
        self._add(Kind.CLOCK_READ, "qII", self.now, name, stack)
        if for_calendar:
            self._add(Kind.CALENDAR)
        self.now += CLOCK_READ_NS

    @contextmanager
    def range(self, name):
        """An NVTX range."""
        self._add(Kind.RANGE, "qQII", self.now, 0, 0, self.recording.name(name), flags=1)
        yield
        self._add(Kind.RANGE, "qQII", self.now, 0, 0, 0)

    def thread(self, name="worker"):
        """Starts another thread, whose clock begins at this one's time."""
        return Thread(self.program, name, self.now)

    def join(self, other):
        self.now = max(self.now, other.now)

    # Devices, streams and events. Where a stream is optional, the default is the legacy stream.

    def set_device(self, index):
        self.context = self.program.contexts[index]

    @property
    def legacy(self):
        return self.context.legacy

    def stream(self, *, blocking=True, **options):
        number = 12 + sum(len(context.streams) for context in self.program.contexts)
        stream = Stream(self.context, self.program.new_address(), number, blocking)
        self.context.streams.append(stream)
        self.call("cuStreamCreate", stream=stream, operands=(0, 0, 0, not blocking), **options)
        return stream

    def record_event(self, stream=None, event=None, **options):
        stream = stream or self.legacy
        event = event or Event(self.program.new_address())
        _, event.done_at = stream.enqueue(self.now, 0)
        self.call("cuEventRecord", stream=stream, operands=(event.handle, 0, 0, 0), **options)
        return event

    def stream_wait(self, stream, event, **options):
        stream.enqueue(event.done_at, 0)
        self.call("cuStreamWaitEvent", stream=stream, operands=(event.handle, 0, 0, 0), **options)

    def sync(self, what=None, **options):
        """Waits for a stream, an event, or else the whole device."""
        if isinstance(what, Stream):
            self.call("cuStreamSynchronize", until=what.ready_at(), stream=what, **options)
        elif isinstance(what, Event):
            operands = what.handle, 0, 0, 0
            self.call("cuEventSynchronize", until=what.done_at, operands=operands, **options)
        else:
            self.call("cuCtxSynchronize", until=self.context.idle_at(), **options)

    # Kernels.

    def launch(
        self,
        kernel,
        ns=10 * US,
        stream=None,
        *,
        grid=1024,
        block=256,
        shared_bytes=0,
        local_bytes=0,
        prints=False,
        delay=0,
        recorded=True,
        **options,
    ):
        """Launches a kernel that runs for `ns`. The default shape fills the GPU.

        It starts `delay` later than it could. If not `recorded`, it runs but leaves no GPU record.
        Nor does it if it is `counted`, but the recording then says so. With a `result` it is
        refused.
        """
        stream = stream or self.legacy
        sizes = dim3(grid), dim3(block), shared_bytes, local_bytes
        shape = self.recording.shape(kernel, *sizes, ns)
        if prints:
            self._add(Kind.PRINTER, texts=[kernel])
        if options.get("result"):
            self.call("cuLaunchKernel", stream=stream, shape=shape, **options)
            return

        until = self._let_in_at() + options.get("takes", CALL_NS)
        span = stream.enqueue(until, ns, delay)
        if self.program.settings.get("CUDA_LAUNCH_BLOCKING") == "1":
            until = stream.idle_at
        self.call("cuLaunchKernel", until=until, stream=stream, shape=shape, **options)
        if recorded and not options.get("counted"):
            self._add_work(Kind.KERNEL, stream, span, shape)

    # Memory.

    def malloc(self, size, memory=DEVICE, **options):
        names = {DEVICE: "cuMemAlloc", PINNED: "cuMemHostAlloc", MANAGED: "cuMemAllocManaged"}
        buffer = Buffer(self.program.new_address(), memory)
        self.call(names[memory], operands=(buffer.address, 0, size, 0), **options)
        return buffer

    def free(self, buffer=None, **options):
        """Without a buffer, it frees device memory whose allocation the recording lacks."""
        buffer = buffer or Buffer(self.program.new_address(), DEVICE)
        name = "cuMemFreeHost" if buffer.memory == PINNED else "cuMemFree"
        self.call(name, until=self.context.idle_at(), operands=(buffer.address, 0, 0, 0), **options)
        self.context.locked_until = self.now

    def upload(self, size, stream=None, **options):
        """With a stream it is the Async form. See _copy for the options."""
        self._copy("cuMemcpyHtoD", UPLOAD, size, stream, **options)

    def download(self, size, stream=None, **options):
        self._copy("cuMemcpyDtoH", DOWNLOAD, size, stream, **options)

    def copy_on_device(self, size, stream=None, **options):
        self._copy("cuMemcpyDtoD", ON_DEVICE, size, stream, **options)

    def _copy(self, name, direction, size, stream, *, host=None, ns=None, **options):
        """`host` is a pinned Buffer, or None for pageable memory. The transfer lasts `ns`."""
        is_async = stream is not None
        stream = stream or self.legacy
        host = host or Buffer(self.program.new_address(), PAGEABLE)
        memory = DEVICE if direction == ON_DEVICE else host.memory
        if ns is None:
            ns = US + size // COPY_BYTES_PER_NS

        is_staged = direction == UPLOAD and size <= STAGING_BYTES
        waits = memory != DEVICE and (not is_async or (memory == PAGEABLE and not is_staged))
        until = self._let_in_at() + CALL_NS
        span = stream.enqueue(until, ns)
        if waits:
            until = self.context.locked_until = stream.idle_at

        ends = self.program.new_address(), host.address  # the destination and the source
        if direction == DOWNLOAD:
            ends = ends[::-1]
        if is_async:
            name += "Async"
        self.call(name, until=until, stream=stream, operands=(*ends, size, 0), **options)
        self._add_work(Kind.COPY, stream, span, size=size, direction=direction, memory=memory)

    def memset(self, size, stream=None, *, ns=US, **options):
        """Sets device memory, in the Async form."""
        stream = stream or self.legacy
        until = self._let_in_at() + CALL_NS
        span = stream.enqueue(until, ns)
        operands = self.program.new_address(), 0, size, 0
        self.call("cuMemsetD8Async", until=until, stream=stream, operands=operands, **options)
        self._add_work(Kind.MEMSET, stream, span, size=size, memory=DEVICE)


# Above Linux's limit. whywait leaves a recording unsealed while a process with its id is running.
FIRST_PID = 5_001_000


class Program(Thread):
    """A process, and its main thread.

    `source` is the file that its lines are in, and decides the language. `settings` are variables
    such as CUDA_LAUNCH_BLOCKING. `modules` are loaded though no stack shows them, as libmpi.so.
    """

    # Holds the files that tests give no folder for, until the tests end.
    scratch = tempfile.TemporaryDirectory(prefix="made-up-")

    def __init__(self, source="main.cu", *, rank=None, devices=None, settings=None, modules=()):
        devices = devices or [Device()]
        pid = FIRST_PID + 1000 * (rank or 0)
        self.source = f"/work/{source}"
        self.settings = settings or {}
        self.recording = Recording(pid)
        self.contexts = [Context(index + 1) for index in range(len(devices))]
        self.threads = []
        self.correlation = 0
        self.last_address = 0
        self.line_stacks = {}
        self.has_ended = False

        sees_clocks = 2
        process = 0, pid, -1 if rank is None else rank
        self.recording.add(Kind.PROCESS, "qii", *process, texts=["host", "app"], flags=sees_clocks)
        super().__init__(self, "main", now=0)

        for name, value in self.settings.items():
            self._add(Kind.SETTING, texts=[f"{name}={value}"])
        for index, device in enumerate(devices):
            limits = 9, 0, device.sms, 2048, 32, 65536, 228 * KiB, 1024, 227 * KiB  # an H100's
            self._add(Kind.CONTEXT, "11I", index + 1, index, *limits, texts=[device.name])
            if device.identity:
                self._add(Kind.DEVICE, "3Q", 0, index, device.identity)
        for path in modules:
            self.recording.module(path)

    def line(self, number, text=""):
        """A line of the program's main function, for `at=`."""
        return Frame("main", self.source, number, text)

    def stack_of_line(self, number):
        """Remembered, since loops ask for it a hundred thousand times."""
        place = self.source, number
        if place not in self.line_stacks:
            self.line_stacks[place] = self.recording.stack([self.line(number)])
        return self.line_stacks[place]

    def new_address(self):
        self.last_address += 1 << 36
        return self.last_address

    def drop_records(self, count):
        self._add(Kind.DROPPED, "Q", count)

    def exit(self, status=0):
        """Ends the program now, whatever the GPU is doing."""
        self._add(Kind.EXIT, "q", self.now)
        self._end(status, 0)

    def kill(self, number=signal.SIGTERM):
        """Ends it by a signal. To let a stuck thread hang for a while first, call compute()."""
        for thread in self.threads:
            if thread.open_call:
                start, fields = thread.open_call
                self._add(Kind.OPEN_CALL, "qqQ6I5Q", start, self.now, *fields, thread.id)
        self._end(0, number)

    def _end(self, status, signal_number):
        self._add(Kind.ALIVE, "q", self.now)
        self._add(Kind.OUTCOME, "qii", self.now, status, signal_number)
        self._add(Kind.SEALED)
        self.has_ended = True

    def save(self, folder=None):
        """Writes the recording, and returns its path. A program that has not ended exits first."""
        if not self.has_ended:
            self.exit()
        path = Path(folder or tempfile.mkdtemp(dir=self.scratch.name)) / f"{self.id}.wwt"
        self.recording.write(path)
        return path
