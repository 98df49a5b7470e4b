"""What `tegula submit` writes and refuses, and how launchers are told apart."""

from hosts import HostsTest

RESUMABLE = ["--", "run", "job.tg", "--checkpoint", "saved"]


class Scripts(HostsTest):
    def script(self, *words):
        return self.tegula("submit", "--dry-run", *words).stdout

    def flags(self, *words):
        lines = self.script(*words).splitlines()
        return [line.removeprefix("#SBATCH ") for line in lines if line.startswith("#SBATCH")]

    def test_resources_and_other_flags_become_directives(self):
        words = (
            "-N 4 --ranks-per-node 8 -c 2 -t 1-12 -p big -A lab --gpus a100:4 --qos long -C fast"
        )
        self.assertCountEqual(
            self.flags(*words.split(), "--mem=4G", "--hold", "--", "run", "job.tg"),
            [
                "--nodes=4",
                "--ntasks-per-node=8",
                "--cpus-per-task=2",
                "--time=1-12",
                "--partition=big",
                "--account=lab",
                "--gpus=a100:4",
                "--qos=long",
                "-Cfast",
                "--mem=4G",
                "--hold",
                "--job-name=tegula",
                "--open-mode=append",
            ],
        )

    def test_nodes_alone_mean_whole_nodes(self):
        self.assertIn("--exclusive", self.flags("-N", 2, "--", "doctor"))
        self.assertNotIn("--exclusive", self.flags("-N", 2, "-n", 2, "--", "doctor"))

    def test_the_signal_comes_five_minutes_early_or_in_the_last_quarter(self):
        limits = {"8": 120, "0:30": 15, "0:10:00": 150, "0-0:4": 60, "2-0": 300, "UNLIMITED": 300}
        for limit, seconds in limits.items():
            self.assertIn(f"--signal=B:USR1@{seconds}", self.flags("--time", limit, *RESUMABLE))

    def test_a_job_with_checkpoints_is_requeued_unless_that_is_forbidden(self):
        self.assertIn("--requeue", self.flags(*RESUMABLE))
        self.assertNotIn("scontrol", self.script("--no-requeue", *RESUMABLE))
        self.assertEqual(self.script(*RESUMABLE, "--resume").count("--resume"), 1)

    def test_training_is_signalled_requeued_and_resumed(self):
        training = ["--time", 60, "--", "train", "model.toml"]
        self.assertLessEqual({"--requeue", "--signal=B:USR1@300"}, set(self.flags(*training)))
        self.assertIn('train "${resume[@]}" model.toml', self.script(*training))

    def test_bad_requests_are_refused_by_name(self):
        job = ["--", "run", "job.tg"]
        requests = {
            "give the command after --": ["-N", 2],
            "'rnu' is neither": ["--", "rnu", "job.tg"],
            "-- run job.tg": ["--", "job.tg"],
            "'extra' is no flag": ["extra", *job],
            "--time: '1h'": ["--time", "1h", *job],
            "--time: '1:2:3:4'": ["--time", "1:2:3:4", *job],
            "--ntasks: '0'": ["--ranks", 0, *job],
            "--launcher: 'ssh'": ["--launcher", "ssh", *job],
            "needs --checkpoint": ["--requeue", *job],
            "no time to work": ["--time", 2, "--signal-before", 120, *RESUMABLE],
            "use --signal-before": ["--signal=USR2", *job],
            "--threads: 'many'": ["--threads", "many", *job],
        }
        for message, words in requests.items():
            self.assertIn(message, self.tegula("submit", "--dry-run", *words, status=2).stderr)

    def test_a_missing_sbatch_is_named(self):
        result = self.tegula("submit", *RESUMABLE, status=1, environment={"PATH": str(self.folder)})
        self.assertIn("cannot run sbatch", result.stderr)


class Launchers(HostsTest):
    def copy(self, variables, status):
        environment = dict(variable.split("=") for variable in variables.split())
        return self.tegula("run", "-e", "print(1)", environment=environment, status=status)

    def test_the_first_of_several_lone_copies_explains_and_the_others_keep_quiet(self):
        for variables in (
            "PMI_SIZE=4 PMI_RANK=",
            "MV2_COMM_WORLD_SIZE=4 MV2_COMM_WORLD_RANK=",
            "PBS_NP=4 PBS_TASKNUM=2 PBS_VNODENUM=",
            "OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_RANK=",
        ):
            with self.subTest(variables):
                first, other = self.copy(variables + "0", 2), self.copy(variables + "3", 0)
                self.assertIn("started 4 copies", first.stderr)
                self.assertEqual(first.stdout + other.stdout + other.stderr, "")

    def test_one_process_in_a_batch_job_runs(self):
        for variables in (
            "PBS_NP=4 PBS_TASKNUM=1 PBS_VNODENUM=0",
            "PMI_SIZE=1 PMI_RANK=0",
            "SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=0 SLURM_PTY_PORT=1",
        ):
            self.assertEqual(self.copy(variables, 0).stdout, "1\n")
