"""Idling inside a tensor framework: its threads, its loaders and the libraries below it."""

import re

import pytest
from idle_loops import PACKAGES, idle_ns
from made_up import (
    GIL,
    LOCK,
    MS,
    PINNED,
    POLL,
    US,
    Frame,
    Program,
    either_side,
    findings,
    mentions,
    only,
)

DATALOADER = f"{PACKAGES}/torch/utils/data/dataloader.py"
NEXT = [Frame("_try_get_data", DATALOADER, 1250), Frame("__next__", DATALOADER, 700)]
START = [Frame("_get_iterator", DATALOADER, 430), Frame("__iter__", DATALOADER, 500)]


def native(library, *functions):
    return [Frame(function, module=f"/env/lib/{library}.so") for function in functions]


ADD = native("libtorch_cpu", "at::native::add")
PLAN = native("libcudnn_graph", "cudnn::backend::ExecutionPlan::finalize_internal")


def step(p, ns=2 * MS):
    p.launch("step", ns, at=20, via=ADD)
    p.sync(at=21)
    p.read_clock(at=22)


def training(before_step, steps=40):
    p = Program("train.py")
    for number in range(steps):
        before_step(p, number)
        step(p)
    return p.save()


# The way to the next launch.


@pytest.mark.parametrize(("line", "is_host_code"), [(20, False), (19, True)])
def test_a_sample_at_an_operators_own_line_is_the_way_to_its_launch(report, line, is_host_code):
    found = report(training(lambda p, _: p.compute(900 * US, at=line)))
    assert (idle_ns(found, "host-code") > 0) == is_host_code


@either_side("waking_ns", 990 * US, 1_010 * US)
def test_waking_autograds_thread_is_the_way_to_its_launch(report, waking_ns, above):
    p = Program("train.py")
    autograd = p.thread("pt_autograd_0")
    for _ in range(40):
        step(p, 10 * US)
        autograd.join(p)
        autograd.sleep(waking_ns, LOCK, at=native("libtorch_cpu", "torch::autograd::pop"))
        autograd.launch("backward", 10 * US, at=ADD)
        p.join(autograd)
    assert (idle_ns(report(p.save()), "host-code") > 0) == above


def test_a_sample_without_a_stack_goes_with_the_one_before(report):
    def load(p, _):
        p.compute(6 * MS, at=5, via=NEXT[1:])
        p.sleep(2 * MS, GIL, at=[])

    found = report(training(load))
    assert idle_ns(found, "input-bound") > 0 and idle_ns(found, "host-code") == 0


# Compiling.


@pytest.mark.parametrize(
    ("operator", "advice"),
    [("cudnn_attention_forward", "enable_cudnn_sdp"), ("cudnn_convolution", "drop_last")],
)
def test_cudnns_plans_for_new_shapes_are_compiling(report, operator, advice):
    def plan(p, number):
        if number in (20, 30):
            p.compute(50 * MS, at=8 + number)
            via = PLAN + native("libtorch_cuda", f"at::native::{operator}")
            p.call("cuLibraryLoadData", at=8 + number, via=via)

    found = report(training(plan))
    compiling = only(found, "compile")

    assert "cuDNN" in compiling["message"] and advice in compiling["fix"]
    assert compiling["saving_ns"] == pytest.approx(100 * MS, rel=0.03)
    assert not findings(found, "host-code")


def test_one_stray_stack_does_not_name_the_compiler(report):
    convolution = PLAN + native("libtorch_cuda", "at::native::cudnn_convolution")
    stray = native("libnvrtc", "nvrtcCompileProgram") + native("libcusparseLt", "any")

    def plan(p, number):
        for ms, via in [(30, convolution), (40, stray), (30, convolution)] * (number == 20):
            p.compute(ms * MS, at=8, via=via)
            p.call("cuLibraryLoadData", at=8, via=convolution)

    compiling = only(report(training(plan)), "compile")
    assert "cuDNN" in compiling["message"] and "drop_last" in compiling["fix"]


def test_compiling_below_a_package_needs_no_patch_of_it(report):
    attention = Frame("attend", f"{PACKAGES}/transformers/attention.py", 150)

    def plan(p, _):
        p.compute(50 * MS, at=5)
        p.call("cuLibraryLoadData", at=5, via=[*PLAN, *ADD, attention])

    assert not mentions(only(report(training(plan)), "compile")["details"], "patch")


