"""Types a line and a tab into a shell, and prints the words that result. SHELL PREFIX LINE."""

import os
import pty
import re
import sys

shell, prefix, line = sys.argv[1:]
command, set_up = {
    "bash": (["--norc"], f"source {prefix}/share/bash-completion/completions/tegula"),
    "zsh": (
        ["-f"],
        f"fpath+={prefix}/share/zsh/vendor-completions; autoload compinit; compinit -uD",
    ),
    "fish": (["--no-config"], f"source {prefix}/share/fish/vendor_completions.d/tegula.fish"),
}[shell]

child, terminal = pty.fork()
if child == 0:
    os.execvpe(
        shell, [shell, *command, "-i"], os.environ | {"HOME": os.environ["PWD"], "TERM": "xterm"}
    )


def wait_for(pattern):
    shown = b""
    while not (found := re.search(pattern, shown)):
        shown += os.read(terminal, 4096)
    return found


os.write(terminal, f"{set_up}; echo ready'-now'\n".encode())
wait_for(b"ready-now")
# Control-A goes to the start of the line, where the words become the arguments of an echo.
os.write(terminal, f"{line}\t\x01echo said'-so' \x05 end'-here'\n".encode())
print(f"[{wait_for(rb'said-so tegula (.*?) end-here')[1].decode()}]")
os.close(terminal)
os.waitpid(child, 0)
