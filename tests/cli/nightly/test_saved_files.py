"""Plans, suites and the targets file, as editors and people save them."""

import pytest

PLAN = '# Größe\n[record]\nlevel = "full"\n\n[compare]\nrtol = 0.9\n'
SUITE = '# Größe\ntiming = "off"\nfiles = ["made-up"]\n[[case]]\nname = "größe"\nrun = ["./heat"]\n'
TARGETS = '# Größe\n[lab]\nhost = "gpubox"\n\n[other]\ncwd = "/größe"\n'

ALIKE = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "spaces": lambda text: text.replace(" = ", "\t=  ").replace("\n", "  \n ").encode(),
    "no last line end": lambda text: text.rstrip().encode(),
    "capitals": lambda text: text.replace("full", "Full").replace("off", "OFF").encode(),
}
REFUSED = {
    "utf-16": (lambda text: text.encode("utf-16"), "Save it as UTF-8"),
    "utf-16 without a mark": (lambda text: text[8:].encode("utf-16-le"), "Save it as UTF-8"),
    "windows-1252": (lambda text: text.encode("cp1252"), "Save it as UTF-8"),
    "cr": (lambda text: text.replace("\n", "\r").encode(), "line ends"),
    "fence": (lambda text: f"```toml\n{text}```\n".encode(), "code fence"),
    "no-break space": (lambda text: text.replace(" =", "\xa0=").encode(), "no-break space"),
    "curly quotes": (lambda text: text.replace('= "', "= “").encode(), "straight quotes"),
    "backslash": (lambda text: text.replace('= "', '= "C:\\Users').encode(), "single quotes"),
    "huge": (lambda text: text.encode() + bytes(17 << 20), "too large"),
}


def test_each_reads_alike_however_it_was_saved(suite, sshd, link, warptape, tapes):
    folder = suite.folder / "Größe 温度 (copy)"
    folder.mkdir()
    targets = sshd.folder / "config/warptape/targets.toml"
    targets.parent.mkdir(parents=True)
    suite.program("heat")
    text = "plan = 'Größe 温度 (copy)/plan.TOML'\n" + SUITE + '[[target]]\nhost = "lab"\n'
    for number, save in enumerate([str.encode, *ALIKE.values()]):
        (folder / "plan.TOML").write_bytes(save(PLAN))
        (suite.folder / "suite.toml").write_bytes(save(text))
        targets.write_bytes(save(TARGETS))
        verdicts = suite.verdicts("--approve") if number == 0 else suite.verdicts()
        assert verdicts == {"größe": "approved" if number == 0 else "same"}
        pair = [tapes / "heat-good.wtape", tapes / "heat-bad.wtape"]
        warptape("diff", *pair, "--plan", folder / "plan.TOML")


@pytest.mark.parametrize("form", REFUSED)
def test_what_toml_forbids_is_refused_with_a_remedy(warptape, form):
    save, remedy = REFUSED[form]
    (warptape.folder / "warptape").mkdir()
    # Without a PATH, not even a mistake of ours can start ssh.
    environment = {"XDG_CONFIG_HOME": str(warptape.folder), "PATH": "/absent"}
    for name, text, command in [
        ("plan.toml", PLAN, ["record", "--plan", "plan.toml", "--", "true"]),
        ("suite.toml", SUITE, ["nightly", "suite.toml"]),
        ("warptape/targets.toml", TARGETS, ["record", "--target", "lab", "--", "true"]),
    ]:
        (warptape.folder / name).write_bytes(save(text))
        status = 2 if "nightly" in command else 125
        [message] = warptape(*command, env=environment, status=status).stderr.splitlines()
        assert name in message
        assert remedy in message


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('archive = "tapes\\new"', "a backslash gives a control character"),
        ('files = ["data\\test"]', "a backslash gives a control character"),
        ('archive = "~/tapes"', "~ is not the home folder"),
        ("[größe]", "suite.toml:1: "),
        ("[.case]", "suite.toml:1: "),
        ("TIMEOUT = 5", "The nearest is 'timeout'"),
    ],
)
def test_what_would_be_misread_is_refused(warptape, line, cause):
    (warptape.folder / "suite.toml").write_text(f'{line}\n[[case]]\nname = "a"\nrun = ["./a"]')
    assert cause in warptape("nightly", "suite.toml", status=2).stderr
    assert [path.name for path in warptape.folder.iterdir()] == ["suite.toml"]


def test_local_is_this_machine_in_any_letter_case(suite):
    suite.environment = {"PATH": "/absent"}
    suite.write('[[target]]\nhost = "Local"', heat="")
    assert suite.verdicts("--approve") == {"heat": "approved"}
