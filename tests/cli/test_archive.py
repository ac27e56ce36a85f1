"""The archive, through its command."""

import fcntl
import hashlib
import itertools
import random
import shutil
import signal
import subprocess

import numpy as np
import pytest

from support import dumps
from support.kills import Timer, kill_count
from support.namespace import FULL, PAGE, small  # noqa: F401

CHUNK = 1 << 16


def contents(folder):
    """A digest of each file that is not a draft."""
    return {
        path.relative_to(folder): hashlib.sha256(path.read_bytes()).digest()
        for path in folder.rglob("*")
        if path.is_file() and "_drafts" not in path.parts
    }


@pytest.fixture
def make(warptape):
    """Writes a tape with one chunk of noise for each seed, and returns its bytes."""

    def write(name, seeds):
        data = b"".join(random.Random(seed).randbytes(CHUNK) for seed in seeds)
        np.save(warptape.folder / "array.npy", np.frombuffer(data, np.uint8))
        warptape("import", "array.npy", "-o", f"{name}.wtape")
        return data

    return write


def held(warptape, tape):
    warptape("export", tape, "--stop", 0, "array", "-o", "out.raw", "--force")
    return (warptape.folder / "out.raw").read_bytes()


def names(warptape):
    return [tape["name"] for tape in warptape.json("archive", "list", "A")["tapes"]]


def test_every_command_takes_an_archived_tape_by_name(warptape, tapes, monkeypatch, sanitized):
    values = ["show", "--stop", 1, "arg0", *(["--count", 600] if sanitized else [])]
    good, bad = tapes / "heat-good.wtape", tapes / "heat-bad.wtape"
    warptape("archive", "add", "A", good, "--name", "größe/good one")
    warptape("archive", "add", "A", bad)
    monkeypatch.setenv("WARPTAPE_ARCHIVE", "A")
    for verb, *rest in (["list"], values, ["verify"], ["check"]):
        expected = warptape.json(verb, good, *rest)
        for name in ("A/größe/good one.wtape", "A/größe/good one", "größe/good one"):
            found = warptape.json(verb, name, *rest)
            assert found | {"frames": 0, "tape": 0} == expected | {"frames": 0, "tape": 0}
    assert warptape.json("info", "heat-bad")["complete"]
    first = warptape.json("diff", "größe/good one", "heat-bad", status=1)["first_divergence"]
    assert first == warptape.json("diff", good, bad, status=1)["first_divergence"]


def test_chunks_are_stored_once_and_an_extract_needs_no_archive(warptape, make):
    make("a", range(100))
    data = make("b", range(1, 101))
    added = warptape.json("archive", "add", "A", "a.wtape", "b.wtape")["tapes"]
    assert [tape["new_chunks"] for tape in added] == [100, 1]
    assert added[1]["stored"] < 0.02 * added[0]["stored"]
    warptape("archive", "extract", "A", "b", "-o", "alone.wtape")
    assert "--force" in warptape("archive", "extract", "A", "b", "-o", "a.wtape", status=2).stderr
    shutil.copy(warptape.folder / "A/b.wtape", warptape.folder / "copied.wtape")
    shutil.rmtree(warptape.folder / "A")
    warptape("verify", "alone.wtape")
    assert held(warptape, "alone.wtape") == data
    assert "archive extract" in warptape("verify", "copied.wtape", status=2).stderr


def test_a_job_is_added_compared_extracted_and_pruned_as_one(warptape, make):
    (warptape.folder / "job").mkdir()
    make("job/0", [0])
    make("job/1", [1])
    for name in ("monday", "tuesday"):
        warptape("archive", "add", "A", "job", "--name", name)
    warptape("archive", "extract", "A", "monday", "-o", "out")
    warptape("diff", "A/tuesday", "out")
    warptape("archive", "prune", "A", "--keep-last", 1)
    assert names(warptape) == ["tuesday/0", "tuesday/1"]


def test_a_cut_tape_stays_one_and_a_damaged_one_is_refused(warptape, make):
    make("a", range(4))
    whole = (warptape.folder / "a.wtape").read_bytes()
    (warptape.folder / "cut.wtape").write_bytes(whole[:-30])
    (warptape.folder / "bad.wtape").write_bytes(whole[:CHUNK] + b"rot" + whole[CHUNK + 3 :])
    assert "damaged" in warptape("archive", "add", "A", "bad.wtape", status=2).stderr
    warptape("archive", "add", "A", "cut.wtape")
    assert names(warptape) == ["cut"]
    assert not warptape.json("info", "A/cut")["complete"]
    assert held(warptape, "A/cut") == held(warptape, "a.wtape")
    warptape("archive", "verify", "A")


