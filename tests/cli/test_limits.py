"""Files that claim more than docs/format.md allows, read with a gibibyte of memory."""

import functools
import re
import resource
import struct
import subprocess
from pathlib import Path

import pytest

from support import dumps

ROOT = Path(__file__).resolve().parents[2]
MIB = 2**20


def within_a_gibibyte():
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))


def refusal(warptape, *arguments, **options):
    return warptape(*arguments, status=2, preexec_fn=within_a_gibibyte, **options).stderr


def output_of(command, data):
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout


def checksum(data):
    return bytes.fromhex(re.search(rb"[0-9a-f]{16}", output_of(["xxh3sum"], data))[0].decode())[
        ::-1
    ]


def sealed(header):
    return header + checksum(header)[:4]


def frame(kind, payload, size=None):
    return sealed(kind + struct.pack("<I", size or len(payload)) + checksum(payload)) + payload


def tape(*frames):
    return sealed(b"\x89WTAPE\r\n\1\0\0\0") + b"".join(frames)


def packed(start, zeros=0):
    """A zstd frame of those bytes and then zeros, which take four bytes for each 128 KiB."""
    step = 128 * 1024
    blocks = [(0, len(start), start)]
    blocks += [(1, min(step, zeros - at), b"\0") for at in range(0, zeros, step)]
    out = struct.pack("<IBBQ", 0xFD2FB528, 0xC0, 0x38, len(start) + zeros)
    for number, (kind, size, data) in enumerate(blocks, start=1):
        out += ((number == len(blocks)) | kind << 1 | size << 3).to_bytes(3, "little") + data
    return out


