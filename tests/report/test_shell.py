"""Replay commands, as a real POSIX shell reads them, and as mslex says that cmd.exe does."""

import json
import subprocess
import sys
from pathlib import PureWindowsPath

import mslex
import pytest

from validation._core.results import Replay
from validation._core.shell import shell_command

FOR_BOTH = [
    "my cases/a.toml",
    "sigma2=sd**2",
    "ab=[1, 2]",
    "it's",
    "a&b|c<d>(e)^",
    "~",
    "#",
    "é",
    "",
]
FOR_BOTH += [r"models\mine.py:build", "a;b", "{a,b}"]
FOR_ONE = ["$HOME", "%PATH%", 'say "a&b"', "`date`", "wow!", "\\\\server\\my share\\"]


def test_one_line_serves_both_shells():
    assert shell_command(["run", "--param", "v=sd**2"]) == 'run --param "v=sd**2"'
    assert mslex.split(shell_command(FOR_BOTH)) == FOR_BOTH
    command = Replay(file="failures/a.toml", options=[]).command(PureWindowsPath(r"C:\my report"))
    assert command == 'crosscheck run "C:/my report/failures/a.toml"'


def test_the_shell_of_this_system_reads_every_word_back():
    echo = [sys.executable, "-c", "import json, sys; print(json.dumps(sys.argv[1:]))"]
    said = subprocess.check_output(shell_command(echo + FOR_BOTH + FOR_ONE), shell=True)
    assert json.loads(said) == FOR_BOTH + FOR_ONE


@pytest.mark.parametrize("word", FOR_ONE)
def test_on_windows_the_other_words_are_written_for_cmd(monkeypatch, word):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        command = shell_command(["crosscheck", word])
    assert mslex.split(command) == ["crosscheck", word]
