"""Colours, characters, themes and the configuration file."""
import re

import pytest
from harness import ENV, ROOT, Terminal, run

THEMES = sorted(theme.stem for theme in (ROOT / "themes").glob("*.ini"))


def coloured_screen(here, command):
    with Terminal(here, command) as terminal:
        terminal.expect(r"mlx5_1 .*~\d\d%")
        return terminal.screen(colours=True)


def colours(screen):
    """The indexes among the 256, and the basic colours' codes."""
    sequences = ";".join(re.findall(r"\x1b\[([\d;]*)m", screen))
    indexed = {int(index) for index in re.findall(r"(?:^|;)[34]8;5;(\d+)", sequences)}
    rest = re.sub(r"(?:^|;)[34]8;5;\d+", "", sequences).split(";")
    return indexed, {int(code) for code in rest if re.fullmatch(r"(3|4|9|10)[0-7]", code)}


@pytest.mark.parametrize("term, has_256, has_basic", [("tmux-256color", True, False), ("xterm-16color", False, True),
                                                      ("screen", False, True), ("linux", False, True),
                                                      ("vt100", False, False)])
def test_colour_depths(here, term, has_256, has_basic):
    screen = coloured_screen(here, f"TERM={term} rdmatop --demo")
    indexed, basic = colours(screen)
    assert (bool(indexed), bool(basic)) == (has_256, has_basic)
    if term == "linux":
        assert "█" in screen and not re.search("[╭▁-▇▉-▏⠀-⣿]", screen)


def test_no_color_keeps_the_signals_and_yields_to_an_option(here):
    screen = coloured_screen(here, "NO_COLOR=1 rdmatop --demo")
    assert colours(screen) == (set(), set())
    assert re.search(r"\x1b\[(\d;)*7m", screen) and re.search("[▃▅▆▇]", screen)
    assert colours(coloured_screen(here, "NO_COLOR=1 rdmatop --demo --theme nord"))[0]


@pytest.mark.parametrize("command", ["rdmatop --demo --ascii", "LC_ALL=C rdmatop --demo"])
def test_ascii_in_every_view(here, command):
    with Terminal(here, command + " --fabric", (132, 43)) as terminal:
        for key, pattern in zip("1234567",
                                ("xmit-wait.*\n.*\n.*[=*#@]", "Our switches", "QPN", "python3", "R", "master", "`-")):
            terminal.press(key)
            assert terminal.expect(pattern).isascii()


def test_inside_screen(here):
    screen = f"mkdir -m 700 sockets; SCREENDIR={here.folder}/sockets screen -c /dev/null -U"
    with Terminal(here, f"{screen} rdmatop --demo") as terminal:
        terminal.expect("╭ Adapters", r"mlx5_7 (7 +)?[━▆].*Gb/s")
        terminal.press("q")
        terminal.expect("EXIT=0")


def test_a_key_cycles_through_every_theme_and_all_differ(here):
    seen = {}
    with Terminal(here, "rdmatop --demo=freeze=5") as terminal:
        terminal.expect("0 b/s")
        for _ in THEMES:
            terminal.press("T")
            name = re.search(r"Theme: (\w+)",
                             terminal.expect("Theme: ", absent="|".join(f"Theme: {old}" for old in seen)))[1]
            seen[name] = frozenset(colours(terminal.screen(colours=True))[0])
    assert sorted(seen) == THEMES and len(set(seen.values())) == len(THEMES) >= 6


def write_config(folder, text, name="rdmatop.ini"):
    file = folder / "rdmatop" / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text if isinstance(text, bytes) else text.encode())
    return file


def test_the_users_files_set_theme_interval_columns_and_exclusions(here):
    write_config(here.folder, "[colors]\naccent = #ff8700 bold\n", "themes/mine.ini")
    write_config(here.folder, '\ufeff# mine\r\n[RDMAtop]\r\n  Theme = "mine"\r\n  interval=0.5 ; quick\r\n'
                              "  exclude = mlx5_[4-7], mlx5_0 # not ours\r\n\r\n[columns]\r\nqps = qpn, sq_psn")
    with Terminal(here, f"XDG_CONFIG_HOME={here.folder} rdmatop --demo") as terminal:
        terminal.expect("mlx5_1", "mlx5_3", "every 500ms", absent="mlx5_[04]")
        assert 208 in colours(terminal.screen(colours=True))[0]
        terminal.press("3")
        terminal.expect("│ +QPN +SQ PSN +│")


def test_thresholds_from_the_file_yield_to_the_command_line(here):
    config = write_config(here.folder, "[thresholds]\nlimit_warning = 1%\n")
    assert "resource_near_limit" in run("check", "--demo=calm=1", "-i", 0.1, "--json", "--config", config,
                                        status=1).stdout
    run("check", "--demo=calm=1", "-i", 0.1, "--config", config, "--threshold", "limit_warning=90%")


@pytest.mark.parametrize("text, complaint", [
    ("\n\ninterval = soon\n", ":3: interval needs seconds"),
    ("[rdmatop]\ncolour = red\n", ":2: there is no setting 'colour'"),
    ("[other]\na = b\n", r":2: there is no section \[other\]"),
    ("theme = nonesuch", ":1: there is no theme 'nonesuch'; choose from default"),
    ("ascii = perhaps", ":1: ascii needs yes or no"),
    ("# fine\ntheme\n", ":2: expected"),
    ("[columns]\nqps = qpn, colour\n", ":2: .*no field 'colour'"),
    ("[thresholds]\nnonesuch = 1\n", ":2: .*nonesuch"),
    ("theme = “nord”\n", ":1: .*typographic quotes"),
    ("theme = nord\n".encode("utf-16-le"), ": not text in UTF-8"),
    ("exclude = " + "x" * 300, ":1: a line may have at most"),
])
def test_a_mistake_names_the_file_the_line_and_the_cause(here, text, complaint):
    config = write_config(here.folder, text)
    env = {**ENV, "XDG_CONFIG_HOME": str(here.folder)}
    assert re.fullmatch(f"rdmatop: {config}{complaint}.*\n", run("--demo", "--json", status=2, env=env).stderr)
    assert "Usage" in run("--help", env=env).stdout


def test_a_mistake_in_a_theme_does_too(here):
    theme = write_config(here.folder, "[colors]\ntext = mauve\n", "mine.ini")
    assert run("--theme", theme, status=2).stderr.startswith(f"rdmatop: {theme}:2: 'mauve' is not a colour")


def test_a_list_keeps_its_brackets_whole_and_a_theme_its_dots(here):
    write_config(here.folder, "[colors]\ntext = red\n", "themes/my.dark.ini")
    write_config(here.folder, "exclude = mlx5_[0,1], mlx5_2\ntheme = my.dark\n")
    with Terminal(here, f"XDG_CONFIG_HOME={here.folder} rdmatop --demo") as terminal:
        terminal.expect("│ mlx5_3 ", absent="│ mlx5_[012] ")
