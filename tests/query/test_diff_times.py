"""`diff` on times: the change in a step, its splits, the noise, the gate and the gain."""

import json
import sys

import pytest
from loops import loop, timed, training
from made_up import MS, US, Device, Frame, KiB, Program, either_side, mentions
from paths import DATA, ROOT

sys.path.append(str(ROOT / "tests/job"))
import made_up_job


def near(ns):
    return pytest.approx(ns, rel=0.02, abs=20 * US)


def changed(parts, key="name"):
    """The changes of 0.1 ms or more."""
    return {part[key]: part["change_ns"] for part in parts if abs(part["change_ns"]) >= 100 * US}


def moves(found):
    """(old line, new line) of each line that takes time."""
    return {
        tuple(line[side] and line[side]["line"] for side in ("old_site", "new_site"))
        for line in found["budget"]["lines"]
        if max(line["old_ns"], line["new_ns"]) > 100 * US
    }


@pytest.fixture
def baseline(whywait, tmp_path):
    def write(*traces):
        whywait("report", "--json", "baseline.json", *traces)
        return tmp_path / "baseline.json"

    return write


# The splits


@pytest.mark.parametrize("form", ["trace", "baseline", "slices"])
def test_a_slower_step_is_split_three_ways(diff, baseline, form):
    old = training(steps=100)
    new = training(backward=19 * MS, host=5 * MS, shift=7, steps=150)
    env = {"WHYWAIT_SLICE": 60} if form == "slices" else {}
    found = diff(baseline(old) if form == "baseline" else old, new, env=env)

    budget = found["budget"]
    assert (budget["per"], budget["clear"], found["warnings"]) == ("step", True, [])
    assert (budget["old_ns"], budget["new_ns"]) == (near(10 * MS), near(30 * MS))
    assert budget["change_percent"] == pytest.approx(200, abs=2)

    assert changed(budget["entries"]) == {"compute": near(15 * MS), "host-code": near(5 * MS)}
    assert changed(budget["kernels"]) == {"backward": near(15 * MS)}
    assert changed(budget["lines"], "mostly") == {
        "backward": near(15 * MS),
        "host-code": near(5 * MS),
    }
    assert budget["lines"][0]["source"] == "loss.backward()"
    assert moves(found) == {(None, 17), (11, 18), (12, 19)}


def test_more_launches_are_put_down_to_their_own_line(diff):
    def with_tiny(count):
        def step(p, _):
            p.launch("begin", US, at=2)
            for _ in range(300):
                p.launch("old", US, takes=5 * US, at=p.line(3, "update()"))
            for _ in range(count):
                p.launch("added", US, takes=5 * US, at=p.line(4, "clip()"))
            p.download(4, at=5)

        return loop(step, steps=20)

    budget = diff(with_tiny(20), with_tiny(220))["budget"]
    assert changed(budget["lines"], "source") == {"clip()": near(budget["change_ns"])}
    assert budget["lines"][0]["mostly"] == "launch-bound"
    (added,) = (kernel for kernel in budget["kernels"] if kernel["name"] == "added")
    assert (added["old_count"], added["new_count"]) == (20, 220)


def test_the_recorders_own_cost_is_taken_out(diff, report):
    trace = DATA / "workloads/heat.wwt"
    budget, own = diff(trace, trace)["budget"], report(trace)

    overhead_ns = own["budget"]["overhead_ns"] / own["steps"]["count"]
    assert budget["old_overhead_ns"] == pytest.approx(overhead_ns, abs=2) != 0
    assert budget["old_ns"] == pytest.approx(own["steps"]["mean_ns"] - overhead_ns, abs=2)
    assert (budget["change_ns"], budget["clear"]) == (0, False)


@pytest.mark.parametrize("name", ["training.json.gz", "scratch_free.sqlite.gz"])
def test_an_imported_trace_equals_its_baseline(diff, baseline, name):
    budget = diff(baseline(DATA / name), DATA / name)["budget"]
    assert budget["old_ns"] > 0 and budget["kernels"]
    assert {
        part["change_ns"] for key in ("entries", "lines", "kernels") for part in budget[key]
    } == {0}


