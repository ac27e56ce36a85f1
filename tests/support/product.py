"""Runs the built product as a user would."""

import json
import subprocess


class Warptape:
    def __init__(self, path, folder):
        self.path = path
        self.folder = folder

    def command(self, *arguments):
        return [self.path, *(a if isinstance(a, bytes) else str(a) for a in arguments)]

    def __call__(self, *arguments, status=0, **options):
        """Runs one command and checks its exit status, unless `status` is None."""
        defaults = {"cwd": self.folder, "timeout": 120, "capture_output": True, "text": True}
        if "input" not in options:
            defaults["stdin"] = subprocess.DEVNULL
        result = subprocess.run(self.command(*arguments), check=False, **(defaults | options))
        assert status in (None, result.returncode), (
            f"status {result.returncode}\n{result.stdout}\n{result.stderr}"
        )
        return result

    def json(self, *arguments, status=0):
        return json.loads(self(*arguments, "--json", status=status).stdout)
