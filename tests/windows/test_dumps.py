"""A core dump needs nothing of NVIDIA's, so it opens on Windows."""

from support import dumps

NO_TOOLKIT = {"PATH": "/nonexistent", "CUDA_HOME": "/nonexistent"}


def test_a_core_dump_imports_as_on_linux(warptape, windows, tmp_path):
    dump = dumps.unpack("misaligned", tmp_path).name
    (tmp_path / "größe").mkdir()
    (tmp_path / "größe/gather.cuh").write_bytes((dumps.FOLDER / "gather.cuh").read_bytes())
    warptape("import", dump, "-o", "linux.wtape", "--source-dir", "größe", env=NO_TOOLKIT)
    windows("import", dump, "-o", "windows.wtape", "--source-dir", "größe")
    warptape("verify", "windows.wtape")
    for options in (["--json"], ["--thread", "0:3,1"], []):
        shown = windows("show", "windows.wtape", "--stop", 0, *options, text=False).stdout
        assert shown == warptape("show", "linux.wtape", "--stop", 0, *options, text=False).stdout
    assert b"// misaligned" in shown


def test_its_name_may_be_any_text_and_its_sources_on_a_drive(warptape, windows, tmp_path):
    dump = dumps.unpack("illegal", tmp_path).rename(tmp_path / "größe.nvcudmp").name
    windows("import", dump, "-o", "ñ.wtape", "--source-dir", f"Z:{dumps.FOLDER}")
    warptape("import", dump, "-o", "é.wtape", "--source-dir", dumps.FOLDER, env=NO_TOOLKIT)
    ours = windows.json("show", "ñ.wtape", "--stop", -1)
    assert ours == warptape.json("show", "é.wtape", "--stop", -1)
    source = (dumps.FOLDER / ours["file"].rpartition("/")[2]).read_text().splitlines()
    assert source[ours["line"] - 1].strip() in windows("show", "ñ.wtape", "--stop", -1).stdout
