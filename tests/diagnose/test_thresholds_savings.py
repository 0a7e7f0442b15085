"""The numbers behind savings: hidden waits, fixes that pay only together, and how many replays."""

from made_up import CALL_NS, MS, US, Device, Program, either_side, findings, mentions, only

# A replay takes the recorder's time out of each call.
RECORDER_NS = 1400


def finish(p):
    p.launch("last")
    p.sync()
    return p.save()


def at_line(found, line):
    (finding,) = (f for f in found["findings"] if f["site"]["line"] == line)
    return finding


def partners(found, line):
    """The lines of the findings that the one at `line` pays with."""
    return sorted(int(text.split(":")[1].split()[0]) for text in at_line(found, line)["pays_with"])


def keep_apart(p):
    """A wait that must stay, so that no saving before it depends on one after it."""
    p.sync()
    p.read_clock()


# Waits that an earlier wait hides.


@either_side("pending_ns", 19 * US, 21 * US)
def test_a_hidden_wait_counts_if_20_us_of_work_would_be_pending(report, pending_ns, above):
    p = Program()
    p.launch("step", MS)
    p.free(at=1)
    p.compute(MS - pending_ns + 2 * RECORDER_NS)
    p.free(at=2)
    lines = [finding["site"]["line"] for finding in findings(report(finish(p)), "free")]
    assert lines == ([1, 2] if above else [1])


@either_side("copies", 7, 8)
def test_a_hidden_wait_names_the_kernel_behind_up_to_7_copies(report, copies, above):
    p = Program()
    p.launch("step", MS)
    for _ in range(copies):
        p.upload(16)
    p.free()
    (awaited,) = only(report(finish(p)), "free")["waited_for"]
    assert awaited["name"] == ("a copy to the GPU" if above else "step")


# Fixes that pay only together.


def two_frees(p, first, second, *, after_ns):
    """Fixing either alone wins nothing, and fixing both wins `after_ns`."""
    p.launch("step", 2 * after_ns)
    p.free(at=first)
    p.free(at=second)
    p.compute(after_ns)
    p.launch("next")


@either_side("saving_ns", 980 * US, 1020 * US)
def test_partners_are_named_for_a_saving_of_1_ms(report, saving_ns, above):
    p = Program()
    two_frees(p, 1, 2, after_ns=saving_ns)
    assert partners(report(finish(p)), 1) == ([2] if above else [])


@either_side("alone_ns", 49 * MS, 51 * MS)
def test_a_fix_that_wins_over_half_of_its_saving_alone_has_no_partner(report, alone_ns, above):
    """Lines 1 and 3 each win `alone_ns`. Together they win no more, because of the other GPU."""
    p = Program(devices=[Device(), Device()])
    p.set_device(1)
    p.launch("limit", 3 * alone_ns)
    p.set_device(0)
    for line in 1, 3:
        p.launch("step", alone_ns)
        p.free(at=line)
        p.compute(alone_ns)
        keep_apart(p)
    p.set_device(1)
    keep_apart(p)

    p.set_device(0)
    two_frees(p, 1, 2, after_ns=100 * MS)
    assert partners(report(finish(p)), 1) == ([] if above else [2])


@either_side("shared_ns", 49 * MS, 51 * MS)
def test_a_partner_shares_over_half_of_the_saving(report, shared_ns, above):
    p = Program()
    two_frees(p, 1, 2, after_ns=shared_ns)
    keep_apart(p)
    two_frees(p, 1, 3, after_ns=100 * MS - shared_ns)
    assert partners(report(finish(p)), 1) == ([2] if above else [3])


@either_side("shared_ns", 49 * MS, 51 * MS)
def test_a_partners_saving_elsewhere_does_not_count_as_shared(report, shared_ns, above):
    p = Program()
    two_frees(p, 1, 2, after_ns=shared_ns)
    keep_apart(p)
    two_frees(p, 1, 3, after_ns=100 * MS - shared_ns)
    keep_apart(p)
    two_frees(p, 2, 3, after_ns=100 * MS)
    assert partners(report(finish(p)), 1) == ([2] if above else [3])


@either_side("frees", 16, 17)
def test_partners_are_sought_for_16_findings_among_the_6_largest(report, frees, above):
    p = Program()
    p.launch("step", 20 * MS)
    for line in range(1, frees + 1):
        p.free(at=line)
    p.compute(10 * MS)

    counts = [len(finding["pays_with"]) for finding in findings(report(finish(p)), "free")]
    assert sorted(counts) == ([0] if above else []) + [5] * 6 + [6] * 10


# The ration of replays. A finding beyond it gets an estimate.


def replayed(report, *, frees, calls, run_ns):
    """How many of so many frees, each of which waits 10 ms, get a saving from a replay."""
    p = Program()
    for line in range(1, frees + 1):
        p.launch("step", 10 * MS)
        p.free(at=line)
        p.compute(MS)
    p.queries(calls - 2 * frees - 2)
    p.compute_until(run_ns - 10 * US - CALL_NS)

    found = findings(report(finish(p)), "free")
    assert len(found) == frees
    return sum(not mentions(finding["details"], "not replayed") for finding in found)


@either_side("calls", 18_749, 18_750)
def test_replays_are_rationed_to_1_5_million_calls(report, calls, above):
    """Each finding takes two replays, and 40 * 2 * 18,750 is 1.5 million."""
    assert replayed(report, frees=40, calls=calls, run_ns=100_000 * MS) == (39 if above else 40)


def test_a_long_trace_gets_replays_for_3_findings_and_4_times_that_for_warnings(report):
    assert replayed(report, frees=14, calls=250_000, run_ns=200 * MS) == 3 * 4


def test_in_a_long_trace_only_3_findings_name_all_their_partners(report):
    p = Program()
    p.launch("step", 20 * MS)
    for line in range(1, 6):
        p.free(at=line)
    p.compute(10 * MS)
    p.launch("next")
    p.queries(250_000)

    counts = [len(finding["pays_with"]) for finding in findings(report(finish(p)), "free")]
    assert sorted(counts) == [1, 1, 4, 4, 4]


def test_idling_has_a_ration_of_its_own(report):
    p = Program()
    p.queries(250_000)
    for line in range(1, 15):
        p.launch("step", at=100 + line)
        p.sleep((10 + line) * MS, at=line)

    found = findings(report(finish(p)), "host-code")
    estimated = [f for f in found if mentions(f["details"], "not replayed")]
    assert sorted(f["site"]["line"] for f in estimated) == [1, 2]
    assert sorted(round(f["saving_ns"] / MS) for f in estimated) == [11, 12]


# The headline.


@either_side("notes", 7, 8)
def test_hidden_notes_are_shown_if_they_are_half_of_what_the_headline_lacks(whywait, notes, above):
    """Lines 1 and 2 win 40 ms each, and together 30 ms more. Each note wins 4 ms."""
    p = Program()
    p.launch("long", 100 * MS)
    p.free(at=1)
    p.compute(40 * MS)
    p.launch("short", 40 * MS)
    p.free(at=2)
    p.compute(70 * MS)
    keep_apart(p)

    for line in range(10, 10 + notes):
        p.launch("step", 4 * MS)
        p.free(at=line)
        p.compute(4 * MS)
        keep_apart(p)

    assert ("note[free]" in whywait("report", finish(p)).stdout) == above