def test_a_compiler_without_a_name(report):
    nvrtc = native("libnvrtc", "nvrtcCompileProgram")
    run = training(lambda p, number: p.compute(50 * MS if number == 20 else 0, at=5, via=nvrtc))
    assert "the program compiles" in only(report(run), "compile")["message"]


# Loaders.


@pytest.mark.parametrize(
    ("function", "cause"), [("ImageFile.load", "input-bound"), ("Image.save", "host-code")]
)
def test_reading_an_image_is_input_and_writing_one_is_not(report, function, cause):
    pillow = [Frame(function, f"{PACKAGES}/PIL/Image.py", 100)]
    assert only(report(training(lambda p, _: p.compute(5 * MS, at=5, via=pillow))), cause)


def test_another_loaders_workers_do_not_hold_a_faster_loop_back(report):
    def load(p, number):
        p.sleep(6 * MS, POLL, at=5, via=NEXT)
        if number == 30:
            p.sleep(20 * MS, POLL, at=9, via=NEXT)

    first = findings(report(training(load)), "input-bound")[0]
    assert first["site"]["line"] == 5
    assert first["saving_ns"] == pytest.approx(39 * 6 * MS, rel=0.05)


def test_fetching_a_ready_batch_is_no_wait_for_the_workers(report):
    fetch = [Frame("rebuild_storage_fd", f"{PACKAGES}/torch/multiprocessing/reductions.py", 540)]
    run = training(lambda p, _: p.sleep(3 * MS, POLL, at=5, via=fetch + NEXT))
    assert "pin_memory" in only(report(run), "input-bound")["fix"]


@either_side("restart_ns", 50 * MS, 70 * MS)
def test_where_starting_workers_is_most_of_the_wait_they_should_persist(report, restart_ns, above):
    def load(p, number):
        if number % 10 == 9:
            p.compute(restart_ns - 10 * MS, at=5, via=START)
            p.sleep(10 * MS, POLL, at=5, via=NEXT)
        else:
            p.sleep(7 * MS, POLL, at=5, via=NEXT)

    loader = only(report(training(load)), "input-bound")
    assert ("persistent_workers" in loader["fix"]) == above
    assert ("num_workers" in loader["fix"]) != above


def test_the_advice_on_a_loader_fits_the_whole_run_and_not_its_worst_slice(report):
    def load(p, number):
        p.sleep(7 * MS, POLL, at=5, via=NEXT)
        if number == 300:
            p.compute(2000 * MS, at=5, via=START)

    loader = only(report(training(load, steps=600), env={"WHYWAIT_SLICE": 100}), "input-bound")
    assert "cannot keep up" in loader["message"] and "num_workers" in loader["fix"]


# Graphs.


def launches(p, count=10, **options):
    for _ in range(count):
        p.launch("small", 2 * US, at=6, via=ADD, **options)
        p.compute(50 * US)


def test_a_librarys_look_up_of_its_kernel_does_not_end_a_graph(report):
    def gemms(p, _):
        for _ in range(20):
            p.call("cuKernelGetFunction", at=6, via=ADD)
            launches(p, 1)

    assert mentions(only(report(training(gemms)), "launch-bound")["details"], "(21 on average)")


@either_side("sizes", 9, 10)
def test_a_graph_needs_padding_if_ten_steps_bring_new_shapes(report, sizes, above):
    def grow(p, number):
        p.upload(8, at=5)
        launches(p, grid=100 + min(number, sizes))

    finding = only(report(training(grow)), "launch-bound")
    assert mentions(finding["details"], "pad") == finding["upper_bound"] == above


def test_a_graph_behind_a_slow_loader_says_what_it_gains_later(report):
    def load(p, number):
        p.sleep((number + 1) * 20 * MS - p.now, POLL, at=5, via=NEXT)
        launches(p, 100)

    finding = only(report(training(load)), "launch-bound")
    assert finding["saving_ns"] < 10 * MS
    (later,) = [detail for detail in finding["details"] if "other findings are fixed" in detail]
    assert 4 < float(later.split()[-4]) < 5.2 and later.endswith("ms a step")


