"""The RPM, the portable files, arm64 and RHEL 8's tools. Each takes a build, so scripts/test-platforms runs these."""
import json
import os
import re
import shutil
import subprocess
import urllib.request

import pytest
from harness import ENV, ROOT, Host, Terminal, run

VERSION = re.search(r"^  version: '(.*)'", (ROOT / "meson.build").read_text(), re.M)[1]
UNPACK = ROOT / "scripts/unpack-debian"
NO_SUCH_RELEASE = 3
OLD_GCC = "bin/x86_64-conda-linux-gnu-gcc"


def builder(tmp_path_factory, name):
    """A folder with a clone by URL in it."""
    host = Host(tmp_path_factory.mktemp(name))
    host.patience = 1800
    host.sh(f"git clone -q file://{ROOT} clone")
    return host


def package(host, kind):
    """Leaves the packages in the host's folder, and deletes the clone."""
    host.sh(f"clone/scripts/package {kind} && mv clone/dist/* . && rm -rf clone")


def need_micromamba():
    if not shutil.which("micromamba") and not os.environ.get("CI"):
        pytest.skip("needs micromamba")


def shows_the_demo(host, command):
    with Terminal(host, f"{command} --demo --theme gruvbox") as terminal:
        terminal.expect("mlx5_7 .*Gb/s", seconds=120)
        return "38;5;223" in terminal.screen(colours=True)


@pytest.fixture(scope="module")
def rhel8(tmp_path_factory):
    """RHEL 8's gcc, glibc and kernel headers, and libraries as old as its own or older."""
    need_micromamba()
    host = Host(tmp_path_factory.mktemp("rhel8"))
    create = "micromamba create -qy --override-channels -c conda-forge -p $PWD"
    host.sh(f"""{create}/tools gcc_impl_linux-64=8.5 sysroot_linux-64=2.28 &&
                {create}/libraries --no-deps rdma-core=28.9 libnl jansson=2.14 zstd=1.4.4 ncurses=6.1""")
    return host


def test_the_source_suits_the_headers_of_old_libraries(rhel8):
    rhel8.sh(f"""mkdir headers && cp -r /usr/include/{{ini.h,libmnl,microhttpd.h,zlib.h,zconf.h}} headers &&
                 touch headers/themes.inc && find {ROOT}/src -name '*.c' |
                 xargs -P2 -n50 tools/{OLD_GCC} -fsyntax-only \
                 -std=c11 -Werror -D_GNU_SOURCE -DRDMATOP_VERSION='""' -DTHEME_NAMES='""' -DIS_PORTABLE=0 -I{ROOT}/src \
                 -isystem headers -isystem libraries/include -isystem libraries/include/ncursesw""")


@pytest.fixture(scope="module")
def old_meson(tmp_path_factory):
    """An environment with Debian 11's meson 0.56, or None once Debian has withdrawn it. RHEL 8 has 0.58."""
    host = Host(tmp_path_factory.mktemp("meson"))
    done = host.attempt(f"{UNPACK} only bullseye amd64 . meson")
    if done.returncode == NO_SUCH_RELEASE:
        return None
    assert done.returncode == 0, done.stderr
    return {**ENV, "PATH": f"{host.folder}/usr/bin:{ENV['PATH']}",
            "PYTHONPATH": f"{host.folder}/usr/lib/python3/dist-packages"}


def test_an_old_meson_takes_the_build_files(old_meson, here):
    here.env = old_meson or pytest.skip("the mirror no longer has Debian 11")
    assert "Version: 0.56" in here.sh(f"meson setup build {ROOT} -Dtests=true")


@pytest.fixture(scope="module")
def rpm(tmp_path_factory, old_meson):
    host = builder(tmp_path_factory, "rpm")
    host.env = old_meson or ENV
    package(host, "rpm")
    host.env = ENV
    host.sh(f"mkdir root && rpm -i --nodeps --root $PWD/root rdmatop-{VERSION}-1.x86_64.rpm" if os.geteuid() == 0 else
            f"mkdir root && rpm2cpio rdmatop-{VERSION}-1.x86_64.rpm | cpio -idD root")
    return host


def test_the_rpm_passes_rpmlint(rpm):
    assert "0 errors, 0 warnings" in rpm.sh(f"rpmlint --strict --config {ROOT}/rpm/rpmlint.toml *.rpm")


def test_the_rpm_has_its_parts_and_runs_the_demo(rpm):
    listing = rpm.sh("rpm -qlp *.x86_64.rpm")
    for part in ("/usr/lib/systemd/system/rdmatop-serve.service", "/usr/lib/systemd/system/rdmatop-record.service",
                 "man1/rdmatop.1.gz", "zsh/site-functions/_rdmatop", "contrib/grafana/rdmatop.json", "LICENSE"):
        assert part in listing
    assert ".wants" not in listing and "libibverbs.so.1" in rpm.sh("rpm -qRp *.x86_64.rpm")
    assert shows_the_demo(rpm, "root/usr/bin/rdmatop")


