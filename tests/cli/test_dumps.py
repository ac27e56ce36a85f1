"""`import` of real core dumps, against cuda-gdb's reading and against what their program did."""

import gzip
import json
import os
import random
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from support import dumps
from support.dumps import Dump, place_of
from support.product import Warptape

NO_TOOLKIT = {"PATH": "/nonexistent", "CUDA_HOME": "/nonexistent"}


@pytest.fixture(scope="module")
def imported(executable, tmp_path_factory):
    """Gives a dump's tape, made once, with the dump beside it."""
    folder = tmp_path_factory.mktemp("dumps")
    warptape = Warptape(executable, folder)

    def tape_of(name):
        tape = folder / f"{name}.wtape"
        if not tape.exists():
            warptape("import", dumps.unpack(name, folder), "-o", tape, "--source-dir", dumps.FOLDER)
        return tape

    return tape_of


def show(warptape, tape, *rest):
    return warptape.json("show", tape, "--stop", -1, *rest)


def places(frames):
    return [(f["function"], Path(f["file"]).name, f["line"]) for f in frames]


def import_altered(warptape, dump, status=0, **options):
    dump.write(warptape.folder / "dump")
    command = ["import", "dump", "-o", "dump.wtape", "--force"]
    return warptape(*command, status=status, env=NO_TOOLKIT, **options)


def hex_of(warptape, tape, *what):
    return bytes(show(warptape, tape, *what, "--as", "u8")["values"]).hex()


@pytest.mark.skipif(not shutil.which("cuda-gdb"), reason="there is no cuda-gdb")
@pytest.mark.parametrize("name", dumps.NAMES)
def test_every_thread_is_as_cuda_gdb_reads_it(warptape, imported, name, sanitized):
    tape = imported(name)
    script = Path(dumps.__file__).with_name("read_dump.py")
    target = f"target cudacore {tape.with_suffix('.nvcudmp')}"
    printed = subprocess.check_output(
        ["cuda-gdb", "-nx", "-batch", "-ex", target, "-x", script], text=True, cwd=tape.parent
    )
    theirs = json.loads(printed.partition("REPORT")[2])
    ours = show(warptape, tape)
    assert [ours["grid_shape"], ours["block_shape"]] == theirs["shapes"]
    assert ours["threads_held"] == sum(len(warp["threads"]) for warp in theirs["warps"]) > 0
    if exception := re.search("CUDA Exception: (.*)", printed):
        assert ours["location"] == exception[1]

    for listed, warp in zip(ours["warps"], theirs["warps"], strict=True):
        masks = [int(listed[key], 16) for key in ("valid_lanes", "active_lanes")]
        assert [listed["block"], *masks] == [warp["block"], warp["valid"], warp["active"]]
        if warp["error_address"]:
            assert int(listed["address"], 16) == warp["error_address"]
        for lane, thread in enumerate(warp["threads"][: 2 if sanitized else None]):
            where = ":".join(",".join(map(str, i)) for i in (warp["block"], thread["thread"]))
            found = show(warptape, tape, "--thread", where)
            for key in ("registers", "predicates", "uniform_registers"):
                assert found[key][: len(thread[key])] == thread[key]
            if lane % 8 == 0 and thread["local"]:
                assert hex_of(warptape, tape, "local", "--thread", where) == thread["local"]
            if lane == 0 and warp["shared"]:
                assert hex_of(warptape, tape, "shared", "--thread", where) == warp["shared"]
            # The thread that failed is put back at the instruction that did; see the next test.
            if warp["error_address"] and thread["thread"] == ours["thread"]:
                continue
            for frame, expected in zip(found["frames"], thread["frames"], strict=True):
                assert int(frame["address"], 16) == expected["address"]
                assert expected["function"].startswith(frame["function"])
                # cuda-gdb gives the line after an assert in optimised code.
                if name != "asserts":
                    file = os.path.normpath(expected["file"]) if expected["file"] else ""
                    assert (frame["file"], frame["line"]) == (file, expected["line"])


LOOKUP = [("Lookup", *place_of("illegal")), ("illegal", *place_of("calls Lookup"))]
GATHER = [
    ("LoadAt", *place_of("misaligned")),
    ("Gather", *place_of("calls LoadAt")),
    ("misaligned", *place_of("calls Gather")),
]
ASSERTS = [("asserts", *place_of("asserts"))]