@pytest.mark.parametrize("on_gpu", [False, True])
def test_a_job_with_a_late_rank(diff, tmp_path, on_gpu):
    for name, sleeps in ("old", None), ("new", {2: 8 * MS}):
        (tmp_path / name).mkdir()
        for p in made_up_job.training(on_gpu, sleeps).ranks:
            p.save(tmp_path / name)

    # One rank of four sleeps, and three wait for it.
    budget = diff("old", "new")["budget"]
    assert budget["change_ns"] == pytest.approx(8 * MS, rel=0.05)
    by_line = {line["new_site"]["line"]: line["change_ns"] for line in budget["lines"][:2]}
    assert by_line == pytest.approx({30: 6 * MS, 10: 2 * MS}, rel=0.1)

    gain = diff("new", "old")["gain"]
    assert "straggler" in [fixed["cause"] for fixed in gain["fixed"]]
    assert gain["promised_ns"] == pytest.approx(gain["real_ns"], rel=0.1)


def once(ns, launches=1):
    p = Program()
    for number in range(launches):
        p.launch(f"solve_{number}" if number else "solve", ns, at=3)
    p.sync(at=4)
    return p.save()


def test_runs_without_a_loop_are_compared_whole(diff):
    budget = diff(once(100 * MS), once(150 * MS))["budget"]
    assert (budget["per"], budget["change_ns"], budget["noise_ns"]) == ("span", 50 * MS, None)


@either_side("inside", 8800 * US, 9200 * US)
def test_a_range_with_nine_tenths_of_each_step_stands_for_the_whole_step(diff, inside, above):
    def step(p, _):
        with p.range("forward"):
            p.launch("forward", inside, at=3)
            p.download(4, at=4)
        p.compute(10 * MS - inside, at=5)

    run = loop(step, steps=200)
    budget = diff("--range", "forward", run, run)["budget"]
    assert budget["new_ns"] == pytest.approx(10 * MS if above else inside, rel=0.01)


def test_a_range_within_each_step_is_compared_by_itself(diff):
    def with_times(inside, outside):
        def step(p, _):
            with p.range("forward"):
                p.launch("forward", inside, at=3)
                p.download(4, at=4)
            p.compute(outside, at=5)

        return loop(step)

    found = diff("--range", "forward", with_times(4 * MS, 6 * MS), with_times(5 * MS, 20 * MS))
    assert found["budget"]["change_percent"] == pytest.approx(25, abs=1)


def test_a_baseline_from_before_the_kernels_were_listed(diff, baseline):
    path = baseline(training())
    old = json.loads(path.read_text())
    del old["budget"]["work"], old["budget"]["launch_gaps"], old["steps"]["deviation_ns"]
    path.write_text(json.dumps(old))

    budget = diff(path, training(backward=9 * MS))["budget"]
    assert changed(budget["entries"]) == {"compute": near(5 * MS)}
    assert (budget["kernels"], budget["noise_ns"]) == ([], None)


# Lines that moved


def lines_of(*lines):
    """Each is (number, text, kernel)."""

    def step(p, _):
        for number, text, kernel in lines:
            p.launch(kernel, MS, at=p.line(number, text))

    return loop(step)


BEFORE = (3, "a()", "first"), (4, "b()", "second"), (5, "a()", "third")


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ([(9, " a( )", "third"), (10, "b()", "second"), (11, "a()", "first")], [11, 10, 9]),
        ([(8, "a()", "first"), (9, "c()", "second"), (10, "a()", "third")], [8, 9, 10]),
        ([(8, "a()", "first"), (9, "c()", "other"), (10, "a()", "third")], [8, 9, 10]),
        ([(8, "a()", "first"), (10, "a()", "third"), (20, "c()", "other")], [8, None, 10]),
    ],
    ids=["swapped", "edited", "rewritten", "replaced"],
)
def test_lines_are_paired_after_an_edit(diff, after, expected):
    pairs = dict(moves(diff(lines_of(*BEFORE), lines_of(*after))))
    assert [pairs[number] for number, _, _ in BEFORE] == expected


def test_an_edited_line_is_paired_though_its_function_has_another_name(diff):
    def within(function, line, text):
        def step(p, _):
            p.launch("first", MS, at=Frame(function, "/work/main.cu", line, text))
            p.download(4, at=50)

        return loop(step)

    assert moves(diff(within("f", 3, "a()"), within("g", 9, "b()"))) == {(3, 9)}


def test_lines_are_paired_without_their_text(diff):
    found = diff(training(host=MS, texts=False), training(host=MS, texts=False, shift=1))
    assert moves(found) == {(10, 11), (11, 12), (12, 13)}


