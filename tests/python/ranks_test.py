"""Scripts under mpirun: serving, options, explicit sessions, children and the ways to end."""

import json
import math
import os

import numpy as np
from scripts import ENDLESS, ScriptTest

PLUGIN = os.environ["PLUGIN_UNDER_TEST"]
FAILING = "tg.cholesky(-tg.eye(3))"


class Serving(ScriptTest):
    def test_rank_0_runs_the_script_and_every_rank_works(self):
        text = """
            import tegula as tg
            x = tg.ones([64, 64])
            print(tg.rank_count(), tg.sum(x @ x))
            tg.save("x.npy", x + 1)
        """
        options = {"TEGULA_TILE": "8", "TEGULA_STATS": "stats.json"}
        self.assertEqual(self.script(text, ranks=4, environment=options).stdout, "4 262144.0\n")
        np.testing.assert_array_equal(np.load(self.folder / "x.npy"), np.full((64, 64), 2.0))
        stats = json.loads((self.folder / "stats.json").read_text())
        self.assertEqual([rank["tasks"] > 0 for rank in stats["per_rank"]], [True] * 4)

    def test_options_and_plugins_reach_every_rank_and_bad_ones_leave_the_session(self):
        text = f"""
            import tegula as tg
            tg.configure(tile=2, memory="64MiB")
            for wrong in (
                lambda: tg.configure(tlie=2),
                lambda: tg.configure(disable_passes="nonesuch"),
                lambda: tg.load_plugin("absent.so"),
                lambda: tg.Session(0),
            ):
                try:
                    wrong()
                except ValueError:
                    print("refused")
            tg.load_plugin({PLUGIN!r})
            x = tg.track(tg.zeros([5, 5]))
            y = tg.sum(tg.apply_op("softplus", [x]))
            print(x.tile_shape, f"{{y:.6f}}", tg.sum(tg.grad(y, x)))
            with tg.Session(tile=3) as session:
                print(tg.ones([9, 9]).tile_shape, session.ranks, tg.sum(tg.ones([9, 9])))
            print(tg.ones([9, 9]).tile_shape, len(session.stats["per_rank"]))
        """
        expected = [f"(2, 2) {25 * math.log(2):.6f} 12.5", "(3, 3) 2 81.0", "(2, 2) 2"]
        self.assertEqual(self.script(text, ranks=2).stdout.splitlines(), ["refused"] * 4 + expected)

    def test_one_process_takes_options_and_plugins_too(self):
        text = f"""
            import tegula as tg
            old = tg.ones([2])
            tg.load_plugin({PLUGIN!r})
            tg.configure(local_ranks=3)
            print(tg.rank_count(), repr(old), tg.apply_op("softplus", [800.0]))
        """
        self.assertEqual(self.script(text).stdout, "3 Tensor(shape=(2,), dtype=float64) 800.0\n")

    def test_a_sessions_statistics_are_those_of_the_stats_file(self):
        text = """
            import json
            import tegula as tg
            with tg.Session(stats="stats.json") as session:
                float(tg.sum(tg.ones([9])))
            with open("stats.json") as file:
                print(session.stats == json.load(file))
        """
        self.assertEqual(self.script(text).stdout, "True\n")

    def test_importing_mpi4py_too_late_gets_a_warning(self):
        result = self.script("import tegula\nfrom mpi4py import MPI", ranks=2)
        self.assertIn("import mpi4py.MPI before tegula", result.stderr)

    def test_a_bad_option_in_the_environment_is_named_once(self):
        result = self.script("import tegula", ranks=2, environment={"TEGULA_TILE": "x"}, status=2)
        self.assertEqual(result.stderr.count("TEGULA_TILE: 'x'"), 1)

    def test_children_that_import_tegula_run_alone_or_are_refused(self):
        text = """
            import multiprocessing, subprocess
            import tegula as tg

            def work(x):
                try:
                    return tg.rank_count(), float(tg.sum(x))
                except tg.InputError as error:
                    return "fork" in str(error)

            if __name__ == "__main__":
                x = tg.ones([3])
                alone = "import tegula; print(tegula.rank_count())"
                subprocess.run([sys.executable, "-c", alone], check=True)
                with multiprocessing.get_context("spawn").Pool(1) as pool:
                    print(pool.apply(work, [x]))
                with multiprocessing.get_context("fork").Pool(1) as pool:
                    print(pool.apply(work, [[1.0]]), flush=True)
                if os.fork() == 0:
                    sys.exit(5)
                print(os.waitstatus_to_exitcode(os.wait()[1]), tg.sum(x))
        """
        self.assertEqual(self.script(text, ranks=2).stdout, "1\n(1, 3.0)\nTrue\n5 3.0\n")


