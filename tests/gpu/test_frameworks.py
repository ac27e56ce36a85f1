"""Real programs give the same output when recorded, and the audit finds no launch missing."""

import os
import socket
import sys

import numpy as np
import pytest

from support.recordings import assert_whole, run_plainly

# Without these, cuBLAS is not deterministic, and JAX takes most of the GPU at once.
ENVIRONMENT = os.environ | {
    "CUBLAS_WORKSPACE_CONFIG": ":4096:8",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as reservation:
        return reservation.getsockname()[1]


def record(warptape, command, *options, tape="run.wtape", env=ENVIRONMENT):
    return warptape("record", "-o", tape, *options, "--", *command, env=env, timeout=300)


@pytest.mark.parametrize("level", ["trace", "fingerprint", "full"])
def test_pytorch_trains_to_the_same_loss(warptape, python_sample, tmp_path, level):
    torch = pytest.importorskip("torch")
    train = [*python_sample("train.py"), 2, "--deterministic"]
    saved = tmp_path / "saved"
    saved.mkdir()
    recorded = record(warptape, [*train, "--save", saved], "--level", level)
    assert recorded.stdout == run_plainly(*train, env=ENVIRONMENT).stdout
    assert assert_whole(warptape, "run.wtape")["launches"] > 800
    if level == "full":
        (file,) = saved.iterdir()
        weight = torch.load(file).numpy()
        shape = ",".join(map(str, weight.shape))
        arguments = ["--stop", -1, file.name, "--as", "f32", "--count", weight.size]
        warptape("export", "run.wtape", *arguments, "--shape", shape, "-o", "weight.npy")
        assert np.array_equal(np.load(tmp_path / "weight.npy"), weight)
    (tmp_path / "run.wtape").unlink()


@pytest.mark.parametrize(
    ("name", "module", "variables"),
    [
        ("torch_graph", "torch", {}),
        ("torch_graph", "torch", {"PYTORCH_ALLOC_CONF": "expandable_segments:True"}),
        ("torch_compiled", "torch", {}),
        ("triton", "triton", {}),
        ("jax", "jax", {}),
        ("cupy", "cupy", {}),
    ],
)
def test_a_framework_gives_the_same_output_and_diffs_as_the_same(
    warptape, python_sample, name, module, variables
):
    pytest.importorskip(module)
    command = [*python_sample("frameworks.py"), name]
    environment = ENVIRONMENT | variables
    plain = run_plainly(*command, env=environment).stdout
    for tape in ("a.wtape", "b.wtape"):
        assert record(warptape, command, tape=tape, env=environment).stdout == plain
        assert assert_whole(warptape, tape)["launches"] > 0
    warptape("diff", "a.wtape", "b.wtape")


def test_a_program_that_uses_cupti_keeps_its_profile(warptape, python_sample):
    pytest.importorskip("torch")
    command = [*python_sample("frameworks.py"), "torch_profiler"]
    assert record(warptape, command, "--level", "trace").stdout == run_plainly(*command).stdout
    (gap,) = warptape.json("info", "run.wtape")["gaps"]
    assert "uses CUPTI itself" in gap["reason"]


def test_each_rank_under_torchrun_gets_a_tape(warptape, build, tmp_path):
    pytest.importorskip("torch")
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 2, "--no-python"]
    local = ["--master-addr", "127.0.0.1", "--master-port", free_port()]
    record(warptape, [*torchrun, *local, build / "samples" / "heat-good", 64])
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "run.rank0.wtape",
        "run.rank1.wtape",
    ]
    warptape("diff", "run.rank0.wtape", "run.rank1.wtape")
