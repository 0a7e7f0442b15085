"""A mistyped word gets a suggestion only if it is near a real one."""

import subprocess

import pytest


@pytest.mark.parametrize(
    ("typed", "suggested"),
    [
        # At most three edits, however long the name.
        ("--suppressiXXX", "--suppressions"),
        ("--suppressXXXX", None),
        # One edit for each three letters: --json has six, and --all has five.
        ("--jsXX", "--json"),
        ("--aXX", None),
        # A value does not count.
        ("--profilo=a100.json", "--profile"),
        # The nearest wins, though --mine comes first and is near enough.
        ("--mange", "--range"),
    ],
)
def test_an_unknown_option(whywait, typed, suggested):
    advice = f"did you mean {suggested}?" if suggested else "see whywait report --help"
    assert whywait("report", typed, status=2).stderr.endswith(f"; {advice}\n")


def test_a_missing_program_is_taken_for_a_verb_only_without_run(whywait, guest):
    assert "did you mean whywait report?" in whywait("reprot", status=127).stderr
    assert "did you mean" not in whywait("run", "reprot", status=127).stderr


@pytest.fixture
def complaint_on_type(whywait, tmp_path):
    """Compiles structs of the given names, and asks `whywait layout` for one that is missing."""

    def ask(typed, *names):
        source = "".join(f"struct {name} {{ int x; }} a_{name};\n" for name in names)
        (tmp_path / "types.c").write_text(source)
        subprocess.run(["cc", "-g", "-c", "types.c"], cwd=tmp_path, check=True)
        return whywait("layout", "types.o", typed, status=2).stderr

    return ask


def test_a_part_of_a_types_name_needs_four_letters(complaint_on_type):
    assert "did you mean 'ParticleSystem'?" in complaint_on_type("syst", "ParticleSystem")
    assert "did you mean" not in complaint_on_type("sys", "ParticleSystem")


def test_at_most_eight_types_are_suggested(complaint_on_type):
    complaint = complaint_on_type("Particle", *(f"Particle{i}" for i in range(12)))
    assert complaint.split("did you mean")[1].count("Particle") == 8
