"""`whywait layout` on what real compilers make of the types beside this file."""

import json
import os
import platform
import random
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="compiles with -m32")


@pytest.fixture
def tool(tmp_path):
    def run(name, *words):
        if not shutil.which(name):
            pytest.skip(f"{name} is not installed")
        subprocess.run([name, *map(str, words)], cwd=tmp_path, check=True)

    return run


@pytest.fixture
def layout(whywait):
    def run(name, *words, binary="types"):
        found = json.loads(whywait("layout", "--json", "-", binary, name, *words).stdout)
        found["fields"] = {row["path"]: row for row in found["rows"] if row["kind"] == "field"}
        return found

    return run


@pytest.fixture
def records(tool):
    tool("gcc", "-g", "-c", HERE / "records.c", "-o", "types")


def shape(found, side="host"):
    return found[side]["bytes"], found[side]["alignment"], found[side]["padding_bytes"]


def offsets(found, side="host", unit=8):
    return {path: row[side]["offset_bits"] / unit for path, row in found["fields"].items()}


def misaligned(found):
    return [row["misaligned"] for row in found["fields"].values()]


def remarks(found):
    return {remark["kind"] for remark in found["remarks"]}


@pytest.mark.parametrize("dwarf", ["-gdwarf-2", "-gdwarf-4", "-gdwarf-5"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_c(tool, layout, compiler, dwarf):
    tool(compiler, dwarf, "-c", HERE / "records.c", "-o", "types")
    padded = layout("padded")
    assert shape(padded) == shape(padded, "device") == (24, 8, 13)
    assert (Path(padded["file"]).name, padded["remarks"]) == ("records.c", [])
    assert [row["host"]["bits"] for row in padded["rows"] if row["kind"] == "padding"] == [56, 48]
    assert offsets(layout("struct nested")) == {
        "kind": 0,
        "parts[].x": 8,
        "parts[].y": 16,
        "parts[].n": 24,
        "whole": 56,
        "bytes[]": 56,
        "matrix[]": 64,
        "state": 88,
    }
    bits = layout("bits")
    assert list(offsets(bits, unit=1).values()) == [0, 3, 32, 64, 72]
    assert not bits["differs"]
    assert shape(layout("aligned")) == (64, 32, 59)
    exotic = layout("exotic")
    assert shape(exotic) == (64, 16, 8)
    assert remarks(exotic) == {"long-double", "pointer"}


@needs_x86
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_20_bytes_on_a_32_bit_host_are_24_on_the_device(tool, layout, whywait, compiler):
    tool(compiler, "-g", "-m32", "-c", HERE / "records.c", "-o", "types")
    particle = layout("particle")
    assert (shape(particle), shape(particle, "device")) == ((20, 4, 0), (24, 8, 4))
    assert misaligned(particle) == ["sometimes", "sometimes", "never"]
    assert not particle["packed"]
    assert "20 bytes on the host and 24 on" in whywait("layout", "types", "particle").stdout
    padded = layout("padded")
    assert (offsets(padded)["value"], offsets(padded, "device")["value"]) == (4, 8)


@needs_x86
def test_align_double_makes_both_sides_agree(tool, layout):
    tool("gcc", "-g", "-m32", "-malign-double", "-c", HERE / "records.c", "-o", "types")
    particle = layout("particle")
    assert (shape(particle), particle["remarks"]) == ((24, 8, 4), [])


def random_records(seed, count):
    """Structs and unions of numbers, arrays, bit-fields and each other."""
    rng = random.Random(seed)
    numbers = ["char", "short", "int", "long long", "float", "double"]
    types, lines = list(numbers), []
    for i in range(count):
        fields = []
        for k in range(rng.randint(1, 5)):
            if rng.random() < 0.2:
                fields.append(f"unsigned f{k} : {rng.randint(1, 32)};")
            else:
                kind = rng.choice(rng.choice([numbers, numbers, types]))
                fields.append(f"{kind} f{k}{rng.choice(['', '', '[3]'])};")
        types.append(f"{rng.choice(['struct'] * 4 + ['union'])} r{i}")
        lines.append(f"{types[-1]} {{ {' '.join(fields)} }} v{i};")
    return "\n".join(lines)


@needs_x86
def test_the_device_layout_is_what_a_naturally_aligning_compiler_makes(tool, layout, tmp_path):
    count = 60
    (tmp_path / "random.c").write_text(random_records(1, count))
    tool("gcc", "-g", "-m32", "-c", "random.c", "-o", "narrow")
    tool("gcc", "-g", "-c", "random.c", "-o", "natural")
    differing = 0
    for i in range(count):
        narrow, natural = layout(f"r{i}", binary="narrow"), layout(f"r{i}", binary="natural")
        assert shape(narrow, "device")[:2] == shape(natural)[:2]
        assert offsets(narrow, "device") == offsets(natural)
        assert not (natural["differs"] or natural["packed"] or narrow["packed"])
        differing += narrow["differs"]
    assert differing > 10


def test_packed(records, layout):
    wire = layout("wire")
    assert (shape(wire), shape(wire, "device")) == ((11, 1, 0), (24, 8, 13))
    assert misaligned(wire) == ["never", "sometimes", "sometimes"]
    assert remarks(wire) == {"differs", "packed", "misaligned"}
    assert wire["fields"]["value"]["array_of_structs"]["sectors"] == 11
    assert misaligned(layout("pack4")) == ["never", "always", "never"]


def test_a_home_made_float4_lacks_the_devices_alignment(records, layout):
    body = layout("body")
    assert (offsets(body)["position"], offsets(body, "device")["position"]) == (4, 16)
    assert body["device"]["bytes"] == 32


def test_sectors_are_those_that_a_warp_touches(records, layout):
    for name in ["particle", "padded", "aligned", "pack4"]:
        found = layout(name)
        for row in found["fields"].values():
            start, size = row["host"]["offset_bits"] // 8, row["host"]["bits"] // 8
            stride = found["host"]["bytes"]
            touched = {(i * stride + start + k) // 32 for i in range(32) for k in range(size)}
            assert row["array_of_structs"]["sectors"] == len(touched)
            assert row["array_of_structs"]["used"] == pytest.approx(size / len(touched), abs=1e-4)
            assert row["struct_of_arrays"] == {"sectors": size, "used": 1}


def test_the_struct_of_arrays_compiles(records, layout, tool, tmp_path):
    declared = [layout(name)["struct_of_arrays"] for name in ["nested", "bits", "exotic", "body"]]
    assert "double *parts_x;" in declared[0] and "float4 *position;" in declared[3]
    head = f'#include <stdint.h>\n#include "{HERE}/records.c"\n'
    (tmp_path / "arrays.c").write_text(head + "".join(declared))
    tool("gcc", "-fsyntax-only", "arrays.c")


@pytest.mark.parametrize(
    "options",
    ["-gdwarf-4", "-gdwarf-5", "-gdwarf-4 -fdebug-types-section", "-gdwarf-5 -gsplit-dwarf"],
)
@pytest.mark.parametrize("compiler", ["g++", "clang++ -fstandalone-debug"])
def test_cxx(tool, layout, whywait, tmp_path, compiler, options):
    tool(*compiler.split(), *options.split(), "-c", HERE / "classes.cpp", "-o", "types.o")
    tool("g++", "types.o", "-o", "types")
    assert offsets(layout("geo::Point")) == {"id.part": 0, "id.serial": 2, "at.v[]": 4}
    assert layout("Vec<float,3>")["type"] == "geo::Vec<float, 3>"
    assert layout("Id")["type"] == "geo::Point::Id"
    assert shape(layout("Triple")) == (24, 8, 0)
    derived = layout("Derived")
    assert (shape(derived), derived["differs"], offsets(derived)["count"]) == (
        (24, 8, 10),
        False,
        12,
    )
    assert sum(row["host"]["bits"] for row in derived["rows"] if row["depth"] == 1) == 8 * 16
    assert offsets(layout("Shape")) == {"_vptr": 0, "colour": 8, "method": 16}
    diamond = layout("Diamond")
    assert (shape(diamond), remarks(diamond)) == ((32, 8, None), {"virtual"})

    several = whywait("layout", "types", "Point", status=2).stderr
    assert "'geo::Point'" in several and "'ui::Point'" in several
    assert "'geo::Vec<double, 3>'" in whywait("layout", "types", "Vec", status=2).stderr
    source = f'#include "{HERE}/classes.cpp"\n{derived["struct_of_arrays"]}'
    (tmp_path / "arrays.cpp").write_text(source)
    tool("g++", "-fsyntax-only", "arrays.cpp")


def test_fortran(tool, layout, tmp_path):
    tool("gfortran", "-g", "-c", HERE / "derived.f90", "-o", "types")
    cell = layout("Cell")
    assert offsets(cell) == {"id": 0, "flux()": 8, "label": 56, "phase": 64}
    assert shape(cell) == (72, 8, 7)
    grid = layout("physics::grid")
    assert grid["fields"]["values"]["host"]["bits"] == 8 * (offsets(grid)["corner%id"] - 8)
    assert remarks(grid) == {"pointer"}
    (tmp_path / "arrays.f90").write_text(f"module m\n{grid['struct_of_arrays']}end module\n")
    tool("gfortran", "-fsyntax-only", "arrays.f90")


def test_cuda_vector_types(tool, layout, tmp_path):
    source = "struct Ray { char hit; float3 from; float4 to; double2 uv; } ray;"
    (tmp_path / "ray.cu").write_text(source)
    tool("nvcc", "-g", "-c", "ray.cu", "-o", "types")
    ray = layout("Ray")
    assert offsets(ray) == {"hit": 0, "from": 4, "to": 16, "uv": 32}
    assert (shape(ray), ray["remarks"]) == ((48, 16, 3), [])


def test_a_separate_debug_file(tool, layout, whywait, tmp_path):
    tool("gcc", "-g", "-shared", HERE / "records.c", "-o", "types")
    tool("objcopy", "--only-keep-debug", "--compress-debug-sections", "types", "types.debug")
    tool("objcopy", "--strip-debug", "--add-gnu-debuglink=types.debug", "types")
    assert shape(layout("particle")) == shape(layout("particle", binary="types.debug"))
    (tmp_path / "types.debug").unlink()
    assert "compile it with -g" in whywait("layout", "types", "particle", status=2).stderr


def test_two_definitions_in_an_archive(tool, layout, whywait, tmp_path):
    (tmp_path / "a.c").write_text("struct item { int a; } a;")
    (tmp_path / "b.c").write_text("struct item { double b; } b;")
    tool("gcc", "-g", "-c", "a.c", "b.c")
    tool("ar", "rc", "types", "a.o", "b.o")
    several = whywait("layout", "types", "item", status=2).stderr
    assert "a.c:1" in several and "b.c:1" in several
    assert offsets(layout("item", "--in", "b.c")) == {"b": 0}


def test_json_goes_to_a_file_beside_the_tables(records, whywait, tmp_path):
    assert "double *x;" in whywait("layout", "types", "particle", "--json", "out.json").stdout
    assert json.loads((tmp_path / "out.json").read_text())["host"]["bytes"] == 24


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["types", "partical"], "did you mean 'particle'?"),
        (["types", "zzz"], "only the types that host code uses"),
        (["types", "number"], "is no struct"),
        (["types", "opaque"], "does not define it"),
        (["types"], "a binary and a type"),
        (["absent", "particle"], "No such file"),
        ([".", "particle"], "no regular file"),
        ([HERE / "records.c", "particle"], "as a program, library or object file"),
    ],
)
def test_errors(records, whywait, words, message):
    assert message in whywait("layout", *words, status=2).stderr


