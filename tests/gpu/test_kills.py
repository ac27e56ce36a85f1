"""SIGKILL at random moments, and a disk that fills. $WARPTAPE_KILLS multiplies the kills."""

import os
import random
import subprocess
import time

import numpy as np
import pytest

from support.kills import Family, check_tape, kill_count
from support.recordings import stops

SIZE = 128
# The steps of samples/heat, and the options.
MODES = {
    "plain": (800, []),
    "live": (8, ["--live", "--debugger-timeout=30", "--plan", "plan.toml"]),
    "replay": (8, ["--plan", "plan.toml"]),
}
VICTIMS = {
    "program": lambda process: process.name == "heat-good" or "replayer" in process.arguments,
    "collector": lambda process: process.arguments[1:2] == ("record",),
    "cuda-gdb": lambda process: "--interpreter=mi3" in process.arguments,
}
CASES = [
    *(
        (victim, mode)
        for mode in ("plain", "live", "plain", "replay")
        for victim in ("program", "collector")
    ),
    *(("cuda-gdb", mode) for mode in ("live", "replay", "live", "live")),
]


def plate_after(steps):
    plate = np.zeros((SIZE, SIZE), np.float32)
    plate[:8] = 1 + np.arange(SIZE) // 64
    for _ in range(steps):
        rim = np.pad(plate, 1, "edge")
        plate = plate / 2 + (rim[1:-1, :-2] + rim[1:-1, 2:] + rim[:-2, 1:-1] + rim[2:, 1:-1]) / 8
    return plate


class Recording:
    """samples/heat under `record`, with a temporary folder and processes that can be told apart."""

    def __init__(self, warptape, build, family, mode, tape="run.wtape", more=()):
        self.warptape, self.family, self.tape = warptape, family, warptape.folder / tape
        self.steps, options = MODES[mode]
        plan = f'[[break]]\nat = "heat.cu:42"\nlaunch_count = {3 if mode == "live" else 1}\n'
        (warptape.folder / "plan.toml").write_text(plan + 'threads = "warp"\n')
        program = [build / "samples" / "heat-good", SIZE, self.steps]
        self.tape.unlink(missing_ok=True)
        self.process = subprocess.Popen(
            warptape.command("record", "-o", self.tape, *options, *more, "--", *program),
            cwd=warptape.folder,
            env=os.environ | family.variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def wait_until(self, condition):
        while self.process.poll() is None and not condition():
            time.sleep(0.005)

    def size(self):
        return self.tape.stat().st_size if self.tape.exists() else 0

    def finish(self):
        """Waits for the program too, which has the same streams. Returns the tape's `info`."""
        self.output, self.errors = self.process.communicate(timeout=60)
        self.family.assert_nothing_left()
        info = check_tape(self.warptape, self.tape)
        self.launches = stops(self.warptape, self.tape, "launch")
        assert [stop["operation"] for stop in self.launches[: self.steps + 1]] == list(
            range(min(len(self.launches), self.steps + 1))
        )
        for stop in self.launches[: self.steps + 1][-1:]:
            where = ["--stop", stop["stop"], "arg0", "-o", "plate.npy", "--force"]
            self.warptape("export", self.tape, *where)
            found = np.load(self.warptape.folder / "plate.npy").reshape(SIZE, SIZE)
            np.testing.assert_allclose(found, plate_after(stop["operation"]), 1e-5, 1e-30)
        return info

    def assert_right_result(self):
        # The plate's edges are insulated.
        assert self.output.startswith(f"total heat after {self.steps} steps: "), self.errors
        assert float(self.output.split()[-1]) == pytest.approx(plate_after(0).sum(), abs=0.05)


def kill(recording, victim, mode, chance, reach):
    """Returns the victim, or None if it had ended by the chosen moment."""
    family = recording.family
    if mode == "plain":
        size = chance.uniform(0, reach * 15e6)
        recording.wait_until(lambda: recording.size() > size)
    else:
        # The time until cuda-gdb starts tells how busy the machine is.
        start = time.monotonic()
        recording.wait_until(lambda: any(map(VICTIMS["cuda-gdb"], family.processes())))
        moment = time.monotonic() + chance.uniform(0, reach * 4) * (time.monotonic() - start)
        recording.wait_until(lambda: time.monotonic() > moment)
    return family.kill_one(VICTIMS[victim], chance)


@pytest.mark.parametrize(
    ("seed", "victim", "mode"),
    [(seed, *CASES[seed % len(CASES)]) for seed in range(kill_count(len(CASES)))],
)
def test_a_kill_costs_only_what_its_victim_had_yet_to_do(warptape, build, seed, victim, mode):
    chance = random.Random(seed)
    for reach in (1, 0.25, 0.02):
        with Family() as family:
            recording = Recording(warptape, build, family, mode)
            killed = kill(recording, victim, mode, chance, reach)
            info = recording.finish()
        if killed:
            break
    assert killed
    if victim != "collector":
        assert info["complete"]
    if killed.name == "heat-good":
        assert info["ending"] in ({"signal": 9}, {"exit_status": 0})
        return
    if (victim, mode) == ("cuda-gdb", "live") and "signal" in info["ending"]:
        # The driver does not outlive its debugger. That must be said, and must not be a hang.
        assert "cuda-gdb" in recording.errors
        assert recording.process.returncode == 128 + info["ending"]["signal"]
        return
    recording.assert_right_result()
    if victim != "collector" or mode == "replay":
        assert len(recording.launches) == recording.steps + 2
    if victim != "collector" and mode == "replay":
        (halt,) = stops(warptape, "run.wtape", "breakpoint")
        assert (halt["operation"], recording.process.returncode) == (1, 0)


@pytest.mark.parametrize(("mode", "room"), [("plain", "4m"), ("live", "32k")])
def test_a_disk_that_fills_ends_the_recording_and_not_the_program(warptape, build, mode, room):
    disk = warptape.folder / "disk"
    disk.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", f"-osize={room}", "tmpfs", disk], check=False
    ).returncode:
        pytest.skip("mounting a small disk needs root")
    try:
        with Family() as family:
            # The usual size limit would spare the disk.
            recording = Recording(
                warptape, build, family, mode, "disk/run.wtape", ["--max-size=1T"]
            )
            info = recording.finish()
    finally:
        subprocess.run(["umount", disk], check=True)
    recording.assert_right_result()
    assert (recording.process.returncode, info["complete"]) == (125, False)
    assert "No space left" in recording.errors
