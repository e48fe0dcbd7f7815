"""A use of each of rdmatop's commands, for the promises that hold for all of them. Each writes into one folder."""


def live_commands(out, device, peer):
    """They read this host's `device`. `peer` is the LID of another adapter."""
    error = f"NCCL WARN NET/IB: Got completion from peer 10.10.0.4<4021> with error 12 hca {device}"
    return [f"-i 0.05 {command}" for command in [
        f"--json -o {out}/json", f"-o {out}/summary", f"--csv ports -o {out}/csv", f"--prometheus -o {out}/prom",
        f"--trace -o {out}/trace", f"check -o {out}/check --state {out}/state", f"record -n 2 {out}/rec",
        f"job 48213 --this-host --watch 0 -o {out}/job", f"cable {device} -o {out}/cable",
        f'why "{error}" -o {out}/why', f"why lid {peer} --json -o {out}/why-lid", f"route {peer} -o {out}/route",
        f"capture -n 1 {out}/capture"]]


def file_commands(out):
    """They read what the live commands wrote."""
    return [f"diff {out}/json {out}/json -o {out}/diff", f"replay {out}/rec --json -o {out}/replay",
            f"replay {out}/rec --excerpt {out}/excerpt", f"check {out}/rec -o {out}/check-file",
            f"report {out}/rec -o {out}/report.html", f"--from-capture {out}/capture --json -o {out}/decoded"]


SERVE = "serve --listen 127.0.0.1:0"