def test_damaged_dwarf_gives_a_layout_or_an_error(tool, build, tmp_path):
    tool("gcc", "-g", "-shared", HERE / "records.c", "-o", "types")
    tool("objcopy", "--dump-section", ".debug_info=info", "types")
    whole, info = (tmp_path / "types").read_bytes(), (tmp_path / "info").read_bytes()
    command = [os.environ.get("WHYWAIT", build / "whywait"), "layout", "damaged", "uses"]
    rng, statuses = random.Random(1), set()
    for _ in range(150):
        damaged = bytearray(whole)
        for _ in range(3):
            damaged[whole.index(info) + rng.randrange(len(info))] = rng.randrange(256)
        (tmp_path / "damaged").write_bytes(damaged)
        statuses.add(
            subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=60).returncode
        )
    assert statuses == {0, 2}


def test_a_struct_that_is_only_named_like_a_vector(tool, layout, tmp_path):
    (tmp_path / "data.c").write_text("struct float4_data { float a, b, c, d; } data;")
    tool("gcc", "-g", "-c", "data.c", "-o", "types")
    assert shape(layout("float4_data"), "device")[:2] == (16, 4)


@pytest.fixture
def compiled(tool, tmp_path):
    """Compiles C source into the binary that `layout` reads."""

    def run(source):
        (tmp_path / "made.c").write_text(source)
        tool("gcc", "-g", "-c", "made.c", "-o", "types")

    return run