# Noise


def test_the_noise_is_that_of_the_two_means(diff):
    found = diff(timed(9 * MS, 11 * MS, steps=201), timed(8 * MS, 12 * MS, steps=201))
    old, new = found["old"]["steps"], found["new"]["steps"]
    assert (old["deviation_ns"], new["deviation_ns"]) == (near(MS), near(2 * MS))
    assert found["budget"]["noise_ns"] == near(1.97 * (5 / 200) ** 0.5 * MS)


@either_side("more", 400 * US, 450 * US)
def test_a_change_within_the_noise_is_not_clear(diff, more, above):
    budget = diff(timed(8500 * US, 11500 * US), timed(8500 * US + more, 11500 * US + more))[
        "budget"
    ]
    assert 400 * US < budget["noise_ns"] < 450 * US
    assert budget["clear"] == above


@either_side("more", 199 * US, 201 * US)
def test_nor_is_one_that_any_two_runs_show(diff, more, above):
    assert diff(timed(10 * MS), timed(10 * MS + more))["budget"]["clear"] == above


# The gate


@either_side("more", 499 * US, 501 * US)
def test_the_gate_on_a_slower_step(whywait, more, above):
    old, new = timed(10 * MS), timed(10 * MS + more, steps=125)
    done = whywait("diff", "--fail-slower", "5%", old, new, status=int(above))
    assert ("a step is 5.0% slower, and --fail-slower allows 5%" in done.stderr) == above
    whywait("diff", "--fail-slower", "0", new, old)


def test_the_gate_passes_nothing_that_it_cannot_judge(whywait, tmp_path):
    (tmp_path / "early.json").write_text('{"schema": 1, "findings": []}')
    assert "cannot be compared" in whywait("diff", "early.json", timed(MS)).stdout
    done = whywait("diff", "--fail-slower", "5", "early.json", timed(MS), status=2)
    assert "needs a budget" in done.stderr

    p = Program()
    p.launch("solve", MS)
    p.sync()
    p.drop_records(5)
    words = "diff", "--fail-slower", "5", once(MS), p.save()
    assert "--allow-incomplete" in whywait(*words, status=1).stderr
    whywait(*words, "--allow-incomplete")

    for percent in "much", "-1", "%":
        assert (
            "--fail-slower" in whywait("diff", "--fail-slower", percent, "a", "b", status=2).stderr
        )


# The gain


def with_scratch(*waits):
    """Each step frees a buffer behind its kernel, and then computes for one of these times."""

    def step(p, number):
        ns = waits[number % len(waits)]
        scratch = p.malloc(4 * KiB, at=2) if ns else None
        p.launch("step", 10 * MS, at=3)
        if ns:
            p.free(scratch, at=p.line(4, "cudaFree(scratch);"))
        p.compute(ns or 4 * MS)

    return loop(step, steps=100)


@pytest.mark.parametrize("as_baseline", [False, True])
def test_the_promised_gain_stands_beside_the_real_one(diff, whywait, baseline, as_baseline):
    old, new = with_scratch(4 * MS), with_scratch(0)
    old = baseline(old) if as_baseline else old

    gain = diff(old, new)["gain"]
    assert (gain["promised_ns"], gain["real_ns"]) == (near(4 * MS), near(4 * MS))
    assert [(fixed["cause"], fixed["site"]["line"]) for fixed in gain["fixed"]] == [("free", 4)]

    text = whywait("diff", old, new).stdout
    assert "For free at main.cu:4, the old report promised about 4.0 ms a step" in text
    assert "The real gain is 4.0 ms" in text


@pytest.mark.parametrize(("headline_ns", "promised_ns"), [(200 * MS, 2 * MS), (10**13, 14 * MS)])
def test_no_promise_exceeds_the_old_headline_or_step(diff, baseline, headline_ns, promised_ns):
    path = baseline(with_scratch(4 * MS))
    old = json.loads(path.read_text())
    old["predicted_saving_ns"], old["findings"][0]["saving_in_span_ns"] = headline_ns, 10**13
    path.write_text(json.dumps(old))
    assert diff(path, with_scratch(0))["gain"]["promised_ns"] == near(promised_ns)


