"""A script that is a job, and so can be treated as the job interpreter would treat it.

Such a script has no functions and no imports but `from tegula import *`, so only its own lines can
see its variables. It lets go of each at its last use, and a large value between two lines streams.
"""

import re
import sys
from bisect import bisect_right
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from types import CodeType, FrameType

from tegula import _core
from tegula._errors import InputError

IMPORT = re.compile(r"^from[ \t]+tegula[ \t]+import[ \t]*\*", re.MULTILINE)
# To take any other instruction for one that may go on to the next only keeps a variable longer.
ALWAYS_JUMPING = {"JUMP_FORWARD", "JUMP_BACKWARD", "RETURN_VALUE", "RETURN_CONST"}


class Script:
    text = ""
    is_job = False


script = Script()


class Liveness:
    """Which variables of top-level code may still be read after each instruction."""

    def __init__(self, code: CodeType) -> None:
        import dis

        steps = list(dis.get_instructions(code))
        self.offsets = [step.offset for step in steps]
        stored = {step.argval for step in steps if step.opname == "STORE_NAME"}
        self.bits = {name: 1 << position for position, name in enumerate(stored)}
        self.live_after = [0] * len(steps)
        live_before: dict[int, int] = {}
        while True:
            earlier, live = dict(live_before), 0
            for position, step in reversed(list(enumerate(steps))):
                if step.opname in ALWAYS_JUMPING:
                    live = 0
                if step.opcode in dis.hasjrel:
                    live |= live_before.get(step.argval, 0)
                self.live_after[position] = live
                if step.opname == "STORE_NAME":
                    live &= ~self.bits[step.argval]
                elif step.opname == "LOAD_NAME":
                    live |= self.bits.get(step.argval, 0)
                live_before[step.offset] = live
            if live_before == earlier:
                return

    def dead_after(self, offset: int) -> list[str]:
        live = self.live_after[bisect_right(self.offsets, offset) - 1]
        return [name for name, bit in self.bits.items() if not live & bit]


class RunningJob:
    def __init__(self, frame: FrameType) -> None:
        self.frame = frame

    @cached_property
    def liveness(self) -> Liveness:
        return Liveness(self.frame.f_code)

    def drop_dead_variables(self) -> None:
        for name in self.liveness.dead_after(self.frame.f_lasti):
            self.frame.f_globals.pop(name, None)


def _text_of(frame: FrameType) -> str:
    if frame.f_code.co_filename == "<string>" and sys.argv[0] == "-c":
        return sys.orig_argv[-len(sys.argv)]
    # A pipe has been read already.
    with suppress(OSError, ValueError):
        if (path := Path(frame.f_code.co_filename)).is_file():
            return path.read_text(encoding="utf-8-sig")
    return ""


def recognise(params: dict[str, str]) -> None:
    """Sees whether the script is a job. If so, refuses a `--set` that it does not read."""
    frame = sys._getframe()
    while frame.f_back is not None:
        frame = frame.f_back
    script.text = _text_of(frame)
    job, imports = IMPORT.subn("pass", script.text)
    # A prompt or a debugger can see the variables too.
    if not imports or sys.flags.inspect or sys.gettrace() is not None:
        return
    try:
        _core.check_job(job, sys.argv[0], params)
    except InputError as error:
        if str(error).startswith("--set:"):
            raise
        return
    script.is_job = True
    _core.before_waits(RunningJob(frame).drop_dead_variables)
    # A job may index these, and go over them twice.
    frame.f_globals["zip"] = lambda *lists: list(zip(*lists, strict=False))
    frame.f_globals["enumerate"] = lambda items, start=0: list(enumerate(items, start))
