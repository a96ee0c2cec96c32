"""Asks real shells what they offer for a line, with the completion files under a prefix."""

import os
import pty
import re
import select
import subprocess
from pathlib import Path

# Each is typed into an interactive shell. After a Tab, it has printed the candidates between << and >>.
BASH = r"""source /usr/share/bash-completion/bash_completion
load() { source "$XDG_DATA_HOME/bash-completion/completions/wick"; }; load
shown() { _wick "$@"; printf '<<%s>>' "${COMPREPLY[*]}"; COMPREPLY=(); }
complete -F shown wick
"""
ZSH = r"""fpath=($XDG_DATA_HOME/zsh/site-functions $fpath); autoload compinit; compinit -u -D
compadd() { local -a some; (( ${@[(I)-[ODA]]} )) || builtin compadd -O some "$@"; all+=($some); builtin compadd "$@" }
shown() { local -a all; _main_complete; print -n "<""<$all>"">"; compstate[list]=; compstate[insert]= }
zle -C shown complete-word shown; bindkey '^I' shown
"""


def type_into(command: list[str], setup: str, lines: list[str], share: Path, folder: Path) -> list[set[str]]:
    (folder.parent / "setup").write_text(setup)
    pid, terminal = pty.fork()
    if pid == 0:
        os.chdir(folder)
        os.execvpe(command[0], command, {"PATH": os.environ["PATH"], "TERM": "dumb", "XDG_DATA_HOME": str(share),
                                         "HOME": str(folder.parent)})

    def answer(keys: str) -> set[str]:
        os.write(terminal, keys.encode())
        screen = ""
        while not (found := re.search("<<(.*?)>>", screen, re.DOTALL)):
            if not select.select([terminal], [], [], 60)[0]:
                raise TimeoutError(f"{command[0]} did not answer {keys!r}:\n{screen}")
            screen += os.read(terminal, 65536).decode()
        return set(found[1].split())

    try:
        answer("source ~/setup; echo '<''<>''>'\n")
        return [answer(f"\x15{line}\t") for line in lines]
    finally:
        os.close(terminal)
        os.waitpid(pid, 0)


def complete(shell: str, lines: list[str], share: Path, folder: Path) -> list[set[str]]:
    """The candidates for each line, typed in `folder`. Its parent is the shell's home."""
    if shell == "bash":
        return type_into(["bash", "--norc", "-i"], BASH, lines, share, folder)
    if shell == "zsh":
        return type_into(["zsh", "-f", "-i"], ZSH, lines, share, folder)
    script = "source $argv[1]; for line in $argv[2..]; echo (complete -C $line | cut -f 1); end"
    output = subprocess.check_output(
        ["fish", "--no-config", "-c", f"set fish_complete_path /usr/share/fish/completions; {script}",
         share / "fish/vendor_completions.d/wick.fish", *lines],
        cwd=folder, env={"PATH": os.environ["PATH"], "HOME": str(folder.parent)}, text=True)
    return [set(line.split()) for line in output.splitlines()]
