import os
import signal

import pytest
from harness import FabricLab, HcaLab, Host, KernelLab, LabUnavailable

LONGEST_FILES = ["test_secured_fabrics", "test_mpi_job", "test_kernel_lab", "test_packaging", "test_hca_lab"]
on_recent_kernel = pytest.mark.parametrize("kernel", ["6.12"], indirect=True)


def pytest_configure(config):
    """In the background or under nohup these signals are ignored, and the programs under test would inherit that."""
    # A worker inherits them from here. It may run outside its main thread, where Python cannot set a handler.
    if not hasattr(config, "workerinput"):
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)


def pytest_collection_modifyitems(items):
    """A long file that started last would run alone."""
    places = {name: place for place, name in enumerate(LONGEST_FILES)}
    items.sort(key=lambda item: places.get(item.path.stem, len(places)))


def start_lab(kind, *arguments):
    """In CI a lab that cannot start fails the run. Elsewhere, as on Ubuntu with no Debian kernels, it is skipped."""
    try:
        return kind(*arguments)
    except LabUnavailable as problem:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(problem))


@pytest.fixture
def here(tmp_path):
    return Host(tmp_path)


def lab_starter(kind, folder):
    labs = []

    def start(*options):
        labs.append(start_lab(kind, folder, *options))
        return labs[-1]

    yield start
    for lab in labs:
        lab.close()


@pytest.fixture
def start_fabric(tmp_path):
    """Starts a fabric lab with the given options."""
    yield from lab_starter(FabricLab, tmp_path)


@pytest.fixture
def start_kernel(tmp_path):
    """Boots a guest of the test's own, on the given kernel."""
    yield from lab_starter(KernelLab, tmp_path)


@pytest.fixture
def start_hca(tmp_path):
    """Boots a guest with a virtual adapter, with the given options of hca-lab."""
    yield from lab_starter(HcaLab, tmp_path)


@pytest.fixture
def fabric(start_fabric):
    """16 hosts on 6 switches, with a master and a standby SM. Programs run on host2, at port 3 of leaf0."""
    return start_fabric()


@pytest.fixture(scope="session")
def shared_guests():
    guests = {}
    yield guests
    for guest in guests.values():
        guest.close()


@pytest.fixture(params=["6.1", "6.12"])
def kernel(request, shared_guests, tmp_path_factory):
    """The guest, shared by all tests. What a test starts there, in the background too, ends with the test."""
    if request.param not in shared_guests:
        shared_guests[request.param] = start_lab(KernelLab, tmp_path_factory.mktemp("kernel"), request.param)
    guest = shared_guests[request.param]
    guest.sh("mkdir /sys/fs/cgroup/job/test")
    guest.prelude = "echo $$ >/sys/fs/cgroup/job/test/cgroup.procs"
    yield guest
    guest.prelude = ""
    guest.sh("""cd /sys/fs/cgroup/job; echo 1 >test/cgroup.kill
                        until grep -q 'populated 0' test/cgroup.events; do sleep 0.1; done
                        find test -depth -type d -exec rmdir {} +""")
