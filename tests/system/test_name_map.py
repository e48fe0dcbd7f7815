"""--node-name-map, with ibnetdiscover as the judge."""
import re

from harness import run, snapshot

LINES = ['{guid:#x} "{name}"', '\t {guid:#018x}\t"{name}"  # rack 4', "{guid:#X} {name}", '{guid} "{name}"',
         '0{guid:o} "{name}"', '{guid:#x} "{name}', '{guid:#x} ""{name}""', "{guid:#x} {name}# spare",
         '{guid:#x}\n{guid:#x} "{name}"', '{guid:#x} ""\n{guid:#x}#\n{guid:#x} "{name}"', '{guid:#024x} "{name}"',
         '{guid:#x} "{name}"\n{guid:#x} "later"', '{guid:#x} "{name}" and more', '{guid:#x} "{name}"\r']


def test_every_form_names_the_nodes_as_it_does_for_ibnetdiscover(fabric):
    def ours(options):
        nodes = fabric.json(f"mad-tap rdmatop --fabric --json -i 0 --tables fabric_nodes {options}")["fabric_nodes"]
        return {int(node["guid"], 16): node["name"] for node in nodes}

    (fabric.folder / "map").write_text("\n".join(line.format(guid=guid, name=f"mapped {number}")
                                                 for number, (line, guid) in enumerate(zip(LINES, ours("")))))
    listing = fabric.sh("mad-tap ibnetdiscover --node-name-map map")
    theirs = {int(guid, 16): name for guid, name in re.findall(r'"[SH]-(\w+)"\[.*?# "(.*?)"', listing)}
    assert ours("--node-name-map map") == theirs
    assert sum(name.startswith("mapped") for name in theirs.values()) == len(LINES)


def test_guids_as_sysfs_prints_them_and_quotes_from_a_word_processor(tmp_path):
    options = ("--demo", "-i", 0, "--fabric", "--tables", "fabric_nodes", "--sort", "+guid", "--limit", 3)
    first, second, third = (node["guid"][2:] for node in snapshot(*options)["fabric_nodes"])
    (tmp_path / "map").write_text(f'{":".join(re.findall("....", first))} a\n{second} "b #2"\n0x{third} “c”\n')
    renamed = snapshot(*options, "--node-name-map", tmp_path / "map")["fabric_nodes"]
    assert [node["name"] for node in renamed] == ["a", "b #2", "c"]


def test_a_guid_beyond_64_bits_is_refused(tmp_path):
    (tmp_path / "map").write_text('# names\n0x10002c90300a1b2c3 "leaf"\n')
    assert "map:2: a line must start with a GUID" in run("--node-name-map", tmp_path / "map", status=2).stderr
