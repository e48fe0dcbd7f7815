"""record, serve and --hosts at work, with every poller running. The sanitizer builds run this too."""
import pytest
from harness import Terminal
from services import SERVICES


@pytest.mark.parametrize("name", SERVICES)
def test_nothing_crashes_or_hangs(name, tmp_path):
    with SERVICES[name](tmp_path) as service:
        for _ in range(10):
            service.exercise()


def test_the_cluster_view_while_hosts_come_and_go(here):
    (here.folder / "shell").write_text(SERVICES["hosts"].SHELL)
    logs = " ".join(f"{tool}_OPTIONS=log_path={here.folder}/sanitizer" for tool in ("ASAN", "TSAN", "UBSAN"))
    command = f"{logs} rdmatop --hosts 'steady,brief[1-2],dead[1-4]' --ssh 'sh shell' --demo=is3,hosts=4 -i 0.1"
    with Terminal(here, command, size=(120, 30)) as terminal:
        terminal.expect(r"dead4 +down .*refused", r"steady +ok", r"brief2 +down")
        terminal.press(*["Down", "Enter", "Escape"] * 7)
        terminal.expect(r"steady +ok")
        terminal.press("q")
        terminal.expect("EXIT=0")
    assert [log.read_text() for log in here.folder.glob("sanitizer*")] == []
