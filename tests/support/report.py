"""Read the page that mltrace-report writes, and make inputs that test its limits."""

import html
import json
import re
from dataclasses import dataclass

from support.chrome import annotation, kernel, launch, op, step, trace
from support.tools import run

HOSTILE = [
    "</script><script>document.title='owned'</script>",
    "<img src=x onerror=\"document.title='owned'\">",
    "<!--<script>",
    "</style></title></textarea>&amp;'\"`${document.title='owned'}`",
    "__proto__",
]


@dataclass
class Finding:
    is_problem: bool
    text: str
    commands: list


def plain(markup):
    return html.unescape(re.sub("<[^>]*>", "", markup))


class Report:
    def __init__(self, *args, **how):
        self.result = run("mltrace-report", *args, **how)
        self.page = self.result.text
        self.data = json.loads(
            re.search('<script id="data"[^>]*>(.*?)</script>', self.page, re.S)[1]
        )
        self.gains = self._listed("gains")
        self.findings = self._listed("findings")

    def _listed(self, section):
        found = re.search(f'<section id="{section}">.*?</section>', self.page, re.S)
        return [
            Finding(
                kind == "problem",
                " ".join(plain(part) for part in (headline, saving, detail) if part),
                [plain(command) for command in re.findall("<kbd>(.*?)</kbd>", commands)],
            )
            for kind, headline, saving, detail, commands in re.findall(
                r'<li class="(\w+)">(<h3>.*?</h3>)(<strong>.*?</strong>)?(<p>.*?</p>)(.*?)</li>',
                found[0] if found else "",
            )
        ]

    def rows(self, part):
        names = [column[0] for column in self.data[part]["columns"]]
        return [dict(zip(names, row, strict=True)) for row in self.data[part]["rows"]]

    def finding(self, words):
        (found,) = [finding for finding in self.findings if words in finding.text]
        return found


def named_everywhere(names, **header):
    """Each name is that of an annotation, an op and a kernel. The first kernel is the largest."""
    events = []
    for number, name in enumerate(names, 1):
        start, length = 1000 * number, 100 + 300 * (number == 1)
        events += [step(number, start, 1000), annotation(name, start, 990), op(name, start, 980)]
        events += [
            launch(number, start + 500),
            kernel(name, start + 505, length, correlation=number),
        ]
    return trace(events, **header)


def compiling():
    """Two compiles of one frame, which take 8 ms of a recording of 10 ms."""
    events = [op("aten::mm", 9001, 1000)]
    for number in range(2):
        start = 1 + 4000 * number
        events += [
            op("entire_frame_compile", start, 4000),
            annotation(f"entire_frame_compile_data: compile_id=0/{number}", start + 1, 1),
            op("OutputGraph.call_user_compiler (dynamo_timed)", start + 500, 3000),
        ]
    return trace(events)
