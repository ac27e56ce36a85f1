"""The installed man pages and completions, against what --help says."""

import os
import re
import shutil

import pytest

from support.installed import run
from support.manual import commands_and_options

# Drives a real completion through a terminal, and prints what it offers.
ZSH = r"""
zmodload zsh/zpty
zpty shell zsh -fi
zpty -w shell "fpath=(${(q)1} \$fpath); autoload compinit; compinit -uD; setopt no_list_ambiguous"
zpty -w shell 'compadd() { local -a found; builtin compadd -O found "$@"; all+=($found) }'
zpty -w shell 'finish() { print -l "" "<${(@u)^all}>" "the""end"; exit }; comppostfuncs=(finish)'
zpty -w shell "$2"$'\t'
zpty -r shell output '*theend*'
print -r -- $output
"""


def offered_by_bash(share, line, **options):
    script = """source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _warptape warptape; echo "${COMPREPLY[*]}" """
    file = share / "bash-completion/completions/warptape"
    return run("bash", "-c", script, "bash", file, *line.split(" "), **options).split()


def offered_by_fish(share, line, **options):
    file = share / "fish/vendor_completions.d/warptape.fish"
    script = "source $argv[1]; complete --do-complete $argv[2]"
    output = run("fish", "--no-config", "-c", script, file, line, **options)
    return [row.split("\t")[0] for row in output.splitlines()]


def offered_by_zsh(share, line, **options):
    output = run("zsh", "-fc", ZSH, "zsh", share / "zsh/site-functions", line, **options)
    return re.findall(r"^<(.+)>", output, re.M)


@pytest.fixture(scope="module")
def commands(prefix):
    found = dict(commands_and_options(prefix / "bin/warptape"))
    assert "--rtol" in found["diff",]
    return found


@pytest.mark.skipif(not shutil.which("groff"), reason="there is no groff")
def test_each_command_has_a_clean_man_page_with_its_options(prefix, commands):
    pages = {"-".join(("warptape", *words)) + ".1": names for words, names in commands.items()}
    assert {path.name for path in prefix.glob("share/man/man1/*")} == set(pages)
    for page, names in pages.items():
        groff = ["groff", "-man", "-Tutf8", prefix / "share/man/man1" / page]
        assert run(*groff, "-ww", "-z") == ""
        assert names <= set(re.findall(r"--[\w-]+", run(*groff, "-P-cbou")))


def test_every_option_is_completed(prefix, commands):
    for words, names in commands.items():
        lines = run(prefix / "bin/warptape", "complete", "--", *words, "--").splitlines()
        offered = {line.split("\t")[0] for line in lines}
        assert "--help" in offered
        assert offered <= names


@pytest.mark.parametrize("offered_by", [offered_by_bash, offered_by_fish, offered_by_zsh])
def test_a_shell_completes_commands_options_values_and_files(prefix, tmp_path, offered_by):
    def offered(line):
        path = {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "HOME": str(tmp_path), "TERM": "dumb"}
        return sorted(offered_by(prefix / "share", line, cwd=tmp_path, env=path, timeout=60))

    (tmp_path / "run.wtape").touch()
    assert offered("warptape ex") == ["export"]
    assert offered("warptape diff a b --rt") == ["--rtol"]
    assert offered("warptape record --level f") == ["fingerprint", "full"]
    # Bash turns to files by itself when it is offered nothing.
    files = [] if offered_by is offered_by_bash else ["run.wtape"]
    assert offered("warptape info r") == files
    assert offered("warptape record -- ./program --level r") == files