@pytest.mark.parametrize("name", ["../out", "/abs", "a//b", "_packs/x", "a:b", "a\nb", "taken"])
def test_a_name_that_escapes_or_is_taken_changes_nothing(warptape, tapes, name):
    warptape("archive", "add", "A", tapes / "heat-good.wtape", "--name", "taken")
    before = contents(warptape.folder)
    warptape("archive", "add", "A", tapes / "heat-bad.wtape", "--name", name, status=2)
    assert contents(warptape.folder) == before


def test_pruning_by_count_keeps_chunks_in_use_and_changes_no_file(warptape, make):
    data = [make(f"n{night}", range(5 * night, 5 * night + 10)) for night in range(3)]
    for night in range(3):
        warptape("archive", "add", "A", f"n{night}.wtape", "--name", f"heat/{night}")
    warptape("archive", "add", "A", "n2.wtape", "--name", "other/only")
    shutil.copy(warptape.folder / "n0.wtape", warptape.folder / "A/heat/not ours.wtape")
    before = contents(warptape.folder / "A")

    planned = warptape.json("archive", "prune", "A", "--keep-last", 2, "--dry-run")
    assert contents(warptape.folder / "A") == before
    done = warptape.json("archive", "prune", "A", "--keep-last", 2)
    assert planned | {"dry_run": False} == done
    assert (done["removed"], done["chunks"]) == (["heat/0"], 5)
    after = contents(warptape.folder / "A")
    assert all(before.get(path, digest) == digest for path, digest in after.items())
    assert (warptape.folder / "A/heat/not ours.wtape").exists()
    assert warptape.json("archive", "verify", "A")["chunks"] == 15
    assert [held(warptape, f"A/heat/{night}") for night in (1, 2)] == data[1:]


def test_pruning_by_age_goes_by_when_a_tape_was_recorded(warptape, make):
    make("new", [1])
    # It bears the dump's date, whereas the sample tapes may have been recorded just now.
    warptape("import", dumps.unpack("light", warptape.folder), "-o", "old.wtape")
    warptape("archive", "add", "A", "new.wtape", "old.wtape")
    warptape("archive", "prune", "A", "--older-than", "2000w")
    warptape("archive", "prune", "A", "--older-than", "1h", "--keep-last", 2)
    assert names(warptape) == ["new", "old"]
    warptape("archive", "prune", "A", "--older-than", "1h")
    assert names(warptape) == ["new"]
    assert "30d" in warptape("archive", "prune", "A", "--older-than", "30", status=2).stderr


