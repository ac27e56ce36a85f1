"""`record` and `nightly` on a real Slurm cluster, here and behind a real sshd."""

import json
import os
import signal

import pytest

from support.link import Link
from support.product import Warptape
from support.slurm import slurm  # noqa: F401
from support.sshd import Sshd, wait_until
from support.suites import Suite

# One cluster serves them all.
pytestmark = pytest.mark.xdist_group("slurm")


@pytest.fixture
def cluster(slurm, suite):  # noqa: F811
    suite.environment = slurm.environment
    return slurm


def target(suite):
    return f'[[target]]\nhost = "slurm:"\nspool = "{suite.folder}/spool"\n'


def record(suite, *rest):
    return ["record", "--target", "slurm:", "--spool", "spool", "-o", "run.wtape", *rest]


@pytest.fixture(scope="session", autouse=True)
def overdue(slurm, executable, build, tmp_path_factory):  # noqa: F811
    """A night whose job is past its time. Slurm looks only every 30 s, so the other tests go on."""
    folder = tmp_path_factory.mktemp("overdue")
    suite = Suite(Warptape(executable, folder), build, slurm.environment)
    suite.write(target(suite), late='gpus = 0\nsbatch = ["--job-name=late"]')
    suite.script("late", "sleep 200")
    with suite.start("nightly", "suite.toml", "--json") as process:
        slurm("scontrol", "update", f"job={slurm.wait_for('late', 'running')}", "EndTime=now+1")
        yield process
        process.terminate()


def test_a_recording_is_a_job_with_its_streams_status_and_gpus(suite, cluster, warptape):
    script = 'cat; echo "$CUDA_VISIBLE_DEVICES $PWD"; echo oops >&2; exit 7'
    arguments = record(suite, "--gpus", 2, "--", "sh", "-c", script)
    result = warptape(*arguments, input="in\n", env=suite.environment, status=7)
    assert result.stdout == f"in\n0,1 {suite.folder}\n"
    assert "oops" in result.stderr
    assert warptape.json("info", "run.wtape")["complete"]
    assert not [*suite.folder.glob("spool/runs/*"), *suite.folder.glob("spool/slurm/*")]


def test_a_refused_job_gives_slurms_reason(suite, cluster, warptape):
    arguments = record(suite, "--sbatch=--partition=none", "--", "true")
    assert "nvalid partition" in warptape(*arguments, env=suite.environment, status=125).stderr


def test_an_interrupt_cancels_a_job_that_waits(suite, cluster):
    held = ["--sbatch=--hold", "--sbatch=--job-name=held"]
    with suite.start(*record(suite, *held, "--", "true")) as process:
        assert "submitted Slurm job" in process.stderr.readline()
        os.killpg(process.pid, signal.SIGINT)
        assert "was cancelled" in process.communicate(timeout=60)[1]
    assert process.returncode == 125
    assert cluster.jobs("held", states="pending") == []


def test_an_interrupt_reaches_every_rank_and_their_tapes_come_back(suite, cluster, warptape):
    program = ["--", "sh", "-c", "echo up; exec sleep 100"]
    with suite.start(*record(suite, "--ranks", 2, *program)) as process:
        assert [process.stdout.readline() for _ in range(2)] == ["up\n", "up\n"]
        os.killpg(process.pid, signal.SIGINT)
        process.communicate(timeout=60)
    assert process.returncode == 128 + signal.SIGINT
    assert all(warptape.json("info", f"run.rank{rank}.wtape")["complete"] for rank in (0, 1))


def test_cases_go_out_as_arrays_from_behind_ssh_and_survive_a_cut(
    suite, cluster, tmp_path_factory, pytestconfig
):
    sshd = Sshd(tmp_path_factory.mktemp("sshd"), [pytestconfig.rootpath], cluster.variables)
    link = Link(sshd.port)
    try:
        sshd.install(suite.warptape)
        suite.environment = sshd.environment
        sshd.add_host("far", f"Port {link.port}")
        head = '[[target]]\nhost = "slurm:far"\nsbatch = ["--job-name=array"]'
        suite.write(head, one="", two="", job="ranks = 2")
        suite.program("one", "4")
        link.cuts["down"] = [2 << 20]
        suite("--approve")
        assert link.cuts["down"] == []
        # The array's id, its element, and its tasks.
        jobs = [line.split() for line in cluster.jobs("array", "%F %K %C")]
        assert sorted(job[1:] for job in jobs) == [["0", "1"], ["0", "2"], ["1", "1"]]
        assert len({job[0] for job in jobs}) == 2
        assert all("gpu:1" in cluster("scontrol", "show", "job", i) for i in cluster.jobs("array"))

        suite.program("job", "$([ $SLURM_PROCID = 1 ] && echo bug)")
        cases = suite(status=1)
        assert [cases[name]["verdict"] for name in ("one", "two", "job")] == [
            "same",
            "same",
            "regression",
        ]
        assert cases["job"]["lines"][0].startswith("Rank 1: Builds diverge")
        assert sshd.runs() == []
    finally:
        link.close()
        sshd.close()


def test_cancelled_and_pre_empted_jobs_are_reported_as_such(suite, cluster):
    suite.write(
        target(suite),
        stopped='gpus = 0\nsbatch = ["--job-name=stopped"]',
        queued='sbatch = ["--job-name=queued", "--hold"]',
        ousted='gpus = 2\nsbatch = ["--job-name=ousted", "--partition=low"]',
        fine="gpus = 0",
    )
    for name in ("stopped", "ousted"):
        suite.script(name, f"touch {suite.folder}/{name}.begun; sleep 100")
    with suite.start("nightly", "suite.toml", "--json", "--approve") as process:
        wait_until(lambda: len(list(suite.folder.glob("*.begun"))) == 2, "the jobs run")
        cluster("scancel", *cluster.jobs("stopped"), cluster.wait_for("queued", "pending"))
        cluster("sbatch", "-p", "urgent", "--gres=gpu:2", "-o", "/dev/null", "--wrap", "true")
        report = json.loads(process.communicate(timeout=120)[0])
    assert process.returncode == 2
    assert {case["case"]: case["verdict"] for case in report["cases"]} == {
        "stopped": "cancelled",
        "queued": "cancelled",
        "ousted": "pre-empted",
        "fine": "approved",
    }


def test_the_jobs_of_a_killed_night_are_cancelled_by_the_next(suite, cluster):
    suite.write(target(suite), runs='sbatch = ["-Jorphan"]', waits='sbatch = ["-Jorphan", "-H"]')
    suite.script("runs", f"touch {suite.folder}/begun; sleep 100")
    with suite.start("nightly", "suite.toml") as process:
        wait_until((suite.folder / "begun").exists, "one job runs")
        cluster.wait_for("orphan", "pending")
        process.kill()
    suite.write(target(suite), heat="")
    suite("--approve")
    wait_until(lambda: not cluster.jobs("orphan", states="pending,running"), "the jobs are gone")
    assert not [*suite.folder.glob("spool/runs/*"), *suite.folder.glob("spool/slurm/*")]


def test_a_job_that_slurm_times_out_is_reported_as_such(overdue):
    [case] = json.loads(overdue.communicate(timeout=120)[0])["cases"]
    assert case["verdict"] == "timed-out"
    assert "Slurm job" in case["lines"][0]
    assert case["entry"]
