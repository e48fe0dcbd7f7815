#!/usr/bin/python3
"""The examples in the docs: finding them, running them, and comparing their sample output with the real output.

In an `sh` block, each line that starts with rdmatop is a command for a real cluster. In a `console` block, each `$ `
line is a command that runs as written, and the lines after it are its output. A last line of `...` stands for the rest
of that output. A command exits with 0 unless `$ echo $?` follows it.

Run this file to rewrite the sample output that no longer matches. Output that still matches is left alone.
"""
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import ENV, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PATIENCE = 120
ELLIPSIS = "..."
# A number with its sign of an estimate, its separators and its scaled unit: ~65%, <0.1%, 2,598, 4.08G, 0.0ms, 2e-05.
NUMBER = re.compile(r"[~<]?\d+(?:[.,]\d+)*(?:e[-+]\d+)?(?: ?[kMGT]?b/s|[kMGT]\b|[mµ]?s\b|%)?")
MONTH = re.compile(r"\b[A-Z][a-z]{2}(?= [ \d]\d \d\d:)")


def blocks(language, pages=PAGES):
    return [(page, block) for page in pages
            for block in re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)]


def transcripts():
    return [(page, block) for page, block in blocks("console") if block.startswith("$ rdmatop ")]


def without_numbers(lines):
    """What stays the same from run to run: the words, but not numbers, times or the widths of columns."""
    return [" ".join(NUMBER.sub("#", MONTH.sub("#", line)).split()) for line in lines]


@dataclass
class Step:
    command: str
    output: list
    status: int = 0

    def comparable(self):
        return self.command, without_numbers(self.output), self.status

    def text(self):
        status = ["$ echo $?", str(self.status)] if self.status else []
        return "".join(f"{line}\n" for line in [f"$ {self.command}", *self.output, *status])


def documented_steps(block):
    steps = []
    for part in re.split(r"^\$ ", block, flags=re.M)[1:]:
        command, *output = part.splitlines()
        if command == "echo $?":
            steps[-1].status = int(output[0])
        else:
            steps.append(Step(command, output))
    return steps


def real_steps(block, folder):
    """Runs the block's commands, and cuts the output of each short where the block does."""
    steps = []
    for step in documented_steps(block):
        done = subprocess.run(["bash", "-c", f"exec {step.command}"], cwd=folder, env={**ENV, "TZ": "UTC"}, text=True,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                              timeout=PATIENCE)
        output = [line.rstrip() for line in done.stdout.splitlines()]
        if step.output[-1:] == [ELLIPSIS] and len(output) >= len(step.output):
            output[len(step.output) - 1:] = [ELLIPSIS]
        steps.append(Step(step.command, output, done.returncode))
    return steps


def refresh(page, block):
    with tempfile.TemporaryDirectory() as folder:
        real = real_steps(block, Path(folder))
    if [step.comparable() for step in real] != [step.comparable() for step in documented_steps(block)]:
        fresh = "".join(step.text() for step in real)
        page.write_text(page.read_text().replace(f"```console\n{block}```", f"```console\n{fresh}```"))
        print(f"{page.relative_to(ROOT)}: refreshed the output of {real[-1].command}")


if __name__ == "__main__":
    for transcript in transcripts():
        refresh(*transcript)
