"""Times warptape beside its peers, through the real command:  bench.py [--no-peers] [ROW...]"""

import ctypes
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

KIT = Path(os.environ["WARPTAPE_BUILD"])
WORKLOADS = KIT / "tests" / "gpu" / "workloads"
TRAIN = [sys.executable, Path(__file__).resolve().parents[2] / "samples" / "python" / "train.py"]
PEERS = "--no-peers" not in sys.argv
REPEATS = int(os.environ.get("WARPTAPE_BENCH_REPEATS", "3"))
MIB = 1 << 20


def run(*command, **variables):
    """The program's "NAME VALUE" lines, as a list of values for each name."""
    result = subprocess.run(
        [str(part) for part in command],
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=120,
        check=False,
    )
    if result.returncode != 0 and "trap" not in command:
        raise RuntimeError(f"{command} failed:\n{result.stdout}")
    values = {}
    for parts in map(str.split, result.stdout.splitlines()):
        if len(parts) == 2 and parts[1].replace(".", "").isdigit():
            values.setdefault(parts[0], []).append(float(parts[1]))
    return values


def recorder(*options, tape=os.devnull):
    return [KIT / "bin" / "warptape", "record", "--force", "-o", tape, *options, "--"]


def report(row, what, value, unit):
    print(f"{row:<4} {what:<52} {value:>9.3f} {unit}", flush=True)


def rate(mebibytes, seconds):
    return mebibytes * MIB / seconds / 1e9


def driver_checkpoint(mebibytes):
    driver = ctypes.CDLL("libcuda.so.1")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([WORKLOADS, "wait", str(mebibytes)], **pipes) as program:
        program.stdout.readline()
        assert driver.cuInit(0) == 0
        start = time.monotonic()
        assert driver.cuCheckpointProcessLock(program.pid, None) == 0
        assert driver.cuCheckpointProcessCheckpoint(program.pid, None) == 0
        seconds = time.monotonic() - start
        program.kill()
    return seconds


def s1():
    size = 8192
    runs = [run(*recorder(), WORKLOADS, "repeated", size) for _ in range(5)]
    times = [values["fill"][0] for values in runs]
    report("S1", "first snapshot of 8 GiB, discarded", rate(size, statistics.median(times)), "GB/s")
    report("S1", "  the slowest of five", rate(size, max(times)), "GB/s")
    repeated = statistics.median(values["repeated"][0] for values in runs)
    report("S1", "  equal chunks, which need no compressing", rate(size, repeated), "GB/s")
    if not PEERS:
        return
    report("S1", "  driver checkpoint", rate(size, driver_checkpoint(size)), "GB/s")
    dump = {"CUDA_ENABLE_COREDUMP_ON_EXCEPTION": "1", "CUDA_COREDUMP_FILE": "core"}
    start = run(WORKLOADS, "trap", 512, **dump)["start"][0]
    report("S1", "  GPU core dump, of 512 MiB", rate(512, time.monotonic() - start), "GB/s")
    Path("core").unlink()
    seconds = run(WORKLOADS, "cupti-checkpoint", size)["peer"][0]
    report("S1", "  CUPTI checkpoint", rate(size, seconds), "GB/s")


def disk():
    """Both are timed until the bytes are on the disk."""
    os.sync()
    start = run(*recorder(tape="tape"), WORKLOADS, "f32", 8192)["start"][0]
    os.sync()
    seconds = time.monotonic() - start
    written = Path("tape").stat().st_size // MIB
    report("S1", "first snapshot of 8 GiB, to disk", rate(8192, seconds), "GB/s")
    report("S1", "  as bytes of tape", rate(written, seconds), "GB/s")
    Path("tape").unlink()
    os.sync()
    start = time.monotonic()
    run("dd", "if=/dev/zero", "of=zeros", "bs=1M", f"count={written}", "conv=fsync")
    report("S1", "  dd", rate(written, time.monotonic() - start), "GB/s")
    Path("zeros").unlink()


