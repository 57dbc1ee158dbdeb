"""Read folded stacks."""

from support.tools import run

HOSTILE_NAMES = [
    "</script><script>document.title='taken'</script>",
    "<img src=x onerror=\"document.title='taken'\">",
    "<!--<script>",
    "\"'`${alert(1)}&amp;",
    "__proto__",
    "层 ü",
]


def parse_folded(data):
    """[(frames, weight)], line by line."""
    lines = (line.rsplit(" ", 1) for line in data.decode().split("\n")[:-1])
    return [(tuple(stack.split(";")), int(weight)) for stack, weight in lines]


def folded(*args, **how):
    """{frames: weight} according to mltrace-stacks."""
    lines = parse_folded(run("mltrace-stacks", *args, **how).stdout)
    assert len(dict(lines)) == len(lines), "one stack has several lines"
    return dict(lines)
