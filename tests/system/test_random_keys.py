"""Seeded random keys and sizes, with every poller running. The sanitizer builds run this too."""
import random
import time

import pytest
from harness import Terminal

KEYS = [*"1234567" * 2, *["Enter"] * 10, *["Down", "Up", "Left", "Right", "Escape"] * 3, "Tab", "NPage", "PPage", "Home",
        "End", "Space", "BSpace", *"/:sSbBciauTtmgofrnxFL?,.<>[]{}@p+-w", "mlx5", "leaf-0", "gpu-[001-004]"]


def press_at_random(terminal, chooser, keys):
    for _ in range(keys // 10):
        terminal.press(*chooser.choices(KEYS, k=10))
        if chooser.random() < 0.3:
            terminal.resize(chooser.choice([10, 50, 51, 66, 80, 132, 240]), chooser.choice([3, 12, 13, 16, 24, 43, 70]))
        time.sleep(0.05)


@pytest.mark.parametrize("scenario", ["ndr,odd=1,churn=1,dead=3", "roce", "opa", "is3", "xdr,user=plain"])
def test_nothing_crashes_or_hangs(here, scenario):
    logs = f"log_path={here.folder}/sanitizer"
    command = (f"ASAN_OPTIONS={logs} TSAN_OPTIONS={logs}:halt_on_error=1 UBSAN_OPTIONS={logs}:halt_on_error=1 "
               f"rdmatop --demo={scenario} --fabric -i 0.1")
    with Terminal(here, command) as terminal:
        terminal.expect("SIMULATED")
        press_at_random(terminal, random.Random(scenario), 700)
        terminal.resize(80, 24)
        terminal.press("Escape")
        time.sleep(0.1)
        terminal.press("q")
        screen = terminal.expect("EXIT=")
    assert [log.read_text() for log in here.folder.glob("sanitizer*")] == []
    assert "EXIT=0" in screen
