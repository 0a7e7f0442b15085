"""Reads the blocks of data in a page, without a browser."""

import base64
import json
import re
import zlib


def varints(data):
    """The numbers of a block, as block_number() wrote them."""
    bits = shift = 0
    for byte in data:
        bits |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            yield ~(bits >> 1) if bits & 1 else bits >> 1
            bits = shift = 0


class Page:
    """A page, and the first chart of its first process."""

    def __init__(self, html):
        blocks = re.findall(r'<script type="text/plain" id="(.*?)">(.*?)</script>', html)
        self.blocks = {name: zlib.decompress(base64.b64decode(text)) for name, text in blocks}
        self.outline = json.loads(self.blocks["outline-0"])
        self.members = json.loads(self.blocks["contents"])["members"]
        self.clips = self.members[0]["charts"]

        # Three numbers for each bar, the number of gaps, and two numbers for each gap.
        numbers, bars = list(varints(self.blocks["run-0-0"])), self.outline["bars"]
        self.waits = numbers[2 * bars : 3 * bars]
        self.gaps = numbers[3 * bars + 2 :: 2]

    def finding(self, cause):
        (finding,) = (f for f in self.outline["findings"] if f["cause"] == cause)
        return finding