class Endings(ScriptTest):
    def test_a_fork_from_before_the_session_has_its_own_and_finishes_its_saves(self):
        text = """
            import multiprocessing
            import tegula as tg
            def work():
                x = tg.uniform([900, 900])
                tg.save("x.npy", x @ x)
            child = multiprocessing.get_context("fork").Process(target=work)
            child.start()
            child.join()
            print(child.exitcode, tg.load("x.npy").shape)
        """
        self.assertEqual(self.script(text).stdout, "0 (900, 900)\n")

    def test_an_uncaught_exception_ends_every_rank_after_earlier_saves(self):
        text = f"""
            import tegula as tg
            tg.save("x.npy", tg.ones([3]))
            endless = {ENDLESS}
            raise KeyError("mine")
        """
        self.assertIn("KeyError: 'mine'", self.script(text, ranks=3, status=1).stderr)
        self.assertTrue((self.folder / "x.npy").exists())

    def test_sys_exit_gives_its_status_and_computes_nothing_unread(self):
        self.script(f"import tegula as tg\nx = {ENDLESS}\nsys.exit(7)", ranks=2, status=7)

    def test_an_error_that_nobody_waited_for_decides_the_status(self):
        text = f"import tegula as tg\ntg.save('x.npy', {FAILING})"
        for ranks in (None, 2):
            self.assertIn("positive definite", self.script(text, ranks=ranks, status=1).stderr)
        self.script(text + "\nsys.exit(9)", status=9)
        self.assertFalse((self.folder / "x.npy").exists())

    def test_an_uncaught_error_of_tegulas_gives_the_commands_status(self):
        self.script("import tegula as tg\ntg.ones([2, 3]) @ tg.ones([2, 3])", status=2)

    def test_a_stop_signal_saves_a_checkpoint_from_which_other_ranks_resume(self):
        text = """
            import tegula as tg
            with tg.Checkpoints("ck", resume=True) as checkpoints:
                saved = checkpoints.restore() or {"x": tg.ones([4]), "step": 0}
                x = saved["x"]
                for step in range(saved["step"], 6):
                    x = x * 2
                    if step == 2:
                        os.kill(os.getpid(), signal.SIGUSR1)
                    if checkpoints.is_due():
                        checkpoints.save({"x": x, "step": step + 1})
                        raise tg.StoppedError("stopped")
            print(saved["step"], tg.sum(x))
        """
        self.script(text, status=75)
        self.assertEqual(self.script(text, ranks=2).stdout, "3 256.0\n")


class ExplicitSessions(ScriptTest):
    def test_blocks_go_in_and_out_on_part_of_the_world(self):
        text = """
            from mpi4py import MPI
            import numpy as np
            import tegula as tg
            world = MPI.COMM_WORLD
            part = world.Split(world.rank > 0)
            whole = np.arange(24.0).reshape(4, 6)
            rows = 4 // part.size
            start = (part.rank * rows, 0)
            with tg.Session(part, tile=3) as session:
                own = np.asfortranarray(whole[start[0]:][:rows])
                x = session.from_local((4, 6), [(start, own)])
                out = np.empty((rows, 4))
                session.to_local(x @ x.T if session.rank == 0 else None, [(start, out)])
                try:
                    session.from_local((4, 6), [((0, 0), whole[:1])])
                except tg.InputError:
                    right = np.array_equal(out, (whole @ whole.T)[start[0]:][:rows])
            answers = world.gather((session.ranks, right))
            if world.rank == 0:
                print(answers)
        """
        self.assertEqual(self.script(text, ranks=3).stdout, "[(1, True), (2, True), (2, True)]\n")

    def test_without_serving_a_tensor_needs_a_session(self):
        text = """
            import tegula as tg
            try:
                tg.ones([2])
            except tg.InputError as error:
                assert "Session" in str(error)
                with tg.Session() as session:
                    if session.rank == 0:
                        print(session.ranks, tg.sum(tg.ones([2])))
        """
        result = self.script(text, ranks=2, environment={"TEGULA_SERVE": "0"})
        self.assertEqual(result.stdout, "2 2.0\n")

    def test_an_uncaught_exception_on_any_rank_ends_those_that_wait_for_it(self):
        text = """
            from mpi4py import MPI
            import tegula as tg
            with tg.Session(MPI.COMM_WORLD) as session:
                if session.rank == int(sys.argv[1]):
                    raise KeyError("mine")
                MPI.COMM_WORLD.recv()
        """
        for rank in (0, 1):
            self.assertIn("KeyError: 'mine'", self.script(text, rank, ranks=2, status=1).stderr)
