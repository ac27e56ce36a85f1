"""Code, the viewer, the debug adapter and the archive answer as they do on Linux."""

import json
import re
import subprocess
import urllib.request

import pytest

from support import dumps

# Nothing here may go through a proxy.
FETCH = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@pytest.fixture
def fault(warptape, tmp_path):
    """Imported on Linux, whose nvdisasm gives it a listing."""
    dump = dumps.unpack("illegal", tmp_path)
    warptape("import", dump, "-o", "故障.wtape", "--source-dir", dumps.FOLDER)
    return "故障.wtape"


def test_code_is_shown_without_a_toolkit(warptape, windows, fault):
    command = ["show", fault, "--stop", -1, "--code"]
    ours, theirs = (system(*command).stdout for system in (windows, warptape))
    assert ours == theirs
    assert "SASS" in ours


def viewer_answers(system, tapes, questions):
    command = system.command("view", *tapes)
    with subprocess.Popen(command, cwd=system.folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().strip()
            answers = [FETCH.open(address + question, timeout=60).read() for question in questions]
            return [re.sub(rb'nonce(-|=")\w+', b"", answer) for answer in answers]
        finally:
            server.kill()


@pytest.mark.usefixtures("heat")
def test_the_viewer_serves_the_same_page_and_answers(warptape, windows):
    questions = ["", "api/report", "api/stop?stop=1", "api/halt?stop=1"]
    questions += [f"api/{what}?stop=2&buffer=arg0" for what in ("heat", "histogram", "table")]
    tapes = ["güt.wtape", "悪い.wtape"]
    page, *answers = viewer_answers(windows, tapes, questions)
    assert [page, *answers] == viewer_answers(warptape, tapes, questions)
    assert b"<script" in page
    assert b"relax" in answers[0]
    assert not any("failed" in json.loads(answer) for answer in answers)


def adapter_messages(system, requests):
    framed = b""
    for number, (command, arguments) in enumerate(requests, start=1):
        request = {"seq": number, "type": "request", "command": command, "arguments": arguments}
        # A stream in text mode would lose the carriage returns.
        body = json.dumps(request, ensure_ascii=False, separators=(",\r\n", ":")).encode()
        framed += b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
    rest, messages = system("dap", input=framed, text=False).stdout, []
    while rest:
        header, rest = rest.split(b"\r\n\r\n", 1)
        size = int(header.removeprefix(b"Content-Length: "))
        messages.append(json.loads(rest[:size]))
        rest = rest[size:]
    return messages


def test_the_debug_adapter_gives_the_same_messages(warptape, windows, fault):
    requests = [
        ("initialize", {"adapterID": "warptape"}),
        ("launch", {"tape": fault}),
        ("configurationDone", {}),
        ("threads", {}),
        ("stackTrace", {"threadId": 1}),
        ("disconnect", {}),
    ]
    messages = adapter_messages(windows, requests)
    responses = {m["command"]: m for m in messages if m["type"] == "response"}
    assert [response["success"] for response in responses.values()] == [True] * len(requests)
    line = warptape.json("show", fault, "--stop", -1)["line"]
    assert responses["stackTrace"]["body"]["stackFrames"][0]["line"] == line
    assert messages == adapter_messages(warptape, requests)


@pytest.mark.usefixtures("heat")
def test_an_archive_is_shared_between_the_two_systems(warptape, windows):
    windows("archive", "add", "保管", "güt.wtape", "--name", "heat/güt")
    warptape("archive", "add", "保管", "悪い.wtape", "--name", "heat/悪い")
    assert windows.json("archive", "list", "保管") == warptape.json("archive", "list", "保管")
    assert windows.json("archive", "prune", "保管", "--keep-last", 1)["removed"] == ["heat/悪い"]
    for system in (windows, warptape):
        assert system.json("archive", "verify", "保管")["tapes"] == 1
    windows("archive", "extract", "保管", "heat/güt", "-o", "out.wtape")
    assert warptape.json("diff", "out.wtape", "güt.wtape")["verdict"] == "same"


def test_only_recording_and_replaying_need_another_machine(warptape, windows):
    assert windows("complete", "--", "").stdout == warptape("complete", "--", "").stdout
    assert "--target" in windows("record", "--", "program", status=125).stderr
