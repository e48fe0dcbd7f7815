"""Looking inside a file of rdmatop capture, and proving that it decodes to what was seen when it was made."""
import json
import re
import subprocess

from harness import run


class Capture:
    def __init__(self, path):
        self.path = path
        self.text = subprocess.check_output(["zstd", "-dc", path], text=True)
        self.lines = [json.loads(line) for line in self.text.split("\n")[:-1]]
        self.snapshots = [line for line in self.lines if "schema" in line]

    def answers(self, pattern):
        """The bytes of each answer to a request whose name matches."""
        return [bytes.fromhex(line.get("hex", "")).ljust(line.get("size", 0), b"\0") + line.get("text", "").encode()
                for line in self.lines if re.search(pattern, line.get("ask", "\n"))]

    def holds(self, secret):
        """Whether a text or a number is anywhere in it, in hex or decimal, or as bytes in either order."""
        if isinstance(secret, str):
            return secret in self.text or secret.encode().hex() in self.text
        raw = secret.to_bytes((secret.bit_length() + 7) // 8, "big")
        return bool(re.search(rf"{raw.hex()}|{raw[::-1].hex()}|\b{secret}\b", self.text, re.I))

    def decoded(self):
        tables = [name for name, rows in self.snapshots[0].items() if isinstance(rows, list)]
        more = ["--fabric"] * self.lines[0]["fabric"]
        output = run("--from-capture", self.path, "--json", "-n", 0, "--tables", ",".join(tables), *more).stdout
        return [json.loads(line) for line in output.split("\n")[:-1]]

    def assert_round_trip(self):
        """The stored snapshots came from the whole answers, so this also shows that nothing needed was removed."""
        decoded = self.decoded()
        assert len(decoded) == len(self.snapshots) == self.lines[0]["samples"]
        for stored, ours in zip(self.snapshots, decoded):
            assert ours.pop("captured") is True and ours.keys() == stored.keys()
            for name in stored:
                assert ours[name] == stored[name], name
        return decoded[-1]


def capture_in(host, options="", runner=""):
    """Captures in a lab, for this machine to decode."""
    path = host.folder / "capture.cap"
    host.sh(f"set -o pipefail; {runner} rdmatop capture - -i 0.05 {options} | cat >{path}")
    return Capture(path)
