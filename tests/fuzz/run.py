"""Runs fuzz targets from real files as seeds. `./dev fuzz` builds them and calls this."""

import argparse
import re
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np

from support import dumps
from support.dumps import Dump

BUILD = Path("build/fuzz")
TAPES = Path("samples/tapes")


def nvcc(*arguments):
    subprocess.run(["nvcc", "tests/recorder/module.cu", *arguments], check=True)


def core_dump(folder):
    """Cut down to their tables, since a mutation seldom finds those among megabytes of memory."""
    for name in ("misaligned", "asserts", "hangs", "light"):
        dump = Dump(name)
        own = dump.all(dumps.PLACED_IMAGE)[-1]
        for section in dump.sections:
            if section.type in (dumps.IMAGE, dumps.PLACED_IMAGE) and section is not own:
                section.data = b""
            elif section.type in (dumps.MANAGED, dumps.GLOBAL, dumps.LOCAL):
                section.data = section.data[:16]
        dump.sections[dump.names].data = b""
        dump.write(folder / name)


def cubin(folder):
    for name in ("illegal", "misaligned"):
        for kind in (dumps.IMAGE, dumps.PLACED_IMAGE):
            (folder / f"{name}-{kind:x}").write_bytes(Dump(name).all(kind)[-1].data)
    nvcc("-cubin", "-G", "-arch=sm_75", "-o", folder / "small")


def program(folder):
    for packing in ("none", "speed", "size"):
        nvcc(
            "-fatbin", "-Xfatbin=-compress-all", "--compress-mode", packing, "-o", folder / packing
        )
    nvcc("-c", "-o", folder / "object")


def code_text(folder):
    nvcc("-ptx", "-lineinfo", "-o", folder / "ptx")
    (folder / "cubin").write_bytes(Dump("misaligned").all(dumps.IMAGE)[-1].data)
    (folder / "sass").write_bytes(subprocess.check_output(["nvdisasm", "-c", folder / "cubin"]))
    (folder / "cubin").unlink()


def npy(folder):
    np.save(folder / "table.npy", np.zeros((2, 3), np.float32))
    np.save(folder / "one.npy", np.complex128(1))


def tape(folder):
    for path in [*TAPES.glob("halts/*.wtape"), *TAPES.glob("pairs/*.b.wtape")]:
        if path.stat().st_size < 40_000:
            shutil.copy(path, folder)


def archive(folder):
    for name in ("other_upload.b", "shifted_tensor_map.a", "fresh_garbage.b"):
        shutil.copy(TAPES / "pairs" / f"{name}.wtape", folder)


def mi(folder):
    """Parts of a real conversation, each behind the byte that chooses who hears it."""
    replies = re.sub(rb"(?m)^\d+\^", b"^", (TAPES / "heat-good.replies.txt").read_bytes())
    # The names of 300 registers would draw most mutations.
    replies = re.sub(rb'"R2\d",.*"R255",', b"", replies)
    # The first halt that is read, from its stop to the next.
    read = replies.index(b"^done,InfoCuda")
    stop = replies[replies.rindex(b"*stopped", 0, read) :].partition(b"\n")[0]
    end = replies.index(b"*stopped", read)
    answers = replies[read:end]
    run = replies[replies.index(b'&"Function') : end]
    seeds = [b"\0" + run, b"\2" + answers, b"\4{mass = 2, cell = {0, 0x7 <repeats 9 times>}}"]
    seeds += [bytes([choice]) + stop + b"\n" + answers for choice in (1, 5, 13, 37, 69)]
    seeds.append(b"\3" + b"^done\n" * 17 + stop + b"\n" + answers)
    for number, seed in enumerate(seeds):
        (folder / str(number)).write_bytes(seed)


