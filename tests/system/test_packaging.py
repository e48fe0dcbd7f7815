"""The package and the installed program, away from the checkout."""
import re
import shutil

import pytest
from harness import ROOT, Host, Terminal


@pytest.fixture(scope="module")
def packaged(tmp_path_factory):
    """A clone by URL, built into a package, unpacked, installed by meson too, and then deleted."""
    host = Host(tmp_path_factory.mktemp("package"))
    if not (ROOT / ".git").exists() or not shutil.which("dpkg-buildpackage"):
        pytest.skip("needs a git checkout and Debian's packaging tools")
    host.sh(f"""git clone -q file://{ROOT} clone && cd clone &&
                DEB_BUILD_OPTIONS=noautodbgsym dpkg-buildpackage -b -uc &&
                meson install -C obj-* --destdir "$PWD/../installed" && meson dist -C obj-* --no-tests &&
                cp obj-*/meson-dist/*.tar.xz .. && cd .. && rm -rf clone && dpkg-deb -x rdmatop_*.deb unpacked""")
    return host


def test_the_package_passes_lintian_and_has_its_parts(packaged):
    packaged.sh("lintian --fail-on error,warning rdmatop_*.deb")
    listing = packaged.sh("dpkg-deb -c rdmatop_*.deb")
    for part in ("man1/rdmatop.1.gz", "completions/rdmatop", "_rdmatop", "rdmatop.fish", "themes/nord.ini",
                 "copyright"):
        assert part in listing
    assert not re.search("^-..[sS]|^-.....[sS]", listing, re.M)
    assert "/src/cli/main.c" in packaged.sh("tar tf rdmatop-*.tar.xz")


@pytest.mark.parametrize("place", ["unpacked", "installed"])
def test_it_runs_the_demo_with_its_themes(packaged, place):
    with Terminal(packaged, f"{place}/usr/bin/rdmatop --demo --theme gruvbox") as terminal:
        terminal.expect("mlx5_7 .*Gb/s")
        assert "38;5;223" in terminal.screen(colours=True)


def test_it_reads_a_real_kernel(packaged, start_kernel):
    guest = start_kernel("6.12")
    for place in ("unpacked", "installed"):
        assert guest.json(f"{packaged.folder}/{place}/usr/bin/rdmatop --json -i 0")["ports"][0]["device"] == "rxe0"


def test_the_manual_has_every_option(packaged):
    page = packaged.attempt("MANWIDTH=200 man --warnings -l unpacked/usr/share/man/man1/rdmatop.1.gz")
    options = set(re.findall(r"--[\w-]+", packaged.sh("rdmatop --help-all")))
    assert not page.stderr and len(options) > 30 and options <= set(re.findall(r"--[\w-]+", page.stdout))


def test_completions(packaged):
    share = "unpacked/usr/share"

    def bash(*words):
        return packaged.sh(f". {share}/bash-completion/completions/rdmatop; COMP_WORDS=(rdmatop {' '.join(words)}); "
                           f"COMP_CWORD={len(words)}; _rdmatop; echo ${{COMPREPLY[*]}}").split()

    assert (bash("--fab"), bash("rep"), bash("--theme", "n"), bash("--demo", "=", "hu")) == (
        ["--fabric"], ["replay", "report"], ["nord"], ["huge"])
    fish_file = f"{share}/fish/vendor_completions.d/rdmatop.fish"
    fish = f"HOME=$PWD fish -c 'source {fish_file}; complete -C \"rdmatop --theme no\"'"
    assert packaged.sh(fish).startswith("nord")
    with Terminal(packaged, "exec zsh -f", shell=True) as terminal:
        terminal.type(f"fpath=({share}/zsh/vendor-completions $fpath); autoload compinit; compinit -uD; clear\n")
        terminal.type("rdmatop --fab\t--theme gr\t")
        terminal.expect("rdmatop --fabric --theme gruvbox")
