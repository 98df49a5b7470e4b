"""`tegula submit` and srun, against a real Slurm on two test hosts."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from hosts import COMMAND, ROOT, Hosts, HostsTest

AWKWARD = [
    *["", " ", "a b", "it's", '"', "\\", "$(touch hit)", "`touch hit`", "; touch hit", "*", "~"],
    *[":", "--", "-am", "--mca", "[a,b]", "#", "!!", "%j", "é", "a\r\n#SBATCH --bad\ntouch hit\n"],
]
RECORD = "import json, os, sys; json.dump(sys.argv[1:], open(os.uname()[1] + '.json', 'w'))"
# Stops as a job does, on every host, but only the first time.
STOPPER = """
[ "${SLURM_RESTART_COUNT:-0}" = 0 ] || { echo "again on $(hostname)"; exit; }
trap 'touch "$(hostname).told"; until [ -e host1.told -a -e host2.told ]; do sleep 0.1; done
      exit 75' USR1 TERM
touch "$(hostname).ready"
while :; do sleep 0.1; done
"""
# Does half of its work, and goes on only on one rank.
JOB = """
x = uniform([300, 300], seed=1)
for i in range(20):
    x = tanh(x @ x / 100) + uniform([300, 300], seed=i)
    if i == 10:
        print("halfway", sum(x))
        while rank_count() > 1:
            x = x * 1
