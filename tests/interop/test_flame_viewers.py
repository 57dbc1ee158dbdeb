"""What mltrace-stacks writes, in the real pprof, flamegraph.pl and Chromium."""

import html
import re
import subprocess

import pytest

from support import RECORDED, kernel_totals, run
from support.browser import browser
from support.chrome import op, trace
from support.stacks import HOSTILE_NAMES

DETAILED = RECORDED / "torch-h200-detailed.trace.json.gz"
# Debian's libdevel-nytprof-perl has it.
FLAMEGRAPH_PL = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"


def pprof_flat(path, *flags):
    """{function: its self value}"""
    command = ["go", "tool", "pprof", "-top", "-symbolize=none", "-nodefraction=0", *flags, path]
    found = re.findall(
        r"^ *(\d+)\w* +\S+% +\S+% +\S+ +\S+%  (.*)$",
        subprocess.check_output(command, text=True),
        re.MULTILINE,
    )
    return {name: int(value) for value, name in found if int(value)}


@pytest.mark.parametrize(
    "path", [DETAILED, RECORDED / "jax-h200-gpt.xplane.pb"], ids=["torch", "jax"]
)
def test_pprof_gives_the_rows_of_kstats(path, tmp_path):
    profile = tmp_path / "kernels.pb.gz"
    run("mltrace-stacks", "--metric", "kernel", "-o", profile, path)
    counts, times = pprof_flat(profile, "-sample_index=count"), pprof_flat(profile, "-unit=ns")
    assert {name: (counts[name], times[name]) for name in counts} == kernel_totals(path)


def test_pprof_takes_hostile_names(tmp_path):
    data = trace([op(name, 10 * i + 1, 2) for i, name in enumerate([*HOSTILE_NAMES, "BAD\n"])])
    run("mltrace-stacks", "-o", tmp_path / "a.pprof", stdin=data.replace(b"BAD", b"\xff"))
    names = [*HOSTILE_NAMES, "\ufffd\\n"]
    assert pprof_flat(tmp_path / "a.pprof", "-unit=ns") == dict.fromkeys(names, 2000)


def test_flamegraph_pl_reads_every_line():
    data = trace([op("a;b", 1, 100), op("stream 7", 2, 30), op("f(int, 2)\r\n", 50, 20)])
    lines = run("mltrace-stacks", stdin=data).stdout
    drawn = subprocess.run(["perl", FLAMEGRAPH_PL], input=lines, capture_output=True, check=True)
    titles = re.findall(r"<title>(.*?) \((\d+) samples", drawn.stdout.decode())
    assert not drawn.stderr
    assert {html.unescape(name): int(weight) for name, weight in titles} == {
        "all": 100,
        "a_b": 100,
        "stream_7": 30,
        "f(int, 2)\\r\\n": 20,
    }


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    with browser(tmp_path_factory.mktemp("profile"), {}) as page:
        yield page


@pytest.fixture
def show(chromium, tmp_path):
    def open_graph(events):
        path = tmp_path / "flame.html"
        run("mltrace-stacks", "-o", path, stdin=trace(events))
        assert chromium.open(path.as_uri()) is None
        chromium.wait_for(
            f"location.href == '{path.as_uri()}' && document.readyState == 'complete'"
        )
        return chromium

    return open_graph


def widths(page, selector=".flame-frames div"):
    """{label: percent of the graph's width}"""
    return page.evaluate(f"""Object.fromEntries([...document.querySelectorAll('{selector}')].map(
        b => [b.textContent, Math.round(100 * b.offsetWidth / b.parentNode.offsetWidth)]))""")


def use_mouse(page, label, *actions):
    place = page.evaluate(f"""(({{x, y}}) => ({{x: x + 5, y: y + 5}}))(
        [...document.querySelectorAll('.flame-frames div')]
            .find(box => box.textContent == '{label}').getBoundingClientRect())""")
    for action in actions:
        page.call("Input.dispatchMouseEvent", type=action, button="left", clickCount=1, **place)


def text_of(page, selector):
    return page.evaluate(f"document.querySelector('{selector}').textContent")


MODEL = [op("step", 1, 100), op("linear", 2, 40), op("mm", 3, 20), op("add(", 50, 10)]


def test_pointing_and_zooming(show):
    page = show(MODEL)
    whole = {"all": 100, "step": 100, "linear": 40, "mm": 20, "add(": 10}
    assert widths(page) == whole
    use_mouse(page, "linear", "mouseMoved")
    assert text_of(page, ".flame-detail b") == "40.00 us (40.00%) · self 20.00 us · count 1"
    use_mouse(page, "linear", "mousePressed", "mouseReleased")
    assert widths(page) == {"all": 100, "step": 100, "linear": 100, "mm": 50}
    page.call("Input.dispatchKeyEvent", type="keyDown", key="Escape")
    assert widths(page) == whole


@pytest.mark.parametrize(
    ("query", "matches", "share"),
    [("^MM|lin", {"linear", "mm"}, "40.00%"), ("add(", {"add("}, "10.00%")],
)
def test_search(show, query, matches, share):
    page = show(MODEL)
    page.evaluate("document.querySelector('input').focus()")
    page.call("Input.insertText", text=query)
    assert widths(page, ".flame-match").keys() == matches
    assert share in text_of(page, "output")


def test_hostile_names_stay_text(show):
    page = show([op(name, 10 * i + 1, 2) for i, name in enumerate(HOSTILE_NAMES)])
    labels = page.evaluate("""[...document.querySelectorAll('.flame-frames div')].map(box => {
        box.dispatchEvent(new MouseEvent('mouseover', {bubbles: true}));
        return document.querySelector('.flame-detail code').textContent})""")
    assert sorted(labels) == sorted(["all", *HOSTILE_NAMES])
    assert page.evaluate("[document.title, document.images.length]") == ["Flame graph", 0]


def test_deep_and_empty_graphs_draw(show):
    deep = [op(f"f{i}", i + 1, 2 * (5000 - i)) for i in range(5000)]
    assert widths(show(deep))["(deeper frames)"] == 60
    assert widths(show([])) == {"all": 100}
