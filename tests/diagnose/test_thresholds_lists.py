"""The limits on what a finding lists, and on a file of suppressions."""

from made_up import MS, Frame, Program, either_side, mentions, only

ILLEGAL_ADDRESS = 700


def run_with_a_free(**options):
    p = Program()
    p.launch("step", MS)
    p.free(**options)
    return p.save()


def own_frames(count):
    return [Frame(f"level_{line}", "/work/main.cu", line) for line in range(1, count + 1)]


@either_side("kernels", 5, 6)
def test_a_wait_lists_5_kernels(report, kernels, above):
    p = Program()
    for index in range(kernels):
        p.launch(f"step_{index}", MS)
    p.sync()
    listed = len(only(report(p.save()), "sync")["waited_for"])
    assert listed == (kernels - 1 if above else kernels)


@either_side("depth", 48, 49)
def test_a_stack_has_48_frames(report, depth, above):
    stack = only(report(run_with_a_free(at=own_frames(depth))), "free")["stack"]
    assert len(stack) == (depth - 1 if above else depth)


@either_side("depth", 24, 25)
def test_a_stack_keeps_the_24_library_frames_nearest_to_the_user(report, depth, above):
    library = [Frame(f"c10::level_{n}", module="/opt/torch/libc10.so") for n in range(depth)]
    stack = only(report(run_with_a_free(via=library)), "free")["stack"]
    assert stack[0]["function"] == ("c10::level_1" if above else "c10::level_0")


def test_the_terminal_names_2_callers(whywait):
    text = whywait("report", run_with_a_free(at=own_frames(4))).stdout
    assert "from main.cu:2, from main.cu:3" in text
    assert "main.cu:4" not in text


@either_side("suspects", 8, 9)
def test_a_fault_names_8_suspects(report, suspects, above):
    p = Program()
    for index in range(suspects):
        p.launch(f"step_{index + 1}", recorded=False)
    p.sync(result=ILLEGAL_ADDRESS)

    details = only(report(p.save()), "device-fault")["details"]
    assert mentions(details, "step_8()")
    assert mentions(details, "and more") == above


@either_side("length", 1000, 1001)
def test_a_line_of_suppressions_may_have_1000_bytes(whywait, tmp_path, length, above):
    (tmp_path / "s").write_text("version 1\n" + "#" * length)
    done = whywait("report", "--suppressions", "s", run_with_a_free(), status=2 if above else 0)
    assert ("the line is longer" in done.stderr) == above


@either_side("digits", 9, 10)
def test_a_line_number_in_suppressions_may_have_9_digits(whywait, tmp_path, digits, above):
    (tmp_path / "s").write_text(f"version 1\nline {'9' * digits}\nreason known")
    done = whywait("report", "--suppressions", "s", run_with_a_free(), status=2 if above else 0)
    assert ("takes a number" in done.stderr) == above