def fields(kind, count):
    return " ".join(f"{kind} f{i};" for i in range(count))


@pytest.mark.parametrize(("count", "named"), [(6, "f4, f5: "), (7, "f4, f5 and 1 more: ")])
def test_a_remark_names_six_fields(compiled, layout, count, named):
    compiled(f"struct s {{ {fields('int *', count)} }} *s;")
    assert named in layout("s")["remarks"][0]["message"]


def test_a_remark_is_wrapped_to_100_columns(records, whywait):
    remark = whywait("layout", "types", "wire").stdout.split("\n\n")[2]
    assert 92 < max(map(len, remark.splitlines())) <= 98


@pytest.mark.parametrize(("element", "alignment"), [("short", 8), ("float", 16), ("double", 16)])
def test_a_vector_is_aligned_to_the_widest_load_at_most(compiled, layout, element, alignment):
    compiled(f"struct {element}4 {{ {fields(element, 4)} }} v;")
    assert layout(f"{element}4")["device"]["alignment"] == alignment


@pytest.mark.parametrize(("size", "alignment"), [(64, 64), (128, 64)])
def test_no_value_is_aligned_to_more_than_64_bytes(compiled, layout, size, alignment):
    compiled(f"struct s {{ float __attribute__((vector_size({size}))) v; }} *s;")
    assert layout("s")["fields"]["v"]["host"]["bits"] == 8 * size
    assert layout("s")["device"]["alignment"] == alignment


