"""Seeded random keys and sizes, with every poller running. The sanitizer builds run this too."""
import random
import time

import pytest
from harness import Terminal
from tours import press_at_random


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
