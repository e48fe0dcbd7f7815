"""rdmatop job: its exports, its routes, its screen and its recordings, on the simulator."""
import json
import re

from harness import ENV, Terminal, run

LOCAL_SHELL = "--ssh", 'sh -c "eval exec \\$2" --'


def documents(*arguments, status=0):
    return [json.loads(line) for line in run("job", *arguments, "--json", status=status).stdout.splitlines()]


def hung_rank():
    finding, = [each for document in documents(48213, "--demo=hang", "--tables", "findings")
                for each in document["findings"] if each["kind"] == "job_hung"]
    return finding["host"], finding["pid"]


def test_without_slurm_or_hosts_it_shows_this_hosts_part_and_says_so(tmp_path):
    for env in ENV, {**ENV, "PATH": str(tmp_path)}:
        done = run("job", 77, "-n1", "--sysfs", tmp_path, env=env, status=1)
        assert "only this host's part" in done.stderr and "only this host's part" in done.stdout
        assert "no process of job 77" in done.stderr


def test_other_jobs_are_left_out_on_every_host():
    for options, hosts in [((), ["gpu-017"]), (("--hosts", "a,b", *LOCAL_SHELL), ["a", "b"])]:
        for job in "48213", "slurm:48213", "48213.0":
            answer = documents(job, "--demo", "-i", 0.1, *options)
            assert [document["host"] for document in answer] == hosts
            for document in answer:
                jobs = {row["job"] for table in ("qps", "processes", "jobs") for row in document[table]}
                assert jobs == {"slurm:48213"}
                assert "qp_error" not in {finding["kind"] for finding in document["findings"]}
                assert document["job_parts"][0]["qps"] == document["jobs"][0]["qps"] > 0


def test_a_summary_without_a_suspect_says_how_long_a_straggler_takes_to_show():
    assert "--watch 30" in run("job", 48213, "--demo=calm=1", "-i", 0.1).stdout
    assert "--watch 30" not in run("job", 48213, "--demo=straggler").stdout


def test_a_host_that_is_down_is_an_outlier():
    shell = 'sh -c "[ \\$1 = a ] && eval exec \\$2; echo no route >&2; exit 255" --'
    done = run("job", 48213, "--demo=calm=1", "-i", 0.1, "--hosts", "a,b", "--ssh", shell, status=1)
    assert re.search(r"^b +unknown +- +- +- +.*no route", done.stdout, re.M)


def test_an_id_that_cannot_be_one_is_refused():
    for job in "", "1,2", "7 7", "a\x1b[2J":
        assert "\x1b" not in run("job", job, "--demo", "--json", status=2).stderr


def test_the_routes_are_those_that_route_traces():
    answer = documents(48213, "--demo=hang", "--fabric", "-i", 0.1)
    kept = {(port["node"], port["port"]) for port in answer[0]["fabric_ports"]}
    pairs = {(document["host"], pair["peer_host"]) for document in answer for pair in document["job_pairs"]}
    leaves = {document["host"]: document["ports"][0]["peer_node"] for document in answer}
    uplinks = set()
    for pair in [(a, b) for a, b in pairs if leaves[a] != leaves[b]]:
        for hop in json.loads(run("route", *pair, "--demo=hang", "--json", "-i0").stdout)["hops"]:
            uplinks |= {(hop["node"], hop["port"]), (hop["peer_node"], hop["peer_port"])}
    own = {end for document in answer for port in document["ports"]
           for end in [(f"{document['host']} {port['device']}", 1), (port["peer_node"], port["peer_port"])]}
    assert uplinks - own and kept == uplinks | own


def test_only_faults_on_the_routes_are_shown():
    def faults(document):
        return {(each["node"], each["port"]) for each in document["findings"] if each["node"] and not each["device"]}

    everywhere = faults(json.loads(run("--demo=cables", "--fabric", "--json", "-i", 0.1).stdout))
    document, = documents(48213, "--demo=cables", "--fabric", "-i", 0.1)
    kept = {(port["node"], port["port"]) for port in document["fabric_ports"]}
    assert everywhere - kept and all(fault in kept for fault in faults(document) if fault[1])


def test_the_screen_leads_from_the_suspect_to_its_qps(here):
    host, pid = hung_rank()
    with Terminal(here, "rdmatop job 48213 --demo=hang --fabric", (132, 43)) as terminal:
        terminal.expect(rf"pid {pid}\) on {host}", "Hosts against rails", "Who talks to whom", "1 of 64 stands out",
                        r"routes cross \d+ cables")
        terminal.press("Enter")
        terminal.expect(f"Job . {host}", rf"{pid} +python3")
        terminal.press("Enter")
        terminal.expect(f"{host} . QPs", "mlx5_0 .* RTS .* gpu-", absent="mlx5_1 .* RTS")
        terminal.press("9")
        terminal.resize(80, 24)
        terminal.expect("t Pane", "Hosts against rails")
        terminal.press("t", "t", "t")
        terminal.expect("Who talks to whom", absent="Hosts against rails")


def test_a_recording_replays_as_the_job(here):
    host, pid = hung_rank()
    here.sh("rdmatop record job.rec --job 48213 --demo=hang -n2 -i 0.1")
    assert re.search(rf"Suspect: .*pid {pid}\) on {host}", here.sh("rdmatop replay job.rec"))
    with Terminal(here, "rdmatop replay job.rec", (132, 43)) as terminal:
        terminal.expect("rdmatop job 48213 +64 hosts", rf"pid {pid}\) on {host}")


def test_a_job_of_1024_hosts_fits_one_screen(here):
    with Terminal(here, "rdmatop job 48213 --demo=hang,hosts=1024 -i 5", (132, 43)) as terminal:
        terminal.expect("1,024 hosts", "Hosts, by their worst rail", "of 1024 stands? out", seconds=120)


def test_the_fabric_view_takes_a_job(here):
    with Terminal(here, "rdmatop --demo=calm=1 --fabric", (132, 43)) as terminal:
        terminal.expect("n Job or hosts")
        terminal.press("4")
        terminal.expect("slurm:48213")
        terminal.press("5", "n")
        terminal.type("4821")
        terminal.press("Enter")
        terminal.expect("Slurm cannot be asked")
        terminal.press("3", "Enter")
        terminal.expect("hosts: 48213")


def test_the_fabric_view_answers_keys_while_slurm_is_asked(fabric):
    """This squeue answers only when the test lets it."""
    (fabric.folder / "slow").mkdir()
    squeue = fabric.folder / "slow/squeue"
    squeue.write_text(f"""#!/bin/sh
        until [ -e {fabric.folder}/answer ] || [ ! -e $0 ]; do sleep 0.1; done
        case "$*" in *--jobs=77*) echo '77|77|RUNNING|host[2-3]|None';; esac""")
    squeue.chmod(0o755)
    (fabric.folder / "slow/scontrol").symlink_to("/bin/true")
    with Terminal(fabric, f"PATH={squeue.parent}:$PATH mad-tap rdmatop --fabric", (132, 43)) as terminal:
        terminal.expect("n Job or hosts")
        terminal.press("n", "7", "7", "Enter")
        terminal.expect("asking Slurm about job 77")
        terminal.press("?")
        terminal.expect("Narrow to the links of a job's hosts")
        (fabric.folder / "answer").touch()
        terminal.press("Escape")
        terminal.expect("hosts: 77")
        terminal.press("n", "8", "C-u", "7", "8", "Enter")
        terminal.expect("Slurm knows no job 78", "hosts: 77")
