"""check.py FOLDER: checks what Doxygen's warnings do not, in the XML and HTML that it wrote."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

COMMUNICATORS = ["actors::communicator", "actors::async_communicator"]
CALLS = """barrier broadcast reduce all_reduce all_gather all_gather_v reduce_scatter
    reduce_scatter_v gather gather_v scatter scatter_v all_to_all all_to_all_v scan exclusive_scan
    broadcast_value reduce_value all_reduce_value scan_value exclusive_scan_value all_gather_value
    gather_value scatter_value exchange check_same send recv recv_value send_recv post split
    split_by_host duplicate shrink rank size"""


def problems_of(function: ElementTree.Element) -> Iterator[str]:
    described = {name.text for name in function.findall(".//*[@kind='param']//parametername")}
    for parameter in function.findall("param"):
        name = parameter.findtext("declname")
        if name not in described and parameter.findtext("type") != "void":
            yield f"does not describe its parameter {name}"
    # The calls that ranks make together are those that take a label.
    if "info" in described:
        if function.find(".//simplesect[title='Must agree']") is None:
            yield "does not say what must agree"
        if function.find(".//*[@kind='exception']") is None:
            yield "does not say what it throws"


def problems_in(folder: Path) -> Iterator[str]:
    listed = set()
    for path in sorted(folder.glob("xml/*.xml")):
        for scope in ElementTree.parse(path).findall("compounddef"):
            for function in scope.findall(".//memberdef[@kind='function'][@prot='public']"):
                name = f"{scope.findtext('compoundname')}::{function.findtext('name')}"
                listed.add(name)
                yield from (f"{name} {problem}" for problem in problems_of(function))
    for owner in COMMUNICATORS:
        for call in CALLS.split():
            if f"{owner}::{call}" not in listed:
                yield f"{owner}::{call} is not listed"
    for page in sorted([*folder.glob("html/*.html"), *folder.glob("html/search/*_*.js")]):
        if re.search(r"\bdetail(::|/)|::detail\b|_1_1detail", page.read_text()):
            yield f"{page} shows a name from actors::detail"


if __name__ == "__main__":
    sys.exit("\n".join(problems_in(Path(sys.argv[1]))) or None)