save("x.npy", x)
"""


class Slurm(HostsTest):
    @classmethod
    def setUpClass(cls):
        cls.cluster = cls.enterClassContext(Hosts(2))
        subprocess.run([ROOT / "scripts/test-slurm", cls.cluster.name], check=True)

    def slurm(self, *words, **expectations):
        return self.launch([*self.cluster.on("host1"), *words], **expectations)

    def submit(self, *words):
        job = self.slurm(COMMAND, "submit", *words).stdout.split()[-1]
        self.addCleanup(self.slurm, "scancel", "--quiet", job)
        return job

    def details(self, job):
        return self.slurm("scontrol", "show", "job", job).stdout

    def log(self, job):
        path = self.folder / f"slurm-{job}.out"
        return path.read_text() if path.exists() else ""

    def finish(self, job, state="COMPLETED"):
        ended = r"JobState=(COMPLETED|FAILED|CANCELLED|TIMEOUT)"
        found = self.wait_until(lambda: re.search(ended, self.details(job)))
        self.assertEqual(found[1], state, self.log(job))
        self.wait_until(lambda: not self.slurm("squeue", "--noheader", "--jobs", job).stdout)
        return self.details(job)

    def await_files(self, *names):
        self.wait_until(lambda: all((self.folder / name).exists() for name in names))

    def test_a_job_runs_on_every_rank_with_its_options_and_setup(self):
        for launcher in ("mpirun", "srun"):
            with self.subTest(launcher):
                job = self.submit(
                    *["--nodes", 2, "--ranks", 4, "--time", 5, "--partition", "main"],
                    *["--account", "physics", "--launcher", launcher, "--stats", "it's.json"],
                    *["--setup", "word=set", "--setup", 'echo "$word up"', "--comment", "a b"],
                    *["--", "run", "-e", "print(sum(ones([900, 900]) @ ones([900, 900])))"],
                )
                details = self.finish(job)
                self.assertEqual(self.log(job), "set up\n729000000.0\n")
                self.assertEqual(json.loads((self.folder / "it's.json").read_text())["ranks"], 4)
                for field in ("Account=physics", "TimeLimit=00:05:00", "Comment=a b", "NumNodes=2"):
                    self.assertIn(field, details)

    def test_arguments_and_paths_stay_text(self):
        self.folder /= "a 'b' $(touch hit)\n#"
        self.folder.mkdir()
        name, comment = """a "b" 'c' \\ # $(touch hit)""", "one\n#SBATCH --bad\ntouch hit"
        for launcher in ("mpirun", "srun"):
            with self.subTest(launcher):
                flags = ["-N", 2, "--launcher", launcher, "-J", name, f"--comment={comment}"]
                details = self.finish(
                    self.submit(*flags, "--", sys.executable, "-c", RECORD, *AWKWARD)
                )
                self.assertIn(f"JobName={name}\n", details)
                self.assertIn(f"Comment={comment}", details)
                for host in ("host1", "host2"):
                    record = self.folder / f"{host}.json"
                    self.assertEqual(json.loads(record.read_text()), AWKWARD)
                    record.unlink()
                self.assertEqual(list(self.folder.parent.rglob("hit")), [])

    def test_a_failure_keeps_its_status_and_is_not_requeued(self):
        for launcher in ("mpirun", "srun"):
            with self.subTest(launcher):
                flags = ["-N", 2, "--launcher", launcher, "--requeue"]
                job = self.submit(
                    *flags, "--", "run", "-e", "load('no.npy')", "--checkpoint", launcher
                )
                self.assertRegex(self.finish(job, "FAILED"), "Restarts=0 .* ExitCode=2:0")
                self.assertIn("no.npy", self.log(job))

    def test_a_failed_setup_line_stops_the_job(self):
        job = self.submit("--setup", "false", "--", "run", "-e", "print(1)")
        self.finish(job, "FAILED")
        self.assertEqual(self.log(job), "")

    def test_the_early_signal_reaches_every_host_and_the_job_is_requeued(self):
        job = self.submit("-N", 2, "--time", 60, "--requeue", "--", "sh", "-c", STOPPER)
        self.await_files("host1.ready", "host2.ready")
        # Now the signal is due. Slurm looks at time limits twice a minute.
        self.slurm("scontrol", "update", f"JobId={job}", "TimeLimit=5")
        self.assertIn("Restarts=1", self.finish(job))
        self.await_files("host1.told", "host2.told")
        self.assertEqual(self.log(job).count("again on host"), 2)

    def assert_resumes(self, submit):
        """Signals a job halfway. Expects an unbroken run's bits after a restart on one node."""
        unbroken = self.job(JOB, "--tile", 100).stdout
        expected = (self.folder / "x.npy").read_bytes()
        (self.folder / "x.npy").unlink()

        job = submit("job.tg", "--tile", 100)
        self.wait_until(lambda: unbroken in self.log(job))
        self.slurm("scontrol", "update", "PartitionName=main", "State=DOWN")
        try:
            self.slurm("scancel", "--batch", "--signal=USR1", job)
            self.wait_until(lambda: "JobState=PENDING" in self.details(job))
            self.slurm("scontrol", "update", f"JobId={job}", "NumNodes=1-1", "NumTasks=1")
        finally:
            self.slurm("scontrol", "update", "PartitionName=main", "State=UP")
        self.assertIn("Restarts=1", self.finish(job))
        self.assertEqual(self.log(job).count("halfway"), 1, self.log(job))
        self.assertEqual((self.folder / "x.npy").read_bytes(), expected)

    def test_a_signalled_job_resumes_under_mpirun(self):
        command = ["--", "run", "--checkpoint", "saved"]
        self.assert_resumes(lambda *words: self.submit("-N", 2, *command, *words))

    def test_a_signalled_job_resumes_under_srun(self):
        # The restart has fewer tasks than sbatch wrote into the job's environment.
        flags = ["-N", 2, "--launcher", "srun", "--setup", "unset SLURM_NTASKS SLURM_NPROCS"]
        command = ["--", "run", "--checkpoint", "saved"]
        self.assert_resumes(lambda *words: self.submit(*flags, *command, *words))

    def test_the_scripts_to_copy_run_and_resume(self):
        def sbatch(script, *words):
            path = {"PATH": f"{Path(COMMAND).parent}:{os.environ['PATH']}"}
            words = ["sbatch", "--parsable", ROOT / "configs/slurm" / script, *words]
            return self.slurm(*words, environment=path).stdout.strip()

        job = sbatch("job.sbatch", "-e", "print(rank_count())")
        self.finish(job)
        self.assertEqual(self.log(job), "2\n")
        self.assert_resumes(lambda *words: sbatch("resumable.sbatch", *words))

    def test_a_cancelled_job_stays_cancelled(self):
        job = self.submit("-N", 2, "--requeue", "--launcher", "srun", "--", "sh", "-c", STOPPER)
        self.await_files("host1.ready", "host2.ready")
        self.slurm("scancel", job)
        self.assertIn("Restarts=0", self.finish(job, "CANCELLED"))

    def test_copies_that_cannot_find_one_another_are_stopped_and_told_once(self):
        for mpi in ("none", "pmi2"):
            words = ["srun", f"--mpi={mpi}", "-N", 2, "-n", 3, COMMAND, "run", "-e", "print(1)"]
            result = self.slurm(*words, status=2)
            self.assertEqual(result.stdout, "")
            self.assertEqual(result.stderr.count("srun started 3 copies"), 1, result.stderr)
        self.assertEqual(
            self.slurm(*words, environment={"TEGULA_LAUNCHER": "none"}).stdout, "1\n" * 3
        )

    def test_one_process_runs_inside_a_larger_allocation(self):
        script = f"{COMMAND} run -e 'print(1)' && srun -N 1 -n 1 {COMMAND} run -e 'print(2)'"
        job = self.slurm("sbatch", "--parsable", "-n", 4, "--wrap", script).stdout.strip()
        self.finish(job)
        self.assertEqual(self.log(job), "1\n2\n")

    def test_ranks_under_srun_divide_each_node(self):
        words = ["srun", "--mpi=pmix", "-N", 2, "-n", 4, COMMAND, "doctor", "--spill-dir", "none"]
        found = re.search(r"host1, host2: cores by rank: (\S+) \| (\S+)", self.slurm(*words).stdout)
        self.assertNotEqual(found[1], found[2])
