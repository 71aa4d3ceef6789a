"""Following a page of the manual as a reader would, for the tests and for `redraw.py`.

Each `sh` or `python` block is a step. A `text` block straight after it shows what it prints, and
may end with a line of three dots if the rest is left out.
"""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1]
TUTORIAL = DOCS / "tutorial.md"
PAGES = [TUTORIAL, *sorted(set(DOCS.glob("examples/*.md")) - {DOCS / "examples/index.md"})]
ELLIPSIS = "..."
STEP = re.compile(
    r"```(?P<language>sh|python)\n(?P<code>.*?)```\n(?:\n```text\n(?P<shown>.*?)```\n)?", re.DOTALL
)


def steps_of(page: Path) -> list[re.Match[str]]:
    return list(STEP.finditer(page.read_text(encoding="utf-8")))


@dataclass
class Reader:
    """Someone at a terminal, in `folder`, whose environment is this interpreter's."""

    folder: Path

    def follow(self, page: Path) -> list[str]:
        """Start from an empty folder that stands for the clone, and give what each step prints."""
        shutil.copytree(DOCS / "scripts", self.folder / "docs/scripts")
        if page != TUTORIAL:
            self.take(steps_of(TUTORIAL)[0])  # Every example needs the tutorial's sample images.
        return [self.take(step) for step in steps_of(page)]

    def take(self, step: re.Match[str]) -> str:
        if step["language"] == "python":
            return self.enter("python -", step["code"])
        return "".join(self.enter(line) for line in step["code"].splitlines())

    def enter(self, command: str, typed: str = "") -> str:
        if command.startswith("cd "):
            self.folder /= command.removeprefix("cd ")
            return ""
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        done = subprocess.run(
            command,
            shell=True,
            input=typed,
            cwd=self.folder,
            # Without a buffer, results and warnings come in the order that a terminal shows.
            env=os.environ | {"PATH": path, "PYTHONUNBUFFERED": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        if done.returncode:
            raise RuntimeError(f"`{command}` failed:\n{done.stdout}")
        return done.stdout
