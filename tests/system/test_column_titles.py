"""A column can be named by its title, and by the title that it had in release 0.1.0."""
import pytest
from harness import run


@pytest.mark.parametrize("table, former, present", [("ports", "STALL", "WAIT%"), ("ports", "at", "PEER PORT"),
                                                    ("sms", "HEARD", "LAST ANSWER"), ("qps", "MOVING", "ACTIVITY"),
                                                    ("processes", "MOVING", "ACTIVE"),
                                                    ("processes", "CG OBJ", "CGROUP OBJS")])
def test_a_former_title_names_the_same_column(table, former, present):
    for name in former, present:
        text = run("--demo=is3", "-i", 0, "--tables", table, "--columns", f"{table}={name}", "--sort", name).stdout
        assert present in [line.strip() for line in text.splitlines()]
