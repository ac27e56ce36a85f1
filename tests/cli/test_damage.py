"""Flipped bits, through the commands. WARPTAPE_FLIPS is how many to try in each file."""

import json
import os
import random
import shutil
import struct

import pytest

FLIPS = int(os.environ.get("WARPTAPE_FLIPS", "6"))


def frames_of(data):
    """The kind, start and end of each."""
    frames, start = [], 16
    while start + 20 <= len(data):
        kind, size = struct.unpack_from("<4sI", data, start)
        frames.append((kind, start, start := start + 20 + size))
    return frames


def flipped(path, count):
    """Changes the file for each turn, taking the kinds of frame in rotation."""
    data = path.read_bytes()
    generator = random.Random(path.suffix)
    frames = [(b"head", 0, 16), *frames_of(data)]
    kinds = sorted({kind for kind, _, _ in frames})
    for turn in range(count):
        _, start, end = generator.choice([f for f in frames if f[0] == kinds[turn % len(kinds)]])
        bit = generator.randrange(8 * start, 8 * end)
        changed = bytearray(data)
        changed[bit // 8] ^= 1 << bit % 8
        path.write_bytes(changed)
        yield bit
    path.write_bytes(data)


def answers(warptape, tape, pairs):
    found = {}
    for name, *arguments in [
        ("info", "info", tape, "--json"),
        ("list", "list", tape, "--json"),
        ("stop", "show", tape, "--stop", -1),
        ("values", "show", tape, "--stop", -1, 0, "--as", "u32"),
        ("twin", "diff", tape, pairs / "other_upload.a.wtape", "--json"),
        ("other", "diff", pairs / "other_upload.b.wtape", tape, "--json"),
        ("check", "check", tape, "--json"),
        ("export", "export", tape, "--stop", -1, 0, "--as", "u8", "-o", "out.npy"),
    ]:
        found[name] = warptape(*arguments, status=None)
    out = warptape.folder / "out.npy"
    exported = out.read_bytes() if out.exists() else None
    out.unlink(missing_ok=True)
    return found, exported


@pytest.mark.parametrize("form", ["finished", "cut", "archived", "pack"])
def test_an_answer_is_right_or_speaks_of_damage(warptape, tapes, tmp_path, sanitized, form):
    pairs = tapes / "pairs"
    tape = victim = shutil.copyfile(pairs / "other_upload.a.wtape", tmp_path / "run.wtape")
    verify = ["verify", tape]
    if form == "cut":
        tape.write_bytes(tape.read_bytes()[: frames_of(tape.read_bytes())[-3][1]])
    elif form != "finished":
        warptape("archive", "add", "A", tape)
        (tape,) = (tmp_path / "A").glob("*.wtape")
        (victim,) = [tape] if form == "archived" else (tmp_path / "A" / "_packs").iterdir()
        victim.chmod(0o600)
        verify = ["archive", "verify", "A"]
    truths, true_export = answers(warptape, tape, pairs)
    assert true_export is not None
    assert truths["other"].returncode == 1

    for bit in flipped(victim, 2 if sanitized else FLIPS):
        warptape(*verify, status=2)
        found, exported = answers(warptape, tape, pairs)
        for name, result in found.items():
            truth = truths[name]
            if (result.returncode, result.stdout) != (truth.returncode, truth.stdout):
                assert result.returncode in (1, 2, 3), (bit, name, result.stdout)
                assert "damaged" in result.stderr, (bit, name, result.stderr)
        for name in ("twin", "other"):
            if found[name].stdout:
                verdict = json.loads(found[name].stdout)["verdict"]
                assert verdict in ("inconclusive", json.loads(truths[name].stdout)["verdict"]), bit
        # In a cut tape, the last stop may now be an earlier one.
        assert exported in (None, true_export) or form == "cut", bit


@pytest.mark.parametrize("kind", [b"DEFS", b"TIME", b"CTAB", b"INDX", b"TAIL"])
def test_every_stop_is_still_listed_and_shown(warptape, tapes, tmp_path, kind):
    data = bytearray((tapes / "pairs" / "other_upload.a.wtape").read_bytes())
    (tmp_path / "whole").write_bytes(data)
    for end in (end for each, _, end in frames_of(data) if each == kind):
        data[end - 1] ^= 1
    (tmp_path / "damaged").write_bytes(data)

    def read(tape):
        stops = json.loads(warptape("list", tape, "--json", status=None).stdout)["stops"]
        warptape("export", tape, "--stop", -1, 0, "--as", "u8", "-o", f"{tape}.npy", status=None)
        return len(stops), (tmp_path / f"{tape}.npy").read_bytes()

    assert read("damaged") == read("whole")
