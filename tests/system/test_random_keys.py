"""Seeded random keys and sizes, with every poller running. The sanitizer builds run this too."""
import random
import time

import pytest
from harness import Terminal, eventually
from tours import press_at_random


def try_to_quit(terminal):
    """tmux passes a new size on late, and a terminal that is too small takes no Escape."""
    terminal.resize(80, 24)
    terminal.press("Escape", "q")
    time.sleep(0.2)
    return "EXIT=" in (screen := terminal.screen()) and screen


@pytest.mark.parametrize("scenario", ["ndr,odd=1,churn=1,dead=3", "roce", "opa", "is3", "xdr,user=plain"])
def test_nothing_crashes_or_hangs(here, scenario):
    logs = f"log_path={here.folder}/sanitizer"
    command = (f"ASAN_OPTIONS={logs} TSAN_OPTIONS={logs}:halt_on_error=1 UBSAN_OPTIONS={logs}:halt_on_error=1 "
               f"rdmatop --demo={scenario} --fabric -i 0.1")
    with Terminal(here, command) as terminal:
        terminal.expect("SIMULATED")
        press_at_random(terminal, random.Random(scenario), 700)
        try:
            screen = eventually(lambda: try_to_quit(terminal), 30, terminal.screen)
        finally:  # A sanitizer's report says more than the screen that the crash left behind.
            assert [log.read_text() for log in here.folder.glob("sanitizer*")] == []
    assert "EXIT=0" in screen