@pytest.mark.parametrize(
    ("name", "location", "frames"),
    [
        ("illegal", "Warp Illegal Address", LOOKUP),
        ("illegal-o2", "Warp Illegal Address", LOOKUP),
        ("misaligned", "Warp Misaligned Address", GATHER),
        ("asserts", "Warp Assert", ASSERTS),
        ("asserts-g", "Warp Assert", [("__assert_fail", "", 0), *ASSERTS]),
        ("light", "Warp Misaligned Address", [("misaligned", "", 0)]),
    ],
)
def test_a_fault_is_at_the_line_that_failed(warptape, imported, name, location, frames):
    shown = show(warptape, imported(name))
    assert (shown["kind"], shown["origin"], shown["location"]) == ("fault", "core-dump", location)
    assert places(shown["frames"]) == frames
    assert shown["frames"][0]["inlined"] == (name == "misaligned")
    warptape("verify", imported(name))


def test_the_guilty_thread_is_named_only_where_its_address_survives(warptape, imported):
    shown = show(warptape, imported("illegal"))
    table = shown["buffers"][shown["arguments"][1]["buffer"]]["address"]
    assert (shown["block"], shown["thread"]) == ([1, 0, 0], [101 - 64, 0, 0])
    assert (shown["access"], shown["access_size"]) == ("read", 4)
    assert int(shown["fault_address"], 16) == int(table, 16) + 4 * 2**38
    # These loads overwrote their own addresses.
    assert "fault_address" not in show(warptape, imported("illegal-o2"))
    assert "fault_address" not in show(warptape, imported("misaligned"))
    assert show(warptape, imported("asserts"))["thread"] == [39, 0, 0]


def test_a_hang_has_its_warps_at_the_loop_and_at_the_barrier(warptape, imported):
    shown = show(warptape, imported("hangs"))
    assert shown["kind"] == "hang"
    assert [(g["warps"], g["at_barrier"], places(g["frames"])) for g in shown["warp_groups"]] == [
        (1, False, [("hangs", *place_of("spins"))]),
        (2, True, [("hangs", *place_of("waits"))]),
    ]


@pytest.mark.parametrize(
    ("offsets", "waiting"),
    [
        ((0xC0, 0x150, 0x150), 2),  # At the first store, five instructions past the barrier.
        ((0xC0, 0x160, 0x160), 0),  # Past that store.
        ((0xC0, 0x120, 0x140), 0),
        ((0x120, 0x120, 0x120), 0),
    ],
)
def test_warps_that_have_got_through_a_barrier_do_not_wait(warptape, offsets, waiting):
    dump = Dump("hangs")
    for lanes, offset in zip(dump.all(dumps.LANES), offsets, strict=True):
        address, old = struct.unpack_from("<QQ", lanes.data)
        moved = struct.pack("<QQ", address - old + offset, offset)
        lanes.data = b"".join(moved + lane[16:] for lane in lanes.entries())
    import_altered(warptape, dump)
    groups = show(warptape, "dump.wtape")["warp_groups"]
    assert sum(group["warps"] for group in groups if group["at_barrier"]) == waiting


def test_two_dumps_diff_as_runs_and_never_count_as_the_same(warptape, imported):
    report = warptape.json("diff", imported("illegal"), imported("illegal"), status=3)
    assert report["verdict"] == "inconclusive"


def test_arguments_and_memory_are_the_programs(warptape, imported):
    tape = imported("illegal")
    shown = show(warptape, tape)
    assert shown["kernel"] == "illegal(float*, float const*, Window, char)"
    assert [a["value"] for a in shown["arguments"][2:]] == ["{first=3, scale=0.125}", ord("x")]
    assert show(warptape, tape, "arg1", "--count", 256)["values"] == [i + 0.25 for i in range(256)]
    assert show(warptape, tape, "weights")["values"] == [0.5, 1.5, 2.5, 3.5]
    assert show(warptape, tape, "launches")["values"] == [7]
    tile = show(warptape, tape, "shared", "--as", "i32")["values"]
    assert tile == [3 * i + 7 for i in range(64, 128)]
    history = struct.pack("<6i", *(0x1000 * k + 70 for k in range(6))).hex()
    assert history in hex_of(warptape, tape, "local", "--thread", "1:6")
    (gpu,) = warptape.json("info", tape)["contexts"]
    assert (gpu["gpu"], gpu["architecture"]) == ("NVIDIA H100 80GB HBM3", 90)