@either_side("waits", 2, 3)
def test_more_than_two_waits_in_a_step_are_in_a_graphs_way(report, waits, above):
    def read(p, _):
        for line in range(waits - 1):
            launches(p)
            p.download(4, at=7 + line, via=ADD)
        launches(p)

    finding = only(report(training(read)), "launch-bound")
    assert mentions(finding["details"], "waits for the GPU 3 times") == above


def test_no_graph_is_advised_where_an_installed_solver_waits(report):
    solver = [*ADD, Frame("adapt", f"{PACKAGES}/solver/steps.py", 80)]

    def solve(p, _):
        for _ in range(5):
            launches(p)
            p.download(1, at=7, via=solver)

    found = report(training(solve))
    finding = only(found, "launch-bound")

    assert "graph" not in finding["fix"] and finding["upper_bound"]
    assert only(found, "readback")["package"] == "solver"


@pytest.mark.parametrize(("library", "count"), [("solver", 1), ("PyTorch", 1), ("CuPy", 0)])
def test_a_wait_in_a_package_is_suppressed_by_its_name_or_its_frameworks(
    report, tmp_path, library, count
):
    solver = [*ADD, Frame("adapt", f"{PACKAGES}/solver/steps.py", 80)]

    def solve(p, _):
        p.launch("residual", MS, at=6, via=ADD)
        p.download(1, at=7, via=solver)

    accepted = tmp_path / "whywait.supp"
    accepted.write_text(f"version 1\n\ncause readback\nlibrary {library}\nreason it must know\n")
    assert len(report("--suppressions", accepted, training(solve))["suppressed"]) == count


# What only looks like a problem of its own.

XLA = native("xla_cuda_plugin", "xla::gpu::GpuProfiler::Profile")
JAX_COMPILER = [Frame("compile_or_get_cached", f"{PACKAGES}/jax/_src/compiler.py", 500)]


def test_what_one_step_compiles_is_one_finding_with_its_autotuning(report, whywait):
    def evaluate(p, number):
        if number != 20:
            return
        for line in (5, 6):
            p.compute(100 * MS, at=line, via=JAX_COMPILER)
        for _ in range(20):
            p.free(p.malloc(8, PINNED, takes=2 * MS, at=6, via=XLA), at=6, via=XLA)
            p.compute(50 * US)

    run = training(evaluate)
    found = report(run)
    compiling = only(found, "compile")

    assert "JAX_COMPILATION_CACHE_DIR" in compiling["fix"] and "again" not in compiling["message"]
    assert compiling["saving_ns"] == pytest.approx(240 * MS, rel=0.03)
    assert not findings(found, "slow-alloc")
    assert re.search(r"Saves about 2\d\d ms \(", " ".join(whywait("report", run).stdout.split()))


def test_compiling_is_shown_at_a_line_though_a_thread_of_the_compiler_takes_longer(report):
    p = Program("train.py")
    worker = p.thread()
    for number in range(40):
        if number == 20:
            p.compute(100 * MS, at=5, via=JAX_COMPILER)
            p.memset(8, at=5, via=JAX_COMPILER)
            worker.join(p)
            worker.memset(8, at=XLA)
            worker.compute(300 * MS, at=XLA)
            worker.memset(8, at=XLA)
            p.join(worker)
        step(p)

    compiling = only(report(p.save()), "compile")
    assert compiling["site"]["line"] == 5
    assert compiling["saving_ns"] == pytest.approx(400 * MS, rel=0.03)


def test_compiling_for_each_new_length_is_no_warm_up(report):
    def plan(p, number):
        if number < 17:
            p.compute(40 * MS, at=5, via=PLAN)

    compiling = only(report(training(plan, steps=320)), "compile")
    assert compiling["severity"] == "warning"
    assert compiling["saving_ns"] == pytest.approx(11.5 * 40 * MS, rel=0.05)


@pytest.mark.parametrize(
    ("functions", "advice"),
    [
        (["c10::cuda::device_synchronize"], "drop torch.cuda.synchronize()"),
        (["memcpy_and_synchronize", "at::native::copy_kernel_cuda"], "non_blocking=True"),
        (["at::native::copy_kernel_cuda", "torch::autograd::THPVariable_getitem"], "use a slice"),
    ],
)
def test_a_needless_wait_is_advised_by_what_made_it(report, functions, advice):
    def wait(p, _):
        p.launch("before", MS, at=4, via=ADD)
        p.sync(at=5, via=native("libtorch_cuda", *functions))

    assert advice in only(report(training(wait)), "needless-sync")["fix"]