def record(*words, zeros=0):
    return packed(struct.pack(f"<II{len(words)}Q", 0, len(words) + zeros // 8, *words), zeros)


def to_struct(data, pointers):
    return data << 32 | pointers << 48


def to_list(element, count):
    return 1 | element << 32 | count << 35


def allocation(number, size, recorded=True):
    zeros = size // 65536 * 16 if recorded else 0
    buffer = (number, 0, 0, size, to_list(2, zeros))
    return frame(b"EVTS", record(to_struct(0, 1), to_struct(4, 1), *buffer, zeros=zeros))


def empty_records(count):
    data = struct.pack("<IIQ", 0, 1, 0) * count
    return output_of(["zstd", "-1", f"--stream-size={len(data)}"], data)


def definitions(*words, zeros=0):
    return frame(b"DEFS", record(*words, zeros=zeros))


TAPES = {
    "one frame as it is stored": lambda: [frame(b"DEFS", bytes(8), size=2**32 - 1)],
    "bytes of records in one frame": lambda: [frame(b"EVTS", packed(b"", 4096 * MIB))],
    "4194305 records in one frame": lambda: [frame(b"EVTS", empty_records(2**22 + 1))],
    "levels in one record": lambda: [definitions(*[to_struct(0, 1)] * 100, 0)],
    "bytes of definitions": lambda: [definitions(0, zeros=200 * MIB)] * 100,
    "bytes in one buffer": lambda: [allocation(0, 2**60, recorded=False)],
    "of live buffers": lambda: [allocation(number, 2**37) for number in range(9)],
    # Half a billion arguments of no size; and a record that is its own member.
    "is malformed": lambda: [definitions(to_struct(0, 1), to_struct(0, 1), to_list(0, 2**29 - 1))],
    "record is malformed": lambda: [definitions(to_struct(0, 1), to_struct(0, 1) | 0xFFFFFFFC)],
    "does not fit its schema": lambda: [definitions(to_struct(0, 1), to_list(2, 8), 0)],
}


@pytest.mark.plain
@pytest.mark.parametrize("says", TAPES)
def test_a_tape_that_claims_too_much_is_refused(warptape, tmp_path, says):
    (tmp_path / "bomb.wtape").write_bytes(tape(*TAPES[says]()))
    # `check` would answer from the rest of a tape that is only damaged.
    assert says in refusal(warptape, "info" if "malformed" in says else "check", "bomb.wtape")


def test_a_record_of_the_wrong_type_is_damage_on_any_thread(warptape, tmp_path):
    # Its baseline is a struct. `diff` reads each side on a thread of its own.
    event = record(to_struct(0, 1), to_struct(0, 1), to_struct(1, 0), 0)
    (tmp_path / "odd.wtape").write_bytes(tape(frame(b"EVTS", event)))
    (tmp_path / "plain.wtape").write_bytes(tape(allocation(0, 2**35)))
    said = warptape("diff", "plain.wtape", "odd.wtape", status=2).stderr
    assert "does not fit its schema" in said


@pytest.mark.plain
def test_the_memory_of_the_largest_gpu_is_within_the_limits(warptape, tmp_path):
    (tmp_path / "large.wtape").write_bytes(tape(allocation(0, 288 * 2**30)))
    warptape("check", "large.wtape", status=3, preexec_fn=within_a_gibibyte)


@pytest.mark.plain
def test_an_archive_takes_in_and_passes_no_such_tape(warptape, tmp_path, tapes):
    warptape("archive", "add", "A", tapes / "heat-good.wtape")
    bomb = tape(*TAPES["bytes of records in one frame"]())
    (tmp_path / "bomb.wtape").write_bytes(bomb)
    assert "bomb.wtape is too large" in refusal(warptape, "archive", "add", "A", "bomb.wtape")
    (tmp_path / "A" / "_packs" / f"{1:016x}.pack").write_bytes(bomb)
    assert "01.pack is too large" in refusal(warptape, "archive", "verify", "A")


def npy(shape, padding=0):
    text = f"{{'descr': '|u1', 'fortran_order': False, 'shape': {shape}}}".encode() + b" " * padding
    return b"\x93NUMPY\2\0" + struct.pack("<I", len(text)) + text + b"\0"


def with_sections(elf, count):
    data = bytearray(elf)
    struct.pack_into("<H", data, 60, 0)
    struct.pack_into("<Q", data, struct.unpack_from("<Q", data, 40)[0] + 32, count)
    return data


def with_section_size(kind, size):
    data = bytearray(dumps.bytes_of("light"))
    number = [section.type for section in dumps.Dump("light").sections].index(kind)
    struct.pack_into("<Q", data, struct.unpack_from("<Q", data, 40)[0] + 64 * number + 32, size)
    return data


def fat_binary(size):
    image = packed(b"", size)
    entry = struct.pack("<HHIQ4I4Q", 2, 0, 64, len(image), len(image), 0, 0, 90, 0, 0x8000, 0, size)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entry + image)) + entry + image


def cubin():
    return dumps.Dump("misaligned").all(dumps.IMAGE)[-1].data


IMPORT, DOCTOR = ["import", "-o", "out"], ["doctor"]
FILES = {
    "bytes in a .npy header": (IMPORT, lambda: npy((1,), padding=MIB)),
    "65 axes": (IMPORT, lambda: npy((1,) * 65)),
    "of memory to import": (IMPORT, lambda: npy((2**30, 2**30))),
    "sections in one ELF": (IMPORT, lambda: with_sections(dumps.bytes_of("light"), 2**40)),
    "bytes of registers": (IMPORT, functools.partial(with_section_size, dumps.REGISTERS, 2**60)),
    "bytes in one module": (
        IMPORT,
        functools.partial(with_section_size, dumps.PLACED_IMAGE, 2**31),
    ),
    "bytes in one table": (IMPORT, functools.partial(with_section_size, dumps.WARPS, 2**26)),
    "sections in one ELF file": (DOCTOR, lambda: with_sections(cubin(), 2**40)),
    "one module or other": (DOCTOR, lambda: fat_binary(4096 * MIB)),
}


@pytest.mark.plain
@pytest.mark.parametrize("says", FILES)
def test_another_file_that_claims_too_much_is_refused(warptape, tmp_path, says):
    command, make = FILES[says]
    (tmp_path / "bomb").write_bytes(make())
    assert says in refusal(warptape, *command, "./bomb")
    assert not (tmp_path / "out").exists()


