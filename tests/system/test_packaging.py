"""The Debian package and the installed program, away from the checkout; and installing through dnf."""
import re
import shutil

import pytest
from harness import BUILD, ROOT, Host, Terminal


@pytest.fixture(scope="module")
def packaged(tmp_path_factory):
    """A clone by URL, built into a package and a source archive, unpacked, installed by meson too, and then deleted."""
    host = Host(tmp_path_factory.mktemp("package"))
    if not (ROOT / ".git").exists() or not shutil.which("dpkg-buildpackage"):
        pytest.skip("needs a git checkout and Debian's packaging tools")
    host.patience = 1200
    host.sh(f"git clone -q file://{ROOT} clone && cd clone && scripts/package deb && mv dist/* ..")
    host.sh(f"""cd clone && meson setup build && meson dist -C build --no-tests && mv build/meson-dist/*.tar.xz .. &&
                cd .. && rm -rf clone && dpkg-deb -R rdmatop_*.deb unpacked &&
                DESTDIR=$PWD/local meson install --no-rebuild -C {BUILD} && mkdir installed &&
                mv local/usr/local installed/usr""")
    return host


def test_the_package_passes_lintian_and_has_its_parts(packaged):
    packaged.sh("lintian --fail-on error,warning rdmatop_*.deb")
    listing = packaged.sh("dpkg-deb -c rdmatop_*.deb")
    for part in ("man1/rdmatop.1.gz", "completions/rdmatop", "_rdmatop", "rdmatop.fish", "themes/nord.ini",
                 "copyright"):
        assert part in listing
    assert not re.search("^-..[sS]|^-.....[sS]", listing, re.M)
    assert "/src/cli/main.c" in packaged.sh("tar tf rdmatop-*.tar.xz")


def test_the_units_are_installed_and_not_enabled(packaged):
    units = sorted(unit.name for unit in (ROOT / "contrib/systemd").iterdir())
    for place in ("unpacked", "installed"):
        assert sorted(unit.name for unit in (packaged.folder / place).glob("**/lib/systemd/system/*")) == units
    # Run the package's own script for a first installation, with stand-ins that have seen no unit before.
    packaged.sh("""mkdir helpers && for name in deb-systemd-helper deb-systemd-invoke systemctl; do
                     printf '#!/bin/sh\\necho "$*" >>calls; false\\n' >helpers/$name; chmod +x helpers/$name; done
                   PATH=$PWD/helpers:$PATH sh unpacked/DEBIAN/postinst configure""")
    calls = (packaged.folder / "calls").read_text()
    assert all(unit in calls for unit in units) and not re.search(r"\b(enable|start|restart) ", calls)


def test_contrib_is_installed_with_its_scripts_executable(packaged):
    def files(folder):
        return {str(file.relative_to(folder)): file.stat().st_mode & 0o100 for file in folder.rglob("*")
                if file.is_file() and not {"systemd", "__pycache__"} & set(file.relative_to(folder).parts)}

    assert files(packaged.folder / "unpacked/usr/share/rdmatop/contrib") == files(ROOT / "contrib")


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


@pytest.fixture
def run_with_dnf(here):
    """Runs scripts/run where there is no apt, dnf and rpm are stand-ins, and the build is done already."""
    def attempt(repositories, missing, dnf_status=0):
        programs = {
            "bin/rpm": f'case " {missing} " in *" $3 "*) exit 1; esac',
            "bin/dnf": f"""if [ "$2" = repolist ]; then printf '%s name\\n' 'repo id' {repositories}; exit; fi
                           echo "$*" >>calls; exit {dnf_status}""",
            "bin/sudo": 'exec "$@"',
            "scripts/build": "",
        }
        here.sh(f"""mkdir bin scripts; ln -s {BUILD} build; touch calls
                    cp {ROOT}/scripts/{{run,install-packages}} scripts
                    ln -s $(type -P bash awk dirname realpath) bin""")
        for name, text in programs.items():
            (here.folder / name).write_text(f"#!/bin/sh\n{text}\n")
            (here.folder / name).chmod(0o755)
        return here.attempt("PATH=$PWD/bin scripts/run --version"), (here.folder / "calls").read_text()
    return attempt


@pytest.mark.parametrize("others, builder", [
    ("devel epel powertools-source", "powertools"),
    ("crb-debuginfo", "crb"),
    ("codeready-builder-for-rhel-9-aarch64-debug-rpms codeready-builder-for-rhel-9-aarch64-eus-rpms",
     "codeready-builder-for-rhel-9-aarch64-rpms"),
])
def test_run_installs_what_is_missing_through_dnf(run_with_dnf, others, builder):
    done, calls = run_with_dnf(f"{others} {builder}", "meson libmnl-devel")
    assert calls == f"install -y --enablerepo={builder} meson libmnl-devel\n"
    assert f"{builder} enabled for this one command" in done.stderr and done.stdout.startswith("rdmatop ")


def test_dnf_is_left_alone_when_nothing_is_missing(run_with_dnf):
    done, calls = run_with_dnf("crb", "")
    assert (calls, done.stderr) == ("", "") and done.stdout.startswith("rdmatop ")


def test_epel_is_explained_and_never_added(run_with_dnf):
    done, calls = run_with_dnf("epel", "inih-devel", dnf_status=1)
    assert (calls, done.returncode, done.stdout) == ("install -y inih-devel\n", 1, "")
    assert "dnf install epel-release" in done.stderr


def test_the_portable_file_says_that_it_needs_micromamba(here):
    done = here.attempt(f"mkdir bin; ln -s $(type -P bash dirname) bin; PATH=$PWD/bin {ROOT}/scripts/package portable")
    assert done.returncode == 1 and "needs micromamba" in done.stderr