def test_decay_is_found_and_adding_the_chunk_again_mends_it(warptape, make):
    data = make("a", range(20))
    warptape("archive", "add", "A", "a.wtape")
    [pack] = (warptape.folder / "A/_packs").iterdir()
    with pack.open("r+b") as file:
        file.seek(CHUNK // 2)
        file.write(b"rot")
    damage = warptape.json("archive", "verify", "A", status=2)["damage"]
    assert [pack.name in damage[0], "a.wtape needs chunk" in damage[1]] == [True, True]
    [added] = warptape.json("archive", "add", "A", "a.wtape", "--name", "b")["tapes"]
    assert added["new_chunks"] == 1
    assert held(warptape, "A/a") == data
    warptape("archive", "prune", "A")
    warptape("archive", "verify", "A")


def test_pruning_stops_at_a_tape_that_it_cannot_read(warptape, make):
    make("a", range(3))
    warptape("archive", "add", "A", "a.wtape")
    tape = warptape.folder / "A/a.wtape"
    tape.write_bytes(tape.read_bytes()[:100])
    before = contents(warptape.folder / "A")
    assert "Nothing was pruned" in warptape("archive", "prune", "A", status=2).stderr
    assert contents(warptape.folder / "A") == before


def test_pruning_waits_for_writers(warptape, tapes):
    warptape("archive", "add", "A", tapes / "heat-good.wtape")
    command = warptape.command("archive", "prune", "A", "--keep-last", 0)
    with (warptape.folder / "A/_warptape-archive").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        prune = subprocess.Popen(command, cwd=warptape.folder, stderr=subprocess.PIPE)
        assert b"waiting" in prune.stderr.readline()
        assert names(warptape) == ["heat-good"]
    prune.communicate(timeout=60)
    assert names(warptape) == []


def test_another_archive_inside_is_left_alone(warptape, make):
    data = make("a", range(3))
    for archive in ("A", "A/inner"):
        warptape("archive", "add", archive, "a.wtape")
    assert warptape.json("archive", "prune", "A", "--keep-last", 0)["removed"] == ["a"]
    assert held(warptape, "A/inner/a") == data


def test_a_job_with_a_damaged_rank_is_not_added_in_part(warptape, make):
    (warptape.folder / "job").mkdir()
    make("job/0", [0])
    make("job/1", [1])
    tape = warptape.folder / "job/1.wtape"
    whole = tape.read_bytes()
    tape.write_bytes(whole[: CHUNK // 2] + b"rot" + whole[CHUNK // 2 + 3 :])
    warptape("archive", "add", "A", "job", status=2)
    assert names(warptape) == []
    tape.write_bytes(whole)
    warptape("archive", "add", "A", "job")
    assert "already" in warptape("archive", "add", "A", "job", status=2).stderr


def test_pruning_a_job_leaves_other_files_in_its_folder(warptape, make):
    (warptape.folder / "job").mkdir()
    make("job/0", [0])
    warptape("archive", "add", "A", "job")
    (warptape.folder / "A/job/notes.txt").touch()
    warptape("archive", "prune", "A", "--keep-last", 0)
    assert [path.name for path in (warptape.folder / "A/job").iterdir()] == ["notes.txt"]


def test_writers_and_pruning_side_by_side_and_killed_anywhere_lose_nothing(warptape, make):
    data = [make(f"t{i}", range(20 * i, 20 * i + 60)) for i in range(4)]
    (warptape.folder / "job").mkdir()
    for i in range(4):
        shutil.copy(warptape.folder / f"t{i}.wtape", warptape.folder / f"job/{i}.wtape")
    warptape("archive", "add", "A", "t0.wtape", "--name", "kept/0")
    chance = random.Random(8)
    timer = Timer(chance, 0.05)
    killed = {"add": 0, "prune": 0}
    for turn in itertools.count():
        commands = [["prune", "A", "--keep-last", 1], ["add", "A", "job", "--name", f"jobs/{turn}"]]
        for i in chance.sample(range(4), 2):
            commands.append(["add", "A", f"t{i}.wtape", "--name", f"nights/{turn}-{i}"])
        # A reader must not mind what goes on.
        commands.append(["list", "A"])
        options = {"cwd": warptape.folder, "stdout": subprocess.DEVNULL}
        processes = [subprocess.Popen(warptape.command("archive", *c), **options) for c in commands]
        timer.wait()
        for process in (processes[0], chance.choice(processes[1:-1])):
            process.kill()
        statuses = [process.wait() for process in processes]
        assert set(statuses) <= {0, -signal.SIGKILL}
        timer.learn(hit=statuses[0] != 0)
        for (verb, *_), status in zip(commands, statuses, strict=True):
            killed[verb] = killed.get(verb, 0) + (status != 0)
        warptape("archive", "verify", "A")
        assert all(len(list(job.iterdir())) == 4 for job in warptape.folder.glob("A/jobs/*"))
        if min(killed["add"], killed["prune"]) >= kill_count(8):
            break
        if turn % 4 == 3:
            warptape("archive", "prune", "A", "--keep-last", 2)
    print("kills:", killed)
    for name in names(warptape):
        assert held(warptape, f"A/{name}") == data[int(name[-1])]
    warptape("archive", "prune", "A")
    assert not list((warptape.folder / "A").glob("_drafts/*"))


def test_a_full_disk_refuses_a_tape_or_a_job_whole_and_keeps_the_rest(small, make):  # noqa: F811
    data = make("old", range(4))
    (small.folder / "job").mkdir()
    make("job/0", range(2, 6))
    make("job/1", range(6, 8))
    small("archive", "add", "disk/A", "old.wtape")
    for tape in ("job/0.wtape", "job"):
        before = small.json("archive", "list", "disk/A")["tapes"]
        for room in itertools.count(0, 11 * PAGE):
            small.leave(room)
            result = small("archive", "add", "disk/A", tape, status=None)
            small("archive", "verify", "disk/A")
            assert not list(small.disk.glob("A/_drafts/*"))
            if result.returncode == 0:
                break
            assert (result.returncode, FULL in result.stderr) == (2, True)
            assert small.json("archive", "list", "disk/A")["tapes"] == before
        assert room > 0
    assert held(small, "disk/A/old") == data


def test_pruning_makes_its_own_room_on_a_full_disk(small, make):  # noqa: F811
    # One pack is all unused, and in eight others half must be moved.
    make("gone", range(100, 104))
    small("archive", "add", "disk/A", "gone.wtape", "--name", "all/first")
    for i in range(8):
        make(f"t{i}", range(4 * i, 4 * i + 4))
        small("archive", "add", "disk/A", f"t{i}.wtape", "--name", f"all/{i}")
    data = make("last", range(0, 32, 2))
    small("archive", "add", "disk/A", "last.wtape", "--name", "all/last")
    small.leave(0)
    assert small.json("archive", "prune", "disk/A", "--keep-last", 1)["chunks"] == 20
    assert held(small, "disk/A/all/last") == data


def test_pruning_that_finds_no_room_says_so_and_loses_nothing(small, make):  # noqa: F811
    make("old", range(8))
    data = make("new", range(4))
    small("archive", "add", "disk/A", "old.wtape", "new.wtape")
    small.leave(0)
    assert FULL in small("archive", "prune", "disk/A", "--keep-last", 1, status=2).stderr
    assert held(small, "disk/A/new") == data
    small.leave(None)
    assert small.json("archive", "prune", "disk/A")["chunks"] == 4
    small("archive", "verify", "disk/A")