def test_a_backward_pass_that_an_autotuner_repeats_is_not_the_loop(report):
    bench = [
        Frame("do_bench", f"{PACKAGES}/triton/testing.py", 150),
        Frame("_bench", f"{PACKAGES}/triton/runtime/autotuner.py", 160),
    ]
    p = Program("train.py")
    autograd = p.thread("pt_autograd_0")
    for _ in range(200):
        p.launch("clear", 10 * US, at=5, via=bench)
        autograd.join(p)
        autograd.launch("backward", MS, at=ADD)
        p.join(autograd)
    p.sync(at=5, via=bench)
    for _ in range(20):
        step(p)
    assert report(p.save())["steps"]["count"] == 20


@pytest.mark.parametrize(
    ("name", "steps"),
    [
        ("iteration", 12),
        ("train_iter", 12),
        ("trainIter", 12),
        ("rewriter", 30),
        ("WRITER", 30),
        ("XlaPass:#name=dce,module=jit_train_step#", 30),
    ],
)
def test_which_names_of_ranges_mark_steps(report, name, steps):
    p = Program("train.py")
    for _ in range(12):
        with p.range(name):
            p.launch("marked", MS)
            p.sync()
    for _ in range(30):
        step(p)
    assert report(p.save())["steps"]["count"] == steps


def test_a_pools_thread_that_sleeps_waits_for_the_script(report):
    p = Program("train.py")
    p.launch("start", US, at=1)
    pool = p.thread("pool")
    worker = native("xla_cuda_plugin", "tsl::UnboundedWorkQueue::PooledThreadFunc")
    for _ in range(40):
        p.compute(5 * MS, at=5)
        pool.sleep(p.now - pool.now, LOCK, at=worker)
        pool.launch("step", 10 * US, at=worker)
    assert only(report(p.save()), "host-code")["site"]["line"] == 5


def test_a_generators_frame_without_callers_goes_with_its_neighbours(report):
    row = Frame("<genexpr>", f"{PACKAGES}/torch/utils/data/dataset.py", 200)

    def load(p, _):
        for _ in range(2):
            p.compute(2 * MS, at=[row])
            p.compute(2 * MS, at=5, via=[row, *NEXT[1:]])

    assert only(report(training(load)), "input-bound")["site"]["line"] == 5


def test_rows_of_a_tensor_are_indexed_by_the_batch(report):
    row = Frame("TensorDataset.__getitem__", f"{PACKAGES}/torch/utils/data/dataset.py", 200)
    run = training(lambda p, _: p.compute(5 * MS, at=5, via=[row, *NEXT[1:]]))
    assert "BatchSampler" in only(report(run), "input-bound")["fix"]


def test_workers_must_keep_up_with_their_own_phase(report):
    def load(p, number):
        p.compute(9 * MS, at=5, via=NEXT[1:])
        if number == 20:
            p.launch("other_phase", 900 * MS, at=9)

    assert "6 workers would keep up" in only(report(training(load)), "input-bound")["details"]


@pytest.mark.parametrize("caller", ["CachingHostAllocatorImpl::allocate", "wait_for_it"])
def test_the_pinned_allocators_look_at_its_buffers_is_no_wait(report, caller):
    p = Program("train.py")
    p.launch("step", 5 * MS)
    event = p.record_event()
    via = native("libtorch_cuda", f"at::{caller}")
    while p.now < 6 * MS:
        result = 600 if p.now < event.done_at else 0
        p.call("cuEventQuery", operands=(event.handle, 0, 0, 0), result=result, at=5, via=via)
        p.compute(500 * US)
    assert bool(findings(report(p.save()), "sync")) == (caller == "wait_for_it")


def test_compiling_is_found_in_slices_that_one_step_holds(report):
    def tune(p, number):
        for _ in range(1000 if number == 300 else 0):
            p.launch("candidate", US, at=5, via=XLA)
            p.compute(MS, at=5, via=XLA)

    found = report(training(tune, steps=600), env={"WHYWAIT_SLICE": 200})
    assert only(found, "compile")["saving_ns"] == pytest.approx(1000 * MS, rel=0.05)
