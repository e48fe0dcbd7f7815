"""Walks through the dashboard that the demo and the labs share."""
import time

KEYS = [*"1234567" * 2, *["Enter"] * 10, *["Down", "Up", "Left", "Right", "Escape"] * 3, "Tab", "NPage", "PPage",
        "Home",
        "End", "Space", "BSpace", *"/:sSbBciauTtmgofrnxFL?,.<>[]{}@p+-w", "mlx5", "leaf-0", "gpu-[001-004]"]


def press_at_random(terminal, chooser, keys):
    for _ in range(keys // 10):
        terminal.press(*chooser.choices(KEYS, k=10))
        if chooser.random() < 0.3:
            terminal.resize(chooser.choice([10, 50, 51, 66, 80, 132, 240]), chooser.choice([3, 12, 13, 16, 24, 43, 70]))
        time.sleep(0.05)


def visit_every_view(terminal, expected):
    """`expected` has the patterns for views 2 to 7."""
    assert len(expected) == 6
    for key, patterns in zip("234567", expected):
        terminal.press(key)
        if key == "5":
            terminal.expect("Press Enter to sweep")
            terminal.press("Enter")
        terminal.expect(*patterns)


def drill_down(terminal, device, owner):
    """From the first device to its port, its QPs and the first one's owner, and back."""
    crumbs = ["Overview", device, "port 1", "QPs", owner]
    contents = [device, "Usage", "Counters", "QPN" if owner else "Not available", "Processes"]
    steps = len(crumbs) - (not owner)
    terminal.press("1")
    terminal.expect(device)
    for depth in (*range(1, steps), *range(steps - 2, 0, -1)):
        going_down = not terminal.screen().splitlines()[2].startswith(" " + " › ".join(crumbs[:depth + 1]))
        terminal.press("Enter" if going_down else "Escape")
        terminal.expect("^ " + " › ".join(crumbs[:depth + 1]) + r"( \d+)?$", contents[depth])
    terminal.press("Escape")
    terminal.expect(device, absent="›")