@pytest.fixture(scope="module")
def portable(tmp_path_factory):
    need_micromamba()
    host = builder(tmp_path_factory, "portable")
    package(host, "portable")
    return host.folder / f"rdmatop-{VERSION}-x86_64"


def assert_portable(file):
    dynamic = subprocess.check_output(["readelf", "-dlVW", file], text=True)
    glibc = {"libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "ld-linux-x86-64.so.2", "ld-linux-aarch64.so.1"}
    assert set(re.findall(r"NEEDED.*\[(.*)]", dynamic)) - glibc == {"libibverbs.so.1", "libibumad.so.3"}
    versions = set(re.findall(r"Name: (\S+)", dynamic))
    assert {name for name in versions if not name.startswith("GLIBC_2.")} == {"IBVERBS_1.1", "IBUMAD_1.0"}
    assert max(int(name.split(".")[1]) for name in versions) <= 28
    assert not re.search("RPATH|RUNPATH", dynamic)
    # Grace's kernels have pages of 64 KiB.
    assert set(re.findall(r"^ +LOAD .* (\w+)$", dynamic, re.M)) == {"0x10000"}


def test_the_portable_file_needs_only_glibc_and_the_rdma_libraries(portable):
    assert_portable(portable)


@pytest.mark.parametrize("terminfo", ["usr/share/terminfo", "lib/terminfo"], ids=["rhel", "debian"])
def test_the_portable_file_runs_where_there_is_nothing_else(portable, rhel8, here, terminfo):
    here.sh(f"""mkdir -p root/{{lib64,dev,{terminfo}}} && cp {portable} root/rdmatop &&
                glibc=({rhel8.folder}/tools/x86_64-*/sysroot/lib64) rdma={rhel8.folder}/libraries/lib &&
                cp $glibc/{{ld-linux*,libc.so.6,libm.so.6,libdl.so.2,libpthread.so.0}} root/lib64 &&
                cp $rdma/lib{{ibverbs.so.1,ibumad.so.3,nl-3.so.200,nl-route-3.so.200}} root/lib64 &&
                infocmp -x tmux-256color | tic -x -o root/{terminfo} -""")
    assert shows_the_demo(here, "unshare -rm sh -c 'mount --rbind /dev root/dev && exec chroot root /rdmatop \"$@\"' -")


def test_the_portable_file_serves_metrics(portable):
    with subprocess.Popen([portable, "serve", "--demo", "--listen", "0"], env=ENV, stderr=subprocess.PIPE,
                          text=True) as server:
        try:
            address = re.search(r"127\.0\.0\.1:\d+", server.stderr.readline())[0]
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://{address}/metrics") as page:
                assert f'rdmatop_build_info{{version="{VERSION}"' in page.read().decode()
        finally:
            server.terminate()


def test_the_portable_file_reads_a_fabric_through_a_real_kernel(portable, start_hca):
    guest = start_hca()
    nodes = guest.json(f"{portable} --json --fabric --tables fabric_nodes")["fabric_nodes"]
    known = set(re.findall(r"^(?:Ca|Switch)\s*: (0x\w+)", guest.sh("ibnodes"), re.M))
    assert len(known) > 16 and {int(node["guid"], 16) for node in nodes} == {int(guid, 16) for guid in known}


@pytest.fixture
def shared_file(portable, here):
    """The portable file in a folder with an awkward name, where no rdmatop is on PATH."""
    here.env = {**ENV, "PATH": f"{here.folder}/bin:/usr/bin:/bin", "HOME": str(here.folder)}
    here.sh(f"""mkdir bin "it's shared" && cp {portable} "it's shared/top" &&
                printf '#!/bin/sh\\necho the installed one ran >&2; exit 1\\n' >bin/rdmatop && chmod +x bin/rdmatop""")
    return '"./it\'s shared/top"'


@pytest.mark.parametrize("login_shell", ["bash", "tcsh", "fish"])
@pytest.mark.parametrize("command", ["", "job 48213"])
def test_the_portable_file_finds_itself_on_other_hosts(shared_file, here, login_shell, command):
    (here.folder / "ssh").write_text(f'cd / && exec {login_shell} -c "$2"')
    output = here.sh(f"{shared_file} {command} --hosts a,b --ssh 'sh ssh' --demo -i 0.1 --json")
    assert [(each["host"], bool(each["qps"])) for each in map(json.loads, output.splitlines())] == [
        ("a", True), ("b", True)]


@pytest.mark.parametrize("difference", ["rm */top", "rm */top; cp /bin/true it*d; mv */true \"it's shared/top\"",
                                        "printf '#!/bin/sh\\necho aarch64\\n' >bin/uname; chmod +x bin/uname"],
                         ids=["no file", "another file", "another architecture"])
def test_a_host_without_the_same_file_runs_the_installed_one(shared_file, here, difference):
    (here.folder / "ssh").write_text(f'{difference}; exec sh -c "$2"')
    assert "the installed one ran" in here.attempt(f"{shared_file} --hosts a --ssh 'sh ssh' --demo --json").stderr


def test_the_portable_file_can_be_relinked_with_a_changed_library(portable, rhel8, here):
    here.sh(f"""tar -xf {portable}-licenses.tar.gz --strip-components 1 && dpkg-source -x sources/libmnl_*.dsc mnl &&
                cd mnl && echo 'const char change[] = "my own libmnl";' >>src/attr.c &&
                export CC={rhel8.folder}/tools/{OLD_GCC} && ./configure --enable-static --with-pic &&
                make -C src && cp src/.libs/libmnl.a .. && cd .. && ./relink mine""")
    assert b"my own libmnl" in (here.folder / "mine").read_bytes() and here.json("./mine --demo --json -i 0")["qps"]
    notices = (here.folder / "NOTICES").read_text()
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in notices and list(here.folder.glob("sources/libmicrohttpd_*.orig.*"))
    packages = {"libz": "zlib1g", "libncursesw": "libtinfo6"}
    for archive in here.folder.glob("lib*.a"):
        assert f"======== {packages.get(archive.stem, archive.stem)}" in notices


@pytest.fixture(scope="module")
def arm64(tmp_path_factory):
    """A build by Debian's cross compiler. `./emulate` runs its programs, with Grace's page size."""
    host = builder(tmp_path_factory, "arm64")
    root = host.folder / "root"
    (host.folder / "emulate").write_text(f'#!/bin/sh\nexec qemu-aarch64-static -p 65536 -L {root} "$@"\n')
    (host.folder / "cross.ini").write_text(f"""
[binaries]
c = ['aarch64-linux-gnu-gcc', '--sysroot={root}']
ar = 'aarch64-linux-gnu-ar'
strip = 'aarch64-linux-gnu-strip'
pkgconfig = 'pkg-config'
exe_wrapper = '{host.folder}/emulate'
[properties]
sys_root = '{root}'
pkg_config_libdir = ['{root}/usr/lib/aarch64-linux-gnu/pkgconfig', '{root}/usr/share/pkgconfig']
[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
""")
    libraries = " ".join(re.findall(r"[\w-]+-dev\b", (ROOT / "debian/control").read_text()))
    # char is unsigned there, and -Wtype-limits finds code that expects a negative one.
    host.sh(f"""chmod +x emulate &&
                {UNPACK} with-dependencies bookworm arm64 root libc6-dev libcmocka-dev {libraries} &&
                meson setup build clone --cross-file cross.ini -Dtests=true -Ddebug=false \
                  -Dc_args=-Werror=type-limits && ninja -C build""")
    return host


def test_arm64_passes_the_unit_tests(arm64):
    summary = arm64.sh("meson test -C build --print-errorlogs --timeout-multiplier 4")
    assert int(re.search(r"^Ok: +(\d+)", summary, re.M)[1]) == len(list(ROOT.glob("tests/unit/**/test_*.c")))


def assert_same_values(arm64, program, recording):
    for arguments in (f"replay {recording} --json -n 0", f"report {recording} --json"):
        expected = run(*arguments.split()).stdout
        assert json.loads(expected.splitlines()[-1])
        assert arm64.sh(f"./emulate {program} {arguments}").splitlines() == expected.splitlines()


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """Made on this machine, with traffic, optics and findings."""
    folder = tmp_path_factory.mktemp("recording")
    run("record", folder / "x86.rec", "--demo=cables", "--fabric", "-i", 0.2, "-n", 5)
    last = json.loads(run("replay", folder / "x86.rec", "--json", "-n", 0).stdout.splitlines()[-1])
    assert last["findings"] and last["fabric_ports"] and any(port["tx_bps"] for port in last["ports"])
    return folder / "x86.rec"


def test_arm64_reads_the_same_values_from_a_recording(arm64, recording):
    for file in recording, ROOT / "tests/data/version1-congestion.rec":
        assert_same_values(arm64, "build/rdmatop", file)


def test_a_recording_from_arm64_has_the_same_values_here(arm64):
    arm64.sh("./emulate build/rdmatop record arm.rec --demo -i 0.2 -n 3 --timeout 60")
    assert_same_values(arm64, "build/rdmatop", arm64.folder / "arm.rec")


def test_the_portable_file_for_arm64(arm64, recording, tmp_path_factory):
    need_micromamba()
    host = builder(tmp_path_factory, "portable-arm64")
    package(host, "portable aarch64")
    file = host.folder / f"rdmatop-{VERSION}-aarch64"
    assert_portable(file)
    assert shows_the_demo(arm64, f"./emulate {file}")
    assert_same_values(arm64, file, recording)
