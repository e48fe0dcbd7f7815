"""The colours of heatmaps, as a terminal receives them."""
import re

import pyte
import pytest
from harness import ROOT, Terminal

LEGEND = " 0  0.1  1  10  25  50  75% "


def legend_colours(here, options, variables="COLORTERM=truecolor"):
    """The background behind each number of the Ports view's legend, as red, green and blue."""
    with Terminal(here, f"{variables} rdmatop --demo {options}") as terminal:
        terminal.press("2")
        terminal.expect("Our switches", re.escape(LEGEND))
        text = terminal.screen(colours=True)
    screen = pyte.Screen(80, 25)
    pyte.Stream(screen).feed(text.replace("\n", "\r\n"))
    row = next(row for row, line in enumerate(screen.display) if LEGEND in line)
    start = screen.display[row].index(LEGEND)
    return [bytes.fromhex(screen.buffer[row][start + label.start()].bg) for label in re.finditer(r"\S+", LEGEND)]


def lightness(colour):
    """CIE L*, from 0 to 100."""
    linear = [part / 3294.6 if part <= 10 else ((part / 255 + 0.055) / 1.055) ** 2.4 for part in colour]
    return 116 * (0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]) ** (1 / 3) - 16


@pytest.mark.parametrize("theme", ["default", "colorblind", "gruvbox", "nord", "light"])
def test_the_ramp_rises_evenly_from_the_background(here, theme):
    levels = [lightness(colour) for colour in legend_colours(here, f"--theme {theme}")]
    levels = [100 - level for level in levels] if theme == "light" else levels
    steps = [after - before for before, after in zip(levels, levels[1:])]
    assert levels[0] < 30 and levels[-1] > 75 and min(steps) > 2 and max(steps) < 20, levels


def test_a_theme_may_give_one_colour_for_true_colour_and_another_for_256(here):
    (here.folder / "mine.ini").write_text("[colors]\nheat6 = #123456 196\n")
    assert legend_colours(here, "--theme mine.ini")[-1].hex() == "123456"
    assert legend_colours(here, "--theme mine.ini", "")[-1].hex() == "ff0000"


@pytest.mark.parametrize("name, is_light", [("default", False), ("nord", False), ("light", True)])
def test_a_theme_of_release_0_1_gets_a_track_that_suits_its_background(here, name, is_light):
    track = legend_colours(here, f"--theme {ROOT}/tests/data/version1-themes/old-{name}.ini")[0]
    assert lightness(track) > 80 if is_light else lightness(track) < 35


def test_a_monochrome_theme_of_release_0_1_still_shows_levels_by_shape(here):
    with Terminal(here, f"rdmatop --demo --theme {ROOT}/tests/data/version1-themes/old-monochrome.ini") as terminal:
        terminal.press("2")
        terminal.expect("·0 ▁0.1 ▂1 ▃10 ▅25 ▆50 ▇75%")
