"""Idling inside a tensor framework: its threads, its loaders and the libraries below it."""

import pytest
from made_up import GIL, LOCK, MS, POLL, US, Frame, Program, either_side, findings, mentions, only

PACKAGES = "/env/lib/python3.12/site-packages"
DATALOADER = f"{PACKAGES}/torch/utils/data/dataloader.py"
NEXT = [Frame("_try_get_data", DATALOADER, 1250), Frame("__next__", DATALOADER, 700)]
START = [Frame("_get_iterator", DATALOADER, 430), Frame("__iter__", DATALOADER, 500)]


def native(library, *functions):
    return [Frame(function, module=f"/env/lib/{library}.so") for function in functions]


ADD = native("libtorch_cpu", "at::native::add")
PLAN = native("libcudnn_graph", "cudnn::backend::ExecutionPlan::finalize_internal")


def idle_ns(found, cause):
    return sum(entry["ns"] for entry in found["budget"]["idle"] if entry["cause"] == cause)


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
