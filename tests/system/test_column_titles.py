"""A column can be named by its title, even one with a space or a percent sign."""
import pytest
from harness import run


@pytest.mark.parametrize("table, title", [("ports", "WAIT%"), ("ports", "PEER PORT"), ("sms", "LAST ANSWER"),
                                          ("qps", "ACTIVITY"), ("processes", "ACTIVE"), ("processes", "CGROUP OBJS")])
def test_a_title_names_its_column(table, title):
    text = run("--demo=is3", "-i", 0, "--tables", table, "--columns", f"{table}={title}", "--sort", title).stdout
    assert title in [line.strip() for line in text.splitlines()]