@pytest.mark.parametrize(("size", "status"), [(2**40, 0), (2**40 + 1, 2)])
def test_a_type_may_have_a_terabyte(compiled, whywait, size, status):
    compiled(f"struct s {{ char bytes[{size}]; }} *s;")
    done = whywait("layout", "types", "s", status=status)
    assert ("has no fixed size" in done.stderr) == bool(status)


@pytest.mark.parametrize(("depth", "status"), [(190, 0), (210, 2)])
def test_types_may_nest_200_deep(compiled, whywait, depth, status):
    nested = "".join(f"struct s{i + 1} {{ struct s{i} in; }};" for i in range(depth))
    compiled(f"struct s0 {{ int x; }}; {nested} struct s{depth} s;")
    done = whywait("layout", "types", f"s{depth}", status=status)
    assert ("nested too deeply" in done.stderr) == bool(status)


@pytest.mark.parametrize(("groups", "status"), [(800, 0), (1100, 2)])
def test_a_layout_may_have_100000_rows(compiled, whywait, groups, status):
    """Each group makes 100 rows. Most are empty structs, which keeps the output short."""
    group = f"struct group {{ int x; {fields('struct empty', 98)} }};"
    compiled(f"struct empty {{}}; {group} struct s {{ {fields('struct group', groups)} }} *s;")
    done = whywait("layout", "types", "s", status=status)
    assert ("ask for one of its parts" in done.stderr) == bool(status)