def test_arguments_that_are_cut_short_are_a_gap(warptape):
    dump = Dump("asserts-g")
    (arguments,) = dump.all(dumps.ARGUMENTS)
    arguments.data = arguments.data[:10]
    import_altered(warptape, dump)
    gaps = [gap["reason"] for gap in warptape.json("info", "dump.wtape")["gaps"]]
    assert "the arguments of asserts(float const*, int) are missing" in gaps


def test_what_a_dump_was_made_without_is_a_gap_and_never_zeros(warptape, imported):
    for name in ("light", "asserts-g"):
        (gap,) = warptape.json("info", imported(name))["gaps"]
        assert gap["reason"] == "global memory is missing: the core dump was made without it"
        warptape("show", imported(name), "--stop", 0, "arg0", status=2)
    warptape("show", imported("light"), "--stop", 0, "shared", status=2)


def test_a_fault_whose_warp_has_exited_still_has_its_line(warptape):
    dump = Dump("misaligned")
    for gone in (dumps.BLOCKS, dumps.GRIDS):
        dump.all(gone)[0].data = b""
        import_altered(warptape, dump)
        shown = show(warptape, "dump.wtape")
        assert shown["kernel"].startswith("misaligned(")
        assert shown["location"] == "Warp Misaligned Address, in a warp that has exited"
        assert (places(shown["frames"]), "thread" in shown) == (GATHER, False)


def test_a_dump_of_an_idle_gpu_has_its_memory(warptape):
    dump = Dump("hangs")
    dump.all(dumps.BLOCKS)[0].data = b""
    import_altered(warptape, dump)
    assert len(show(warptape, "dump.wtape")["buffers"]) == 9


def test_the_kernel_that_failed_comes_after_one_that_ran_beside_it(warptape):
    dump = Dump("misaligned")
    dump.repeat_block(1)
    (grids,), (blocks,) = dump.all(dumps.GRIDS), dump.all(dumps.BLOCKS)
    other = struct.pack("<Q", 99)
    grids.data += other + grids.data[8:]
    blocks.data = blocks.entries()[0] + other + blocks.entries()[1][8:]
    lanes = dump.all(dumps.LANES)[-1]
    lanes.data = b"".join(lane[:32] + bytes(4) + lane[36:] for lane in lanes.entries())
    import_altered(warptape, dump)
    halts = [warptape.json("show", "dump.wtape", "--stop", stop) for stop in (0, 1)]
    assert [(halt["block"][0], halt["location"]) for halt in halts] == [
        (1, "another kernel failed while this one ran"),
        (0, "Warp Misaligned Address"),
    ]


@pytest.mark.parametrize("change", ["older", "newer"])
def test_other_drivers_entries_are_shorter_or_longer(warptape, change):
    oldest = {dumps.GRIDS: 104, dumps.PROCESSORS: 8, dumps.BLOCKS: 24, dumps.WARPS: 32}
    dump = Dump("misaligned")
    for kind, size in (oldest | {dumps.DEVICES: 72, dumps.LANES: 48}).items():
        for table in dump.all(kind):
            entries = [e[:size] if change == "older" else e + b"\xff" * 16 for e in table.entries()]
            table.data, table.entry_size = b"".join(entries), len(entries[0])
    import_altered(warptape, dump)
    shown = show(warptape, "dump.wtape")
    assert (places(shown["frames"]), shown["threads_held"]) == (GATHER, 48)


def test_more_than_65535_sections(warptape):
    def vary(section, block):
        marked = section.type == dumps.REGISTERS
        return struct.pack("<I", block) + section.data[4:] if marked else section.data

    dump = Dump("light")
    dump.repeat_block(440, vary)
    assert len(dump.sections) > 65535
    import_altered(warptape, dump)
    shown = show(warptape, "dump.wtape", "--thread", "440:15,2")
    assert (shown["threads_held"], shown["registers"][0]) == (441 * 48, 440)


