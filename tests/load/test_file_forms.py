"""A trace reads the same in whatever form it comes, and what is no trace is named."""

import bz2
import gzip
import io
import json
import lzma
import random
import tarfile

import pytest
from foreign import (
    dump,
    noted,
    refusal,
    runtime,
    solver_run,
    trace,
    traces,
    training_step,
    write_json,
)


def reversed_keys(value):
    if isinstance(value, dict):
        return {key: reversed_keys(value[key]) for key in reversed(value)}
    return [reversed_keys(item) for item in value] if isinstance(value, list) else value


def shuffled(content):
    random.Random(1).shuffle(content["traceEvents"])
    return content


def encoded(content, **options):
    return json.dumps(content, **options).encode()


FORMS = {
    "gzip": lambda c: gzip.compress(encoded(c)),
    "gzip members": lambda c: gzip.compress(encoded(c)[:99]) + gzip.compress(encoded(c)[99:]),
    "gzip padded": lambda c: gzip.compress(encoded(c)) + bytes(512),
    "BOM": lambda c: b"\xef\xbb\xbf" + encoded(c),
    "CRLF": lambda c: encoded(c, indent="\t").replace(b"\n", b"\r\n"),
    "compact": lambda c: encoded(c, separators=(",", ":"), ensure_ascii=False),
    "spacious": lambda c: b"\n" * 5000 + encoded(c, indent=3001, separators=(" , ", " : ")),
    "sorted keys": lambda c: encoded(c, sort_keys=True),
    "reversed keys": lambda c: encoded(reversed_keys(c)),
    "shuffled events": lambda c: encoded(shuffled(c)),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_json(tmp_path, form):
    path = tmp_path / "misleading.sqlite"
    path.write_bytes(FORMS[form](training_step()))
    assert trace(path) == trace(write_json(tmp_path, training_step()))


def files_of(folder, contents):
    paths = [folder / f"{number}.json" for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content)
    return paths


def test_every_token_may_straddle_two_reads(tmp_path):
    first_read = 128 << 10
    text = encoded([runtime("cuda\u00e9Free", 12345.678, 10, 1)])
    padded = [b" " * (first_read - cut) + text for cut in range(len(text))]

    found = traces(*files_of(tmp_path, padded))
    assert len(found) == len(padded)
    for t in found:
        (call,) = t["calls"]
        assert (call["name"], call["end"]) == ("cuda\u00e9Free", 10_000)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("kind", ["json", "sqlite"])
def test_odd_names_read_only_folders_and_pipes(tmp_path, kind, pack):
    if kind == "json":
        plain = write_json(tmp_path, training_step())
    else:
        plain = solver_run().write(tmp_path / "plain")
    folder = tmp_path / "read only"
    folder.mkdir()
    path = folder / "file:a?mode=rw#%20 'é\n.nvvp"
    path.write_bytes(pack(plain.read_bytes()))
    folder.chmod(0o555)
    assert trace(path) == trace(plain) == trace("/dev/stdin", input=path.read_bytes())
    assert list(folder.iterdir()) == [path]
    folder.chmod(0o755)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_whywaits_own_format_is_handed_back_unpacked(tmp_path, pack):
    content = b"WHYWAIT\0" + random.Random(1).randbytes(300_000)
    path = tmp_path / "own"
    path.write_bytes(pack(content))
    assert dump(path).stdout == content


def test_json_cut_anywhere_gives_the_calls_before_the_cut(tmp_path):
    calls = [encoded(runtime("cudaFree", 100 * n, 25, n)) for n in (1, 2)]
    text = b'{"traceEvents": [' + b",".join(calls) + b"]}"
    cuts = [text[:length] for length in range(1, len(text))]
    early = [cut for cut in cuts if calls[0] not in cut]
    late = [cut for cut in cuts if calls[0] in cut]

    refusals = dump(*files_of(tmp_path, early), status=2).stderr
    assert refusals.count(b"cut off before its first CUDA call") == len(early)

    for cut, t in zip(late, traces(*files_of(tmp_path, late)), strict=True):
        whole = sum(call in cut for call in calls)
        assert noted(t, "cut off")
        assert [call["end"] - call["start"] for call in t["calls"]] == [25_000] * whole


def test_cut_and_damaged_gzip(tmp_path):
    whole = gzip.compress(encoded([runtime("cudaFree", 10 * n, 5, n) for n in range(2000)]))
    path = tmp_path / "trace.json.gz"
    path.write_bytes(whole[: len(whole) // 2])
    t = trace(path)
    assert noted(t, "cut off") and 0 < len(t["calls"]) < 2000
    path.write_bytes(whole[:-8] + bytes(8))
    assert "gzip data is damaged" in refusal(path)


def test_a_damaged_header_of_a_later_gzip_member_is_no_end_of_file(tmp_path):
    text = encoded(training_step())
    path = tmp_path / "trace.json.gz"
    path.write_bytes(gzip.compress(text[:-99]) + b"??" + gzip.compress(text[-99:])[2:])
    assert "gzip data is damaged" in refusal(path)


def test_the_header_of_a_gzip_member_may_lie_across_two_reads(tmp_path):
    text = encoded(training_step())
    expected = trace(write_json(tmp_path, training_step()))

    # With an extra field, as bgzip writes, and a name.
    header = b"\x1f\x8b\x08\x0c" + bytes(6) + b"\x02\x00BC" + b"name\0"
    second = header + gzip.compress(text[-99:])[10:]
    path = tmp_path / "trace.json.gz"

    for before_the_end in range(len(header) + 1):
        first = gzip.compress(text[:-99])
        name = b"n" * (65536 - before_the_end - len(first) - 1) + b"\0"
        path.write_bytes(first[:3] + b"\x08" + first[4:10] + name + first[10:] + second)
        assert trace(path) == expected


@pytest.mark.parametrize("missing", range(1, 10))
def test_gzip_that_lacks_its_last_bytes_is_cut_off(tmp_path, missing):
    path = tmp_path / "trace.json.gz"
    path.write_bytes(gzip.compress(encoded(training_step()))[:-missing])
    assert noted(trace(path), "cut off")


def tar():
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("trace.json"))
    return content.getvalue()


OTHERS = {
    "is empty": b"",
    "cut off at its start": gzip.compress(b"{}")[:5],
    "not a trace": b"name,time\n",
    "XML": b'<?xml version="1.0"?>',
    "a program": b"\x7fELF\2\1",
    "UTF-16": "{}".encode("utf-16"),
    "xz": lzma.compress(b"{}"),
    "bzip2": bz2.compress(b"{}"),
    "tar archive": tar(),
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\n",
    "nested deeper than the limit of 200": b"[" * 100_000,
}


@pytest.mark.parametrize("words", OTHERS)
def test_other_files_are_named(tmp_path, words):
    path = tmp_path / "trace.json"
    path.write_bytes(OTHERS[words])
    assert words in refusal(path)


def test_files_that_cannot_be_read(tmp_path):
    assert "No such file" in refusal(tmp_path / "absent")
    assert "Is a directory" in refusal(tmp_path)
    path = tmp_path / "own.gz"
    path.write_bytes(gzip.compress(b"WHYWAIT\0"))
    assert "set TMPDIR" in refusal(path, env={"TMPDIR": str(tmp_path / "absent")})


def test_which_files_of_a_folder_look_like_traces(tmp_path):
    none, own, export, report, pytorch = range(5)
    path = tmp_path / "file"
    for content, expected in [
        (b"WHYWAIT\0", own),
        (solver_run().write(tmp_path / "export").read_bytes(), export),
        (b"NVIDIA Tegra Profiler Report 1.", report),
        (gzip.compress(encoded(training_step())), pytorch),
        (encoded(training_step(), sort_keys=True), pytorch),
        (encoded(training_step()["traceEvents"]), pytorch),
        (encoded({"schema": 1, "findings": []}), none),
        (b"", none),
    ]:
        path.write_bytes(content)
        assert int(dump("--format", path).stdout) == expected
    assert int(dump("--format", tmp_path).stdout) == none
