"""Writes and runs suites whose programs are scripts around made_up_program, which needs no GPU."""

import json
import shutil
import subprocess


class Suite:
    def __init__(self, warptape, build, environment=None):
        self.warptape = warptape
        self.folder = warptape.folder
        self.archive = self.folder / "warptape-archive"
        self.environment = environment
        shutil.copy(build / "tests" / "bin" / "made_up_program", self.folder / "made-up")
        self.last = None

    def script(self, name, text):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{text}\n", encoding="utf-8")
        path.chmod(0o755)

    def program(self, name, behaviour="", before=""):
        self.script(name, f"{before}\nexec ./made-up {behaviour}")

    def write(self, head="", timing="off", **cases):
        """Each case runs the program of its name, and has the further lines given for it."""
        text = f'files = ["made-up"]\ntiming = "{timing}"\n{head}\n'
        for name, more in cases.items():
            run = "" if "run =" in more else f'run = ["./{name}"]'
            text += f'[[case]]\nname = "{name}"\n{run}\n{more}\n'
            if run and not (self.folder / name).exists():
                self.program(name)
        (self.folder / "suite.toml").write_text(text, encoding="utf-8")

    def run(self, *options, status=0):
        return self.warptape("nightly", "suite.toml", *options, status=status, env=self.environment)

    def start(self, *arguments):
        """Runs any command as a terminal's job, which has a process group of its own."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = {"cwd": self.folder, "env": self.environment, "start_new_session": True}
        return subprocess.Popen(self.warptape.command(*arguments), text=True, **pipes, **options)

    def __call__(self, *options, status=0):
        """Each case's part of the report, by its name. `last` has the whole."""
        self.last = json.loads(self.run("--json", *options, status=status).stdout)
        return {case["case"]: case for case in self.last["cases"]}

    def verdicts(self, *options, status=0):
        return {name: case["verdict"] for name, case in self(*options, status=status).items()}
