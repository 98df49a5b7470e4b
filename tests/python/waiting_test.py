"""Ctrl-C, other signals and threads, while the program waits."""

import signal

from scripts import ENDLESS, ScriptTest

# Any wait that starts from here on gets Ctrl-C, from a thread that can run only without the GIL.
INTERRUPTING = """
            import tegula as tg
            signal.signal(signal.SIGINT, signal.default_int_handler)
            def interrupt_soon(number=signal.SIGINT):
                threading.Timer(0.2, os.kill, [os.getpid(), number]).start()
"""


class Waiting(ScriptTest):
    def test_ctrl_c_ends_a_wait_and_leaves_the_session_and_finished_values(self):
        text = f"""{INTERRUPTING}
            x = tg.keep(tg.ones([4]))
            tg.synchronize()
            def chain(y):
                for _ in range(300):
                    y = tg.tanh(y @ y)
                return y
            long = tg.compile(chain, [("y", [1500, 1500])])
            def pace():
                y = tg.ones([700, 700])
                while True:
                    y = tg.tanh(y @ y)
            for wait in (lambda: float({ENDLESS}), lambda: long(tg.ones([1500, 1500])), pace):
                try:
                    interrupt_soon()
                    wait()
                except KeyboardInterrupt:
                    tg.cancel()
                    print(tg.sum(x))
        """
        for ranks in (None, 2):
            self.assertEqual(self.script(text, ranks=ranks).stdout, "4.0\n" * 3)

    def test_an_uncaught_ctrl_c_ends_the_script(self):
        text = f"""{INTERRUPTING}
            tg.save("x.npy", {ENDLESS})
            interrupt_soon()
            time.sleep(100)
        """
        self.script(text, status=-signal.SIGINT)
        self.assertEqual([path.name for path in self.folder.iterdir()], ["script.py"])

    def test_a_handler_runs_during_a_wait_and_cancels_nothing_unless_it_raises(self):
        text = f"""{INTERRUPTING}
            heard = []
            def hear(*_):
                heard.append(1)
                tg.print("heard")
                if len(heard) == 2:
                    raise TimeoutError
                interrupt_soon(signal.SIGALRM)
            signal.signal(signal.SIGALRM, hear)
            x = {ENDLESS}
            interrupt_soon(signal.SIGALRM)
            try:
                float(x)
            except TimeoutError:
                try:
                    float(x)
                except tg.CancelledError:
                    print("cancelled")
        """
        self.assertEqual(self.script(text).stdout, "heard\nheard\ncancelled\n")

    def test_threads_take_turns_and_a_daemon_does_not_hold_up_the_exit(self):
        text = """
            from concurrent.futures import ThreadPoolExecutor
            import tegula as tg
            sys.setswitchinterval(1e-5)
            def work(n):
                x = tg.zeros([6, 6])
                for _ in range(150):
                    x = x @ tg.eye(6) + n
                return float(tg.sum(tg.compile(lambda y: y * 2, [("y", [6, 6])])(x)))
            def forever():
                while True:
                    work(1)
            threading.Thread(target=forever, daemon=True).start()
            with ThreadPoolExecutor(4) as pool:
                print(list(pool.map(work, range(8))))
        """
        result = self.script(text, environment={"TEGULA_TILE": "4"})
        self.assertEqual(result.stdout, f"{[n * 150 * 72.0 for n in range(8)]}\n")
        self.assertEqual(result.stderr, "")
