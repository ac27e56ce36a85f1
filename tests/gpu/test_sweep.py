from support.recordings import run_plainly


def test_the_gpu_hashes_as_libxxhash_does_at_every_length_and_alignment(build):
    counts = [
        int(line.split()[0])
        for line in run_plainly(build / "tests" / "gpu" / "sweep_check").stdout.splitlines()
    ]
    joined, unchanged, one_byte_changed = counts[:3]
    assert joined > 16 * 1100
    assert unchanged == 0
    assert 0 < one_byte_changed < joined