def dap(folder):
    frame = 'threads\nstackTrace {"threadId":1,"startFrame":0,"levels":9}\nscopes {"frameId":1}\n'
    sessions = [
        frame + f'variables {{"variablesReference":{number},"start":0,"count":4}}\n' * 2
        for number in range(1, 5)
    ]
    sessions += [
        'initialize {"linesStartAt1":false}\nconfigurationDone\nexceptionInfo\nloadedSources',
        'setBreakpoints {"source":{"sourceReference":1},"breakpoints":[{"line":42}]}\ncontinue',
        'setFunctionBreakpoints {"breakpoints":[{"name":"k"}]}\nreverseContinue\nnext\nstepOut',
        'breakpointLocations {"source":{"path":"halts.cu"},"line":1,"endLine":99}\nstepBack',
        'source {"sourceReference":1}\nevaluate {"context":"repl","expression":"stop 0"}',
        'evaluate {"context":"repl","expression":"thread 0:1"}\n' + frame,
        frame + 'evaluate {"expression":"arg0[1]","frameId":1}\nevaluate {"expression":"arg0"}\n'
        'variables {"variablesReference":5,"filter":"indexed","start":1,"count":2}',
        frame + 'readMemory {"memoryReference":"memory:0","offset":-4,"count":16}',
        frame + 'disassemble {"memoryReference":"0x100000000","offset":0,'
        '"instructionOffset":-2,"instructionCount":5}',
        'Content-Length: 38\r\n\r\n{"type":"request","command":"threads"}',
    ]
    for number, session in enumerate(sessions):
        for choice in range(5):
            (folder / f"{number}-{choice}").write_bytes(bytes([choice]) + session.encode())


def messages(folder):
    fields = b"\xa2cruna1iworkspaceaw"  # In CBOR.
    seeds = [struct.pack("<3I", kind, len(fields), 0) + fields for kind in range(24)]
    seeds += [
        b"{x:f32,y:c64,id:i64}",
        b"1,2:0,5",
        b"void (anonymous namespace)::k<float4, 2>(c10::Half const*, unsigned long)",
        b"========= Invalid __global__ write of size 4 bytes\n"
        b"=========     at wave(float *)+0x110 in a.cu:16\n"
        b"=========     by thread (1,0,0) in block (0,0,0)\n"
        b"=========     Access to 0x7f00 is out of bounds\n=========\n"
        b"========= Error: Race reported between Write access at f()+0x10 in a.cu:1\n"
        b"=========     and Read access at f()+0x20 in a.cu:2 [4 hazards]\n"
        b"========= ERROR SUMMARY: 1 error\n",
    ]
    for number, seed in enumerate(seeds):
        (folder / str(number)).write_bytes(seed)


SEEDERS = {
    seed.__name__: seed
    for seed in (tape, archive, mi, dap, core_dump, cubin, npy, program, code_text, messages)
}


def passes(name, seconds):
    corpus = BUILD / "corpus" / name
    corpus.mkdir(parents=True, exist_ok=True)
    if not any(corpus.iterdir()):
        SEEDERS[name](corpus)
    limits = [f"-max_total_time={seconds}", "-timeout=5", "-malloc_limit_mb=1024"]
    if name in ("tape", "archive"):
        limits.append("-max_len=100000")  # Room for a tape to grow.
    command = [BUILD / "bin" / f"{name}_fuzz", corpus, f"-artifact_prefix={BUILD}/{name}-"]
    result = subprocess.run(
        [*command, *limits, "-close_fd_mask=1"], stderr=subprocess.PIPE, check=False
    )
    lines = result.stderr.decode(errors="replace").splitlines()
    print(f"{name}:", "\n".join(lines[-1:] if result.returncode == 0 else lines[-70:]), flush=True)
    return result.returncode == 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="./dev fuzz")
    parser.add_argument("--seconds", type=int, default=60, help="for each target")
    parser.add_argument("targets", nargs="*", help=", ".join(SEEDERS))
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - set(SEEDERS):
        parser.error(f"there is no target {unknown.pop()}")
    results = [passes(name, arguments.seconds) for name in arguments.targets or SEEDERS]
    sys.exit(0 if all(results) else 1)
