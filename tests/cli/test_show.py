"""`show` keeps a stop to about a screen."""

import subprocess


def test_of_many_buffers_only_those_of_the_stop_are_listed(warptape, build, tmp_path):
    made_up_tapes = build / "tests" / "bin" / "made_up_tapes"
    subprocess.run([made_up_tapes, "buffers", tmp_path / "many.wtape", "100"], check=True)
    stop = warptape.json("show", "many.wtape", "--stop", -2)
    assert len(stop["buffers"]) == 100
    *rows, last = warptape("show", "many.wtape", "--stop", -2).stdout.splitlines()[-3:]
    assert {int(row.split()[0]) for row in rows} == {each["buffer"] for each in stop["arguments"]}
    assert "and 98 buffers" in last


def test_a_large_argument_without_a_type_is_cut_short(warptape, tapes):
    show = ["show", tapes / "pairs" / "shifted_tensor_map.a.wtape", "--stop", -2]
    words = warptape.json(*show)["arguments"][0]["value"].split()
    assert len(words) == 16
    assert f"= {' '.join(words[:4])} ... (--json has all)\n" in warptape(*show).stdout
