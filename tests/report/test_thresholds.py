"""Each number that decides what the terminal shows, from both sides."""

import pytest
from made_up import MS, SECOND, US, Frame, Program, either_side
from terminal import on_a_terminal


def free_then_compute(kernel_ns, host_ns, *, total_ns=0, at=10):
    """A free waits for a kernel, and then the GPU idles. The fix saves the shorter of the two."""
    p = Program()
    p.launch("step", kernel_ns)
    p.free(at=at)
    p.compute(host_ns)
    p.launch("rest", max(US, total_ns - kernel_ns - host_ns))
    p.sync()
    return p.save()


@pytest.fixture
def terminal(whywait):
    def text(trace, *options, columns=0):
        return whywait("report", *options, trace, env={"COLUMNS": columns}).stdout

    return text


@either_side("warnings", 9, 10)
def test_8_findings_are_shown_beside_the_longest_wait(terminal, warnings, above):
    p = Program()
    for line in range(1, warnings + 1):
        p.launch("step", 10 * MS)
        p.free(at=line)
        p.compute(10 * MS)
    p.launch("last")
    p.sync()

    text = terminal(p.save())
    assert text.count("warning[free]") == 9
    assert ("1 warning" in text.splitlines()[-1]) == above


@either_side("saving_ns", 4800 * US, 5200 * US)
def test_a_saving_is_a_percentage_from_half_a_percent(terminal, saving_ns, above):
    text = terminal(free_then_compute(20 * MS, saving_ns, total_ns=SECOND), "--all")
    assert ("Saves about 5.2 ms (1%)" if above else "Saves only 4.8 ms here") in text


@either_side("saving_ns", 900 * US, 1100 * US)
def test_a_saving_is_named_from_1_ms(terminal, saving_ns, above):
    text = terminal(free_then_compute(20 * MS, saving_ns, total_ns=SECOND), "--all")
    assert ("Saves only 1.1 ms here" if above else "gains next to nothing") in text


@either_side("idle_ns", 900 * US, 1100 * US)
def test_idle_time_is_named_from_1_ms(terminal, idle_ns, above):
    assert ("then sat idle" in terminal(free_then_compute(20 * MS, idle_ns), "--all")) == above


@either_side("idle_ns", 10 * MS, 12 * MS)
def test_idle_time_is_named_from_a_tenth_of_the_saving(terminal, idle_ns, above):
    """The gap after the free ends at the next launch. The fix saves 100 ms more than that."""
    p = Program()
    p.launch("step", 300 * MS)
    p.free(at=10)
    p.compute(idle_ns)
    p.launch("short", US)
    p.compute(100 * MS)
    p.sync()

    assert ("then sat idle" in terminal(p.save(), "--all")) == above


def caret_indent(terminal, indent, columns):
    """How far the caret is indented, for a call that is `indent` deeper than the line before it."""
    p = Program()
    p.launch("step", 10 * MS, at=Frame("main", p.source, 9, "for (;;)"))
    p.free(at=Frame("main", p.source, 10, " " * indent + "cudaFree(p);"))

    (line,) = [line for line in terminal(p.save(), columns=columns).splitlines() if "^" in line]
    return line.index("^") - len("      | ")


@pytest.mark.parametrize(("indent", "expected"), [(7, 7), (8, 8), (9, 8)])
def test_the_caret_follows_8_columns_of_indentation(terminal, indent, expected):
    assert caret_indent(terminal, indent, columns=100) == expected


@either_side("columns", 59, 60)
def test_the_caret_is_indented_from_60_columns(terminal, columns, above):
    assert caret_indent(terminal, 4, columns) == (4 if above else 0)


def trace_with_a_long_word():
    return free_then_compute(20 * MS, 10 * MS, at=Frame("f" * 300, "/work/main.cu", 10))


def widest_line(text):
    return max(len(line) for line in text.splitlines() if "= run: " not in line)


@pytest.mark.parametrize(("columns", "expected"), [(19, 20), (21, 21)])
def test_lines_have_at_least_20_columns(terminal, columns, expected):
    assert widest_line(terminal(trace_with_a_long_word(), columns=columns)) == expected


@pytest.mark.parametrize(("window", "expected"), [(119, 119), (121, 120)])
def test_a_window_is_filled_up_to_120_columns(window, expected):
    text = on_a_terminal("report", trace_with_a_long_word(), columns=window, NO_COLOR="1")
    assert widest_line(text) == expected