def test_source_is_taken_unasked_only_as_the_compiler_saw_it(warptape, tmp_path):
    dump = Dump("asserts")
    for image in (*dump.all(dumps.IMAGE), *dump.all(dumps.PLACED_IMAGE)):
        image.data = image.data.replace(b"/tmp/dumps/samples/dumps\0", b"./" * 12 + b"\0")
    entry = re.search(rb"\0faults.cu\0\x01(.{5})(.{2})", image.data, re.S)
    time, size = (sum((b & 127) << 7 * i for i, b in enumerate(field)) for field in entry.groups())
    source = Path(shutil.copy(dumps.FOLDER / "faults.cu", tmp_path))
    assert source.stat().st_size == size
    for modified, taken in ((time + 1, False), (time, True)):
        os.utime(source, (modified, modified))
        import_altered(warptape, dump)
        gaps = warptape.json("info", "dump.wtape")["gaps"]
        assert any("faults.cu is missing" in gap["reason"] for gap in gaps) != taken
        assert ("// asserts" in warptape("show", "dump.wtape", "--stop", 0).stdout) == taken


def test_files_that_are_not_whole_dumps_are_refused_by_name(warptape, tmp_path):
    whole = dumps.bytes_of("light")
    for data, says in [
        (gzip.compress(whole), "is compressed. Unpack it first"),
        (Path(warptape.path).read_bytes()[:4096], "the host's core file"),
        (whole[:40], "cut short"),
        (whole[:-1], "cut short"),
        (whole[:40] + bytes(8) + whole[48:], "it was not finished"),
    ]:
        (tmp_path / "größe").write_bytes(data)
        error = warptape("import", "größe", "-o", "out.wtape", status=2).stderr
        assert error.startswith("warptape: größe ")
        assert says in error
        assert not (tmp_path / "out.wtape").exists()


def test_tables_that_make_no_sense_are_refused(warptape, tmp_path):
    whole = dumps.bytes_of("light")
    (table,) = struct.unpack_from("<Q", whole, 40)
    kinds = [section.type for section in Dump("light").sections]
    for kind, field, value, says in [
        (dumps.REGISTERS, 24, 2**60, "a section lies past its end"),
        (dumps.REGISTERS, 32, 4096, "its sections overlap"),
        (dumps.LANES, 56, 1, "a table's entries have the wrong size"),
        (dumps.LANES, 40, 2**31, "a section has no table"),
    ]:
        data = bytearray(whole)
        struct.pack_into("<Q", data, table + 64 * kinds.index(kind) + field, value)
        if says.endswith("overlap"):
            for i in (i for i, other in enumerate(kinds) if other == kind):
                struct.pack_into("<QQ", data, table + 64 * i + 24, 64, 4096)
        (tmp_path / "dump").write_bytes(data)
        result = warptape("import", "dump", "-o", "out", status=2)
        assert result.stderr == f"warptape: dump is damaged: {says}\n"
    dump = Dump("light")
    dump.all(dumps.LANES)[0].data *= 2
    assert "the limit is" in import_altered(warptape, dump, status=2).stderr


def test_a_scrambled_dump_gives_a_sound_tape_or_an_error(warptape):
    generator = random.Random(5)
    statuses = set()
    for _ in range(60):
        dump = Dump("asserts-g")
        tables = [s for s in dump.sections if s.entry_size > 4 and s.data]
        for section in (generator.choice(tables), dump.all(dumps.PLACED_IMAGE)[-1]):
            data = bytearray(section.data)
            for _ in range(1 + len(data) // 2000):
                data[generator.randrange(len(data))] = generator.randrange(256)
            section.data = bytes(data)
        generator.choice(tables).link = generator.randrange(len(dump.sections))
        result = import_altered(warptape, dump, status=None)
        statuses.add(result.returncode)
        if result.returncode == 0:
            warptape("verify", "dump.wtape")
            show(warptape, "dump.wtape")
        else:
            assert result.stderr.startswith(
                ("warptape: dump is damaged: ", "warptape: dump is too")
            )
    assert statuses == {0, 2}
