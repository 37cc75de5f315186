"""Run the manual's commands. The tests run its other code.

A command must exit with 0, unless its comment says "exits with N".
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

ROOT = Path(__file__).resolve().parent.parent


def commands(page: Path) -> list[str]:
    """Those that set up and install are CI's other steps."""
    blocks = re.findall("```sh\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    return [line for line in "".join(blocks).splitlines() if re.match("crosscheck |dask ", line)]


def stop(server: psutil.Popen) -> None:
    for process in [*server.children(recursive=True), server]:
        with suppress(psutil.Error):
            process.kill()


def check_page(page: Path) -> bool:
    sound = True
    with TemporaryDirectory() as folder, ExitStack() as servers:
        shutil.copytree(ROOT / "examples", Path(folder, "examples"))
        for line in commands(page):
            print(f"{page.name}: {line}", flush=True)
            if line.endswith("&"):
                server = psutil.Popen(shlex.split(line[:-1]), cwd=folder, stderr=subprocess.DEVNULL)
                servers.callback(stop, server)
                continue
            done = subprocess.run(line, shell=True, cwd=folder, capture_output=True, text=True)
            promised = re.search(r"#.*exits with (\d)", line)
            if done.returncode != int(promised[1] if promised else 0):
                print(f"{done.stdout}{done.stderr}error: it exited with {done.returncode}")
                sound = False
    return sound


def main() -> int:
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    pages = [check_page(page) for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]]
    return int(not all(pages))


if __name__ == "__main__":
    sys.exit(main())
