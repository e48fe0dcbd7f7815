"""Reading what other people's tools print."""
import re

SM_STATES = ["not-active", "discovering", "standby", "master"]


def labelled_values(text):
    """Lines such as 'PortXmitWait:.......5'."""
    return dict(re.findall(r"^\s*([\w .()]*?\w):?\.{2,}(.*?)\s*$", text, re.M))


def saquery_managers(text):
    records = map(labelled_values, text.split("SMInfoRecord dump:")[1:])
    return {(int(sm["LID"]), sm["GUID"], int(sm["Priority"]), SM_STATES[int(sm["SMState"])]) for sm in records}


def ibnetdiscover_cables(text, speeds=True):
    """For each end of each cable: GUID, name and port, the same for its peer, the peer's LID, and the link."""
    cables, node = set(), None
    for line in text.splitlines():
        if header := re.match(r'(?:Switch|Ca|Rt)\s+\d+ "\w-(\w+)"\s+# "(.*)"', line):
            node = "0x" + header[1], header[2]
        elif end := re.match(r'\[(\d+)\].*?"\w-(\w+)"\[(\d+)\].*?"(.*)" lid (\d+) (\d+)x(\w+)', line):
            cables.add((*node, int(end[1]), "0x" + end[2], end[4], int(end[3]), int(end[5]), int(end[6]), speeds
                        and end[7]))
    assert cables
    return cables


def cables_of(document, speeds=True):
    keys = ("guid", "node", "port", "peer_guid", "peer_node", "peer_port", "peer_lid", "width")
    return {(*(row[key] for key in keys), speeds and row["speed"]) for row in document["fabric_ports"]}