def s2():
    stop = run(*recorder(), WORKLOADS, "sparse", 16384)["stop"][0]
    report("S2", "a stop with 16 GiB live, 0.1% changed", stop * 1e3, "ms")
    if PEERS:
        report("S2", "  driver checkpoint", driver_checkpoint(16384) * 1e3, "ms")
        seconds = run(WORKLOADS, "cupti-checkpoint", 16384)["peer"][0]
        report("S2", "  CUPTI checkpoint", seconds * 1e3, "ms")


def s3():
    def launch(prefix, launches):
        return run(*prefix, WORKLOADS, "tiny", 1, launches)["launch"][0] * 1e6

    # Turn about, since the plain figure drifts from one process to the next.
    pairs = [(launch([], 60000), launch(recorder("--level", "trace"), 60000)) for _ in range(5)]
    plain, trace = map(statistics.median, zip(*pairs, strict=True))
    report("S3", "a tiny launch, plain", plain, "µs")
    report("S3", f"  trace ({trace / plain:.2f} times plain)", trace, "µs")
    for level in ("fingerprint", "full"):
        report("S3", f"  {level}", launch(recorder("--level", level), 15000), "µs")
    if PEERS:
        gdb = ["cuda-gdb", "--nx", "--batch", "-ex", "run", "--args"]
        report("S3", "  under cuda-gdb", launch(gdb, 15000), "µs")


def s4():
    def step(values):
        return statistics.median(values["seconds"][2:]) * 1e3

    plain = run(*TRAIN, 16)
    report("S4", "a training step, plain", step(plain), "ms")
    report("S4", "  memory live", plain["reserved"][0] / 1e9, "GB")
    launches = []
    for scope, steps in (("all", 8), ("reachable", 16)):
        prefix = recorder("--level", "fingerprint", "--scope", scope, tape="tape")
        report("S4", f"  fingerprint, scope {scope}", step(run(*prefix, *TRAIN, steps)), "ms")
        info = subprocess.check_output([KIT / "bin/warptape", "info", "tape", "--json"])
        launches.append(json.loads(info)["launches"])
    report("S4", "  launches in a step", (launches[1] - launches[0]) / 8, "")
    if PEERS:
        report("S4", "  PyTorch's tensor hashes", step(run(*TRAIN, 5, "--hashes")), "ms")


def timed(table, program, *options):
    """The median seconds of a whole recording with that [[break]] table."""
    Path("plan").write_text(f"[[break]]\n{table}" if table else "")
    times = []
    for _ in range(REPEATS):
        start = time.monotonic()
        run(*recorder("--plan", "plan", *options, tape="tape"), *program)
        times.append(time.monotonic() - start)
    return statistics.median(times)


def cuda_gdb_seconds(*commands):
    """What those take at a breakpoint, with two buffers of 64 MiB."""
    clock = "shell date +'time %s.%N'"
    script = ["set breakpoint pending on", "tbreak relax", "run", "break heat.cu:42", "continue"]
    script += [clock, *commands, clock]
    Path("script").write_text("\n".join(script))
    program = [KIT / "samples" / "heat-good", 4096, 1]
    start, end = run("cuda-gdb", "--nx", "--batch", "-x", "script", "--args", *program)["time"]
    return end - start


def s5():
    program = [KIT / "samples" / "halts-debug", "ballast"]
    table = 'at = "Weigh"\nthreads = "warp"\nlaunch_count = {}'
    one, five = (timed(table.format(count), program, "--live") for count in (1, 5))
    report("S5", "a live stop with 8 GiB live, one warp's variables", (five - one) / 4, "s")
    plain, replayed = timed("", program), timed(table.format(1), program)
    report("S5", "  the first live stop, with attaching", one - plain, "s")
    report("S5", "  from a replay, with restoring 8 GiB", replayed - plain, "s")
    if PEERS:
        plate = f"*(@global unsigned char*)(unsigned long)plate@{64 * MIB}"
        seconds = cuda_gdb_seconds(
            "set max-value-size unlimited", f"dump binary value dump {plate}"
        )
        report("S5", "  cuda-gdb's reads, scaled from 64 MiB", seconds * 128, "s")


