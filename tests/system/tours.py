"""Walks through the dashboard that the demo and the labs share."""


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
