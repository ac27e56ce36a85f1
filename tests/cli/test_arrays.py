"""import, export, show and verify, on tapes made from NumPy arrays."""

import numpy as np
import pytest

TYPES = ["bool", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"]


@pytest.fixture
def imported(warptape, tmp_path):
    def make(array, name="a"):
        np.save(tmp_path / f"{name}.npy", array)
        warptape("import", f"{name}.npy", "-o", f"{name}.wtape")
        return f"{name}.wtape"

    return make


@pytest.mark.parametrize("dtype", TYPES)
def test_an_array_comes_back_with_its_type_and_shape(warptape, imported, tmp_path, dtype):
    array = (np.random.default_rng(1).random((301, 257)) * 100).astype(dtype)
    tape = imported(array)
    warptape("verify", tape)
    warptape("export", tape, "--stop", "-1", "array", "-o", "out.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), array, strict=True)


def test_export_takes_a_slice_as_another_type_and_shape(warptape, imported, tmp_path):
    array = np.arange(100_000, dtype="i8")
    select = ["export", imported(array), "--stop", 0, 0, "--as", "i32", "--offset", 16382]
    warptape(*select, "--shape", "2,3", "-o", "out.npy")
    warptape(*select, "--count", 6, "-o", "out.bin")
    expected = array.view("i4")[16382:16388]
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), expected.reshape(2, 3))
    assert (tmp_path / "out.bin").read_bytes() == expected.tobytes()


def test_every_f16_and_bf16_widens_exactly(warptape, imported, tmp_path):
    bits = np.arange(1 << 16, dtype="u2")
    tape = imported(bits)
    shown = warptape.json("show", tape, "--stop", 0, 0, "--as", "f16")["values"]
    np.testing.assert_array_equal(np.array([float(v) for v in shown], "f4"), bits.view("f2"))
    warptape("export", tape, "--stop", 0, 0, "--as", "bf16", "-o", "out.npy")
    expected = (bits.astype("u4") << 16).view("f4")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), expected)


@pytest.mark.parametrize(
    ("name", "bits", "values"),
    [
        ("f8e4m3", [0x38, 0x7E, 0x01, 0xFF, 0xC0], [1, 448, 2**-9, "nan", -2]),
        ("f8e5m2", [0x3C, 0x7B, 0x20, 0x7C, 0x7D], [1, 57344, 2**-7, "inf", "nan"]),
    ],
)
def test_fp8_values(warptape, imported, name, bits, values):
    tape = imported(np.array(bits, "u1"))
    assert warptape.json("show", tape, "--stop", 0, 0, "--as", name)["values"] == values


def test_floats_are_shown_in_their_shortest_form(warptape, imported):
    tape = imported(np.array([[0.1, -2.5], [1e-30, np.inf]], "f4"))
    lines = warptape("show", tape, "--stop", 0, "array").stdout.splitlines()
    assert [line.split() for line in lines[1:]] == [
        ["[0,0]", "0.1"],
        ["[0,1]", "-2.5"],
        ["[1,0]", "1e-30"],
        ["[1,1]", "inf"],
    ]
    assert warptape.json("show", tape, "--stop", 0, 0)["values"] == [0.1, -2.5, 1e-30, "inf"]


def test_a_struct_is_padded_as_in_c(warptape, imported):
    layout = np.dtype([("id", "i1"), ("x", "f8")], align=True)
    tape = imported(np.array([(-1, 0.5), (2, 1.5)], layout).view("u1"))
    shown = warptape.json("show", tape, "--stop", 0, 0, "--as", "{id:i8,x:f64}")
    assert shown["values"] == [{"id": -1, "x": 0.5}, {"id": 2, "x": 1.5}]


def test_nothing_is_overwritten_without_force(warptape, imported, tmp_path):
    export = ["export", imported(np.ones(4, "u1")), "--stop", 0, 0, "-o", "out"]
    (tmp_path / "out").write_text("mine")
    assert "--force" in warptape(*export, status=2).stderr
    assert (tmp_path / "out").read_text() == "mine"
    warptape(*export, "--force")
    assert (tmp_path / "out").read_bytes() == bytes([1] * 4)


def test_damage_fails_verify_and_leaves_no_partial_export(warptape, imported, tmp_path):
    path = tmp_path / imported(np.random.default_rng(2).random(1 << 20))
    data = bytearray(path.read_bytes())
    data[len(data) * 3 // 4] ^= 1
    path.write_bytes(data)
    assert "is damaged at byte" in warptape("verify", path, status=2).stderr
    (tmp_path / "old").write_text("mine")
    before = set(tmp_path.iterdir())
    warptape("export", path, "--stop", 0, 0, "-o", "new", status=2)
    warptape("export", path, "--stop", 0, 0, "-o", "old", "--force", status=2)
    assert set(tmp_path.iterdir()) == before
    assert (tmp_path / "old").read_text() == "mine"


def test_a_cut_tape_opens_as_incomplete_and_fails_verify(warptape, imported, tmp_path):
    path = tmp_path / imported(np.ones(10))
    path.write_bytes(path.read_bytes()[:-5])
    info = warptape.json("info", path)
    assert (info["complete"], info["stops"], info["gaps"][0]["subject"]) == (False, 1, "state")
    assert "cut short" in warptape("verify", path, status=2).stderr


@pytest.mark.parametrize(
    ("array", "complaint"),
    [
        (np.ones(3, ">f4"), "big-endian"),
        (np.asfortranarray(np.ones((2, 3))), "Fortran order"),
        (np.array(["text"]), "not a GPU's number type"),
        (np.zeros(2, [("x", "f4")]), "records"),
    ],
)
def test_import_names_what_it_cannot_take(warptape, tmp_path, array, complaint):
    np.save(tmp_path / "a.npy", array)
    assert complaint in warptape("import", "a.npy", "-o", "a.wtape", status=2).stderr
    assert not (tmp_path / "a.wtape").exists()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--stop", 1], "has no stop 1"),
        (["--stop", -2], "has no stop -2"),
        (["--stop", "x"], "whole number"),
        (["--stop", 0, "other"], "no buffer 'other'"),
        (["--stop", 0, "arg0"], "no arg0"),
        (["--stop", 0, "shared"], "no shared memory"),
        (["--stop", 0, 0, "--as", "float"], "not a type"),
        (["--stop", 0, 0, "--count", 5], "only 4 elements"),
        (["--stop", 0, 0, "--count", -1], "whole number"),
        ([], "--stop is required"),
    ],
)
def test_show_names_what_is_wrong_with_a_request(warptape, imported, arguments, complaint):
    result = warptape("show", imported(np.ones(4)), *arguments, status=2)
    assert complaint in result.stderr
    assert result.stdout == ""


def test_text_from_a_tape_cannot_control_the_terminal(warptape, tmp_path):
    name = b"\x1b[2J\xff\xc2\x9b.npy"
    np.save(tmp_path / name.decode(errors="surrogateescape"), np.ones(1))
    warptape("import", name, "-o", "a.wtape")
    assert r"\x1b[2J\xff\x9b.npy" in warptape("info", "a.wtape").stdout
    assert warptape.json("info", "a.wtape")["command"] == ["\x1b[2J\ufffd\x9b.npy"]
