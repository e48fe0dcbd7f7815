"""Findings and events on a real kernel, with Soft-RoCE."""
import json


def test_failed_qps_and_a_nearly_full_memlock_limit_name_the_process_and_spare_the_host(kernel):
    kernel.sh("setpriv --reuid 65534 --clear-groups qp-load -b 30 >/dev/null")
    process = kernel.json("rdmatop --json -i 0 --tables processes --filter comm=qp-load")["processes"][0]
    limit = int(process["pinned_bytes"] / 0.94)
    kernel.sh(f"setpriv --reuid 65534 --clear-groups prlimit --pid {process['pid']} --memlock={limit}")
    done = kernel.attempt("rdmatop check --json -i 0.1")
    findings = {finding["kind"]: finding for finding in json.loads(done.stdout)["findings"]}
    assert done.returncode == 0 and set(findings) == {"qp_error", "resource_near_limit"}
    assert all(finding["pid"] == process["pid"] and not finding["own_fault"] for finding in findings.values())
    assert findings["qp_error"]["affected"] == 6 and "94% of its memlock" in findings["resource_near_limit"]["message"]


def test_a_link_taken_down_and_up_leaves_its_events(kernel):
    kernel.sh("""netdev=$(rdma link show rxe0/1 | grep -o 'netdev [^ ]*' | cut -d' ' -f2)
                 rdmatop --json -n 0 -i 0.2 --tables findings,events >samples &
                 await() { for _ in $(seq 300); do tail -n 1 samples | grep -q "$1" && return; sleep 0.1; done; false; }
                 await events && ip link set $netdev down && await own_cable
                 ip link set $netdev up; await link_up && kill $!""")
    samples = [json.loads(line) for line in kernel.sh("head -n $(wc -l <samples) samples").splitlines()]
    assert any(finding["kind"] == "link_down" for sample in samples for finding in sample["findings"])
    # Soft-RoCE can leave the kernel's GSI QP in ERR, which shows if QPs happen to be listed again.
    assert [finding for finding in samples[-1]["findings"] if "ib_core has 1 QP in ERR" not in finding["message"]] == []
    up, down = [event for event in samples[-1]["events"] if "ib_core" not in event["message"]]
    assert [(event["kind"], event["device"]) for event in (down, up)] == [("link_down", "rxe0"), ("link_up", "rxe0")]
    assert down["time"] < up["time"]