def with_section(elf, name, data):
    elf = bytearray(elf)
    (table,) = struct.unpack_from("<Q", elf, 40)
    count, names = struct.unpack_from("<HH", elf, 60)
    (text,) = struct.unpack_from("<Q", elf, table + 64 * names + 24)
    (header,) = (
        at
        for at in range(table, table + 64 * count, 64)
        if elf.startswith(name + b"\0", text + struct.unpack_from("<I", elf, at)[0])
    )
    struct.pack_into("<QQ", elf, header + 24, len(elf), len(data))
    return elf + data


def sized(data):
    return struct.pack("<I", len(data)) + data


def line_table(folders=b"", files=b"", program=b""):
    header = b"\1\1\0\1\1" + folders + b"\0" + files + b"\0"
    return {b".debug_line": sized(b"\2\0" + sized(header) + program)}


# Without its limit, each would take over a gibibyte.
DEBUG_SECTIONS = {
    "rows": lambda: line_table(program=b"\1" * 64 * MIB),
    "paths": lambda: line_table(
        b"/" + b"a" * 4000 + b"\0", b"".join(b"%d\0\1\0\0" % i for i in range(400_000))
    ),
    "entries": lambda: {
        b".debug_abbrev": b"\1\x11\0\0\0\0",
        b".debug_info": sized(b"\2\0\0\0\0\0\x08" + b"\1" * 16 * MIB),
    },
}


@pytest.mark.plain
@pytest.mark.parametrize("kind", DEBUG_SECTIONS)
def test_debug_information_past_its_limits_costs_only_lines_and_types(warptape, tmp_path, kind):
    dump = dumps.Dump("illegal")
    for image in (dump.all(dumps.IMAGE)[-1], dump.all(dumps.PLACED_IMAGE)[-1]):
        for name, data in DEBUG_SECTIONS[kind]().items():
            image.data = with_section(image.data, name, data)
    warptape("import", dump.write(tmp_path / "bomb"), "-o", "out", preexec_fn=within_a_gibibyte)
    shown = warptape("show", "out", "--stop=0", preexec_fn=within_a_gibibyte)
    assert "Warp Illegal Address" in shown.stdout


def message(body):
    return f"Content-Length: {len(body)}\r\n\r\n{body}"


MESSAGES = {
    "bytes in one message": lambda: f"Content-Length: {2**40}\r\n\r\n",
    "not the Debug Adapter Protocol": lambda: "X: " + "y" * MIB,
    "levels in one message": lambda: message("[" * MIB),
    "values in one message": lambda: message("{" + "".join(f'"{i}":0,' for i in range(MIB))),
}


@pytest.mark.plain
@pytest.mark.parametrize("says", MESSAGES)
def test_an_editors_message_that_claims_too_much_is_refused(warptape, says):
    assert says in refusal(warptape, "dap", input=MESSAGES[says]())


def test_the_manual_states_the_limits_that_the_code_has():
    code = re.findall(
        r'InputLimit k\w+\{([\d\']+)(?:ULL)?(?: << (\d+))?,\s+"(.+)"\}',
        (ROOT / "formats" / "input_limits.h").read_text(),
    )
    table = (ROOT / "docs" / "format.md").read_text().partition("\n## Limits")[2]
    units = {"": 0, "Ki": 10, "Mi": 20, "Gi": 30, "Ti": 40}
    stated = [
        (int(number.replace(",", "")) << units[unit], what)
        for number, unit, what in re.findall(r"^\| ([\d,]+) ?(\w*) \| (.+?) \|", table, re.M)
    ]
    assert len(stated) > 30
    assert stated == [(int(n.replace("'", "")) << int(shift or 0), what) for n, shift, what in code]


@pytest.mark.parametrize("level", [b"\x81", b"\x7f", b"\xc6"])
def test_a_message_from_another_machine_cannot_overflow_the_stack(warptape, level):
    data = struct.pack("<3I", 0, MIB, 0) + level * MIB
    said = warptape("runner", "spool", input=data, text=False, status=2).stdout
    assert b"not warptape's" in said
