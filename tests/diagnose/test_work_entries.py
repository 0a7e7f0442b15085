"""The budget's time by kernel and line, and the spread of the steps."""

import statistics

import pytest
from made_up import MS, US, Frame, MiB, Program


def entries(report):
    return {(e["name"], e["site"]["line"]): e for e in report["budget"]["work"]}


def test_kernels_are_summed_by_name_and_line(report):
    p = Program()
    for kernel in "void each<4, Add<float> >(int)", "void each<2, Add<double> >(int)":
        p.launch(kernel, 3 * MS, at=p.line(5, "x += y"))
    p.launch("void each<4, Mul<float> >(int)", 2 * MS, at=5)
    p.launch("void each<4, Mul<float> >(int)", 1 * MS, at=6)
    p.download(MiB, ns=4 * MS, at=7)

    found = entries(report(p.save()))
    assert {key: (e["class"], e["count"], e["ns"]) for key, e in found.items()} == {
        ("each<Add>", 5): ("compute", 2, 6 * MS),
        ("each<Mul>", 5): ("compute", 1, 2 * MS),
        ("each<Mul>", 6): ("compute", 1, 1 * MS),
        ("copy to the host", 7): ("transfer", 1, 4 * MS),
    }
    assert found["each<Add>", 5]["source"] == "x += y"
    assert found["each<Add>", 5]["longest_ns"] == 3 * MS


def test_a_hidden_kernel_has_no_share(report):
    p = Program()
    first, second = p.stream(blocking=False), p.stream(blocking=False)
    p.launch("long", 10 * MS, first, at=1)
    p.launch("short", 4 * MS, second, at=2)
    p.sync()

    found = entries(report(p.save()))
    assert (found["short", 2]["ns"], found["short", 2]["run_ns"]) == (0, 4 * MS)
    assert found["long", 1]["ns"] == 10 * MS


def test_the_backward_pass_goes_to_the_line_that_called_it(report):
    first_gradient = [Frame("_make_grads", "/env/site-packages/torch/autograd/__init__.py", 220)]
    p = Program("train.py")
    autograd = p.thread("pt_autograd_0")
    for line, launches in (7, 10), (9, 30):
        p.launch("ones", US, at=line, via=first_gradient)
        autograd.join(p)
        for _ in range(launches):
            autograd.launch("gradient", US, at=[], takes=5 * US)
        p.join(autograd)

    found = report(p.save())
    assert [entries(found)["gradient", line]["count"] for line in (7, 9)] == [10, 30]
    gaps = {gap["site"]["line"]: gap["ns"] for gap in found["budget"]["launch_gaps"]}
    assert gaps[9] == pytest.approx(3 * gaps[7], rel=0.05)


def test_the_steps_deviation(report):
    lengths = [9 * MS, 10 * MS, 11 * MS, 10 * MS] * 50
    p = Program()
    for ns in lengths:
        p.launch("step", ns)
        p.sync()

    steps = report(p.save())["steps"]
    assert steps["deviation_ns"] == pytest.approx(statistics.stdev(lengths), rel=0.02)