def s6():
    program = [KIT / "samples" / "heat-good", 2048, 1]
    one, every = (timed(f'at = "relax"\nthreads = "{which}"', program) for which in ("one", "all"))
    shown = subprocess.check_output([KIT / "bin/warptape", "show", "tape", "--stop=-1", "--json"])
    threads = json.loads(shown)["threads_held"]
    report("S6", f"all {threads:,} resident threads, beyond one", every - one, "s")
    report("S6", "  the whole recording with one", one, "s")
    if PEERS:
        block = [f"cuda thread ({x},{y},0)" for x in range(16) for y in range(16)]
        seconds = cuda_gdb_seconds(*(f"{switch}\nbacktrace\ninfo registers" for switch in block))
        report("S6", "  a cuda-gdb script, scaled from 256 threads", seconds * threads / 256, "s")


def replay_seconds(*options):
    start = time.monotonic()
    run(KIT / "bin" / "warptape", "replay", "tape", "--stop", -1, *options)
    return time.monotonic() - start


def s7():
    for mebibytes in (1024, 8192):
        run(*recorder(tape="tape"), WORKLOADS, "tiny", mebibytes, 15)
        alone = statistics.median(replay_seconds() for _ in range(3))
        report("S7", f"replay of a launch with {mebibytes >> 10} GiB live", alone, "s")
    run(*recorder(tape="tape"), WORKLOADS, "tiny", 1, 15)
    report("S7", "replay of a launch with 1 MiB live", replay_seconds(), "s")
    report(
        "S7",
        "  --repeat 20000, start included",
        20000 / replay_seconds("--repeat", 20000),
        "a second",
    )


def shapes():
    """Each at two sizes, to show how the cost grows."""
    for mode, unit, sizes in (
        ("buffers", "buffers", (10_000, 100_000)),
        ("empty", "MiB", (6144, 61440)),
    ):
        for size in sizes:
            name = f"{size:,} {unit}"
            recorded = run(*recorder(tape="tape"), WORKLOADS, mode, size)
            plain = run(WORKLOADS, mode, size) if PEERS else None
            for part in ("allocate", "stop", "free"):
                report("", f"{name}: {part}", recorded[part][0] * 1e3, "ms")
                if plain:
                    report("", "  plain", plain[part][0] * 1e3, "ms")
            report("", f"{name}: replay", replay_seconds(), "s")


def s11():
    def size(*workload):
        run(*recorder(tape="tape"), WORKLOADS, *workload)
        return Path("tape").stat().st_size

    for element in ("f32", "bf16"):
        report("S11", f"random normal {element}", 256 * MIB / size(element, 256), "times smaller")
    added = size("idle", 1, 30000) - size("idle", 1, 15000)
    report("S11", "a launch that changes nothing", added / 15000, "bytes")


def memory():
    # A process of its own, whose children are only this recording.
    peak = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); "
    peak += "print('peak', r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    measure = [sys.executable, "-c", peak]
    plain = run(*measure, WORKLOADS, "tiny", 1, 15)
    recorded = run(*measure, *recorder(), WORKLOADS, "tiny", 1, 1_000_005)
    report(
        "",
        "a million launches at full: added on the GPU",
        (recorded["used"][0] - plain["used"][0]) / MIB,
        "MiB",
    )
    report("", "  the larger of program and collector", recorded["peak"][0] / 1024, "MiB")
    report("", "  the program, plain", plain["peak"][0] / 1024, "MiB")


def main():
    rows = {row.__name__: row for row in (s1, disk, s2, s3, s4, s5, s6, s7, shapes, s11, memory)}
    failures = 0
    with tempfile.TemporaryDirectory(dir=Path.cwd()) as folder:
        os.chdir(folder)
        for name in [name for name in sys.argv[1:] if name != "--no-peers"] or rows:
            try:
                rows[name]()
            except (RuntimeError, AssertionError) as error:
                print(f"{name}: {error!r}", flush=True)
                failures += 1
    sys.exit(failures)


if __name__ == "__main__":
    main()