def test_what_is_left_of_a_finding_is_named(whywait):
    text = whywait("diff", with_scratch(4 * MS), with_scratch(MS)).stdout
    assert "The real gain is 3.0 ms (21%). The new report promises 1.0 ms more." in text


@either_side("left", 1900 * US, 2100 * US)
def test_a_finding_is_fixed_once_half_of_it_is_gone(diff, left, above):
    assert (diff(with_scratch(4 * MS), with_scratch(left))["gain"] is None) == above


def test_a_loss_without_a_remedy_promised_nothing(diff):
    def with_host(ns):
        def step(p, _):
            p.compute(ns, at=2)
            p.launch("step", 10 * MS, at=3)

        return loop(step, steps=100)

    found = diff(with_host(15 * MS), with_host(5 * MS))
    assert changed(found["budget"]["entries"]) == {"host-code": near(-5 * MS)}
    assert found["gain"] is None


@either_side("loss", 180 * US, 230 * US)
def test_a_small_finding_promised_nothing(diff, loss, above):
    assert (diff(with_scratch(loss), with_scratch(0))["gain"] is not None) == above


# Runs that are not comparable


def test_other_machines_and_tools_get_a_warning(diff, whywait):
    other = training(devices=[Device("Other GPU")])
    assert diff(training(), other)["warnings"] == ["the GPU was Made-up GPU, and is now Other GPU"]
    assert "warning: the runs may not be comparable" in whywait("diff", training(), other).stdout

    warnings = diff(DATA / "training.wwt", DATA / "training.json.gz")["warnings"]
    assert mentions(warnings, "recorded by whywait and the new by PyTorch")
    assert mentions(diff(once(MS), timed(MS))["warnings"], "only the new run has a loop")


@either_side("launches", 25, 26)
def test_runs_without_a_loop_must_do_about_the_same(diff, launches, above):
    warnings = diff(once(MS, 20), once(MS, launches))["warnings"]
    assert mentions(warnings, f"was 20 and is now {launches}") == above


def test_steps_that_change_on_the_way_get_a_warning(diff):
    drifting = timed(*[10 * MS] * 50, *[15 * MS] * 50, steps=100)
    assert mentions(diff(drifting, timed(10 * MS))["warnings"], "go from 10 ms to 15 ms")


def test_few_steps_get_a_warning(diff, baseline):
    path = baseline(training())
    for count in 4, 5:
        old = json.loads(path.read_text())
        old["steps"]["count"] = count
        path.write_text(json.dumps(old))
        assert mentions(diff(path, training())["warnings"], "from noise") == (count == 4)


def with_grids(*grids):
    def step(p, _):
        for number, grid in enumerate(grids):
            p.launch(f"k{number}", grid * US, grid=grid, at=3 + number)

    return loop(step, steps=100)


@pytest.mark.parametrize(
    ("grids", "warns"),
    [
        ((1200, 1200, 1000), True),
        ((1199, 1199, 1000), False),
        ((2000, 2000, 1000, 1000), False),
        ((2000,), False),
    ],
)
def test_another_problem_size_gets_a_warning(diff, baseline, grids, warns):
    found = diff(baseline(with_grids(*[1000] * len(grids))), with_grids(*grids))
    assert mentions(found["warnings"], "another batch size") == warns

    largest = found["budget"]["kernels"][0]
    assert (largest["old_size"], largest["new_size"]) == (1000 * 256, grids[0] * 256)


@either_side("shared", 2400 * US, 2600 * US)
def test_different_programs_get_a_warning(diff, shared, above):
    def program(own):
        def step(p, _):
            p.launch("fill", shared, at=3)
            p.launch(own, 10 * MS - shared, at=4)

        return loop(step)

    warnings = diff(program("solve"), program("train"))["warnings"]
    assert mentions(warnings, "different programs") != above


@pytest.mark.parametrize(
    ("launches", "steps", "warns"),
    [(18, 56, True), (17, 59, False), (20, 62, True), (20, 64, False)],
)
def test_a_loop_at_another_level_gets_a_warning(diff, launches, steps, warns):
    def program(launches, steps):
        def step(p, _):
            p.launch("begin", MS, at=2)
            for _ in range(launches - 2):
                p.launch("layer", MS, at=3)
            p.download(4, at=4)

        return loop(step, steps)

    warnings = diff(program(10, 100), program(launches, steps))["warnings"]
    assert mentions(warnings, "another loop") == warns
