"""The report in headless Chromium, which can reach no host. Screenshots go to build/screenshots."""

import html

import pytest

from support import BUILD, DAMAGED, PADDLE, RECORDED, rows, run
from support.browser import browser
from support.chrome import kernel, op, trace
from support.report import HOSTILE, compiling, named_everywhere

PLAIN = RECORDED / "torch-h200-plain.trace.json.gz"
DETAILED = RECORDED / "torch-h200-detailed.trace.json.gz"
WATCH = """window.faults = [];
addEventListener("error", event => faults.push(event.message));
addEventListener("securitypolicyviolation", event => faults.push(event.blockedURI));"""


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    with browser(tmp_path_factory.mktemp("profile"), {}) as opened:
        opened.call("Page.enable")
        opened.call("Page.addScriptToEvaluateOnNewDocument", source=WATCH)
        yield opened


@pytest.fixture
def show(page, tmp_path):
    def load(*args, **how):
        path = tmp_path / "report.html"
        run("mltrace-report", *args, "-o", path, **how)
        assert page.open(path.as_uri()) is None
        page.wait_for(f"location.href === '{path.as_uri()}' && document.readyState === 'complete'")
        assert page.evaluate("faults") == []
        assert page.evaluate("performance.getEntriesByType('resource').length") == 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    return load


def each(page, selector, member="textContent"):
    return page.evaluate(f"[...document.querySelectorAll('{selector}')].map(e => e.{member})")


def click(page, selector, text):
    found = f"[...document.querySelectorAll('{selector}')].find(e => e.textContent === '{text}')"
    page.evaluate(f"{found}.click()")


def sections(after_idle, after_flames="unrecorded", before_idle=""):
    return f"""gains findings path steps timeline {before_idle} idle {after_idle}
        kernels ops modes flames {after_flames} inputs"""


INPUTS = {
    "pytorch": ([PLAIN], sections("layers")),
    "detailed": ([DETAILED], sections("roofline memory layers", "")),
    "jax": ([RECORDED / "jax-h200-gpt.xplane.pb"], sections("roofline memory layers", "")),
    "paddle": (
        [PADDLE / "mixed.paddle_trace.pb"],
        "findings steps timeline idle kernels ops modes flames unrecorded inputs",
    ),
    "ranks": (
        sorted(RECORDED.glob("torch-h200-ddp.*.trace.json.gz")),
        sections("roofline layers", before_idle="ranks collectives"),
    ),
}


@pytest.mark.parametrize("name", INPUTS)
def test_sections(page, show, name):
    paths, ids = INPUTS[name]
    show(*paths)
    assert each(page, "section", "id") == ids.split()
    assert each(page, "nav a", "hash") == [f"#{section}" for section in ids.split()]
    assert each(page, ".flame-frames div")
    text = page.evaluate("document.body.innerText")
    assert not [word for word in ("NaN", "undefined", "null", "Infinity") if word in text.split()]
    page.screenshot(BUILD / f"screenshots/report-{name}.png")


def test_a_narrow_window_holds_all_the_pictures(page, show):
    size = {"width": 380, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    page.call("Emulation.setDeviceMetricsOverride", **size)
    try:
        show(DETAILED)
        assert min(each(page, ".plot, .bar", "offsetWidth")) > 100
    finally:
        page.call("Emulation.clearDeviceMetricsOverride")


def test_the_plots_have_a_dot_for_each_product_and_for_the_peak(page, show):
    show(DETAILED)
    dots = each(page, "#roofline .plot i", "title")
    assert len(dots) == sum(bool(row["flops"]) for row in rows("roofstats", DETAILED))
    places = each(page, ".plot i", "style.left") + each(page, ".plot i", "style.bottom")
    assert all(0 <= float(place.rstrip("%")) <= 100 for place in places)
    assert each(page, "#memory .plot i", "title")[0].startswith("peak: 110.11 MiB")


def test_bars_are_as_long_as_their_steps(page, show):
    show(PLAIN)
    times = [row["span_ns"] + row["idle_before_ns"] for row in rows("stepstats", PLAIN)]
    widths = each(page, "#steps .bar", "lastChild.getBoundingClientRect().right - e.offsetLeft")
    assert [w / max(widths) for w in widths] == pytest.approx([t / max(times) for t in times], 0.01)


def test_a_table_sorts_and_searches(page, show):
    show(PLAIN)
    kernels = rows("kstats", PLAIN)
    assert each(page, "#kernels td.name", "title") == [row["name"] for row in kernels[:12]]

    click(page, "#kernels .tools button", "Show all")
    counts = sorted(row["count"] for row in kernels)
    for wanted in counts[::-1], counts:
        click(page, "#kernels th button", "Count")
        assert each(page, "#kernels td:nth-child(5)") == [f"{count:,}" for count in wanted]

    page.evaluate("document.querySelector('#kernels input').focus()")
    page.call("Input.insertText", text="LAYER_NORM")
    matching = {row["name"] for row in kernels if "layer_norm" in row["name"]}
    assert set(each(page, "#kernels td.name", "title")) == matching != set()


def test_hostile_names_stay_text(page, show, save):
    devices = [{"id": 0, "name": HOSTILE[1]}]
    path = save(named_everywhere(HOSTILE, deviceProperties=devices), "<img src=y>.json")
    show("--title", HOSTILE[0], path)
    assert page.evaluate("document.title") == HOSTILE[0]
    assert set(each(page, "#kernels td.name")) == set(HOSTILE)
    assert set(each(page, "#ops td.name")) >= set(HOSTILE)
    assert HOSTILE[1] in each(page, "header .note")[0]
    assert each(page, "img") == []


def test_compile_phases_are_shown(page, show):
    show(stdin=compiling())
    assert each(page, "#compile td.name") == [
        "entire_frame_compile",
        "backend_compile",
        "0/0",
        "0/1",
    ]


def test_damage_is_shown(page, show):
    show(DAMAGED / "D32-dropped-events.xplane.pb")
    assert "4211 events were dropped" in each(page, "#warnings li")[0]


@pytest.mark.parametrize(
    ("events", "sections"),
    [
        ([op("aten::mm", 1, 5)], "findings ops modes flames unrecorded inputs"),
        ([kernel("k", 1, 0)], "steps kernels modes inputs"),
        (
            [kernel("k", 1 + n % 3, 5, device=n) for n in range(300)],
            "gains findings path timeline ranks kernels modes flames inputs",
        ),
    ],
    ids=["host only", "no time", "many devices"],
)
def test_odd_traces(page, show, events, sections):
    show(stdin=trace(events))
    assert each(page, "section", "id") == sections.split()
    assert "NaN" not in page.evaluate("document.body.innerText")


def test_contents_stay_in_a_notebooks_frame(page, tmp_path):
    report = run("mltrace-report", PLAIN).stdout.decode()
    notebook = tmp_path / "notebook.html"
    notebook.write_text(f'<iframe srcdoc="{html.escape(report)}"></iframe>')
    assert page.open(notebook.as_uri()) is None
    page.wait_for("frames[0]?.document.querySelector('nav a')")
    page.evaluate("frames[0].document.querySelector('nav a:last-child').click()")
    page.wait_for("frames[0].location.hash === '#inputs' && frames[0].scrollY > 0")
    assert page.evaluate("frames[0].location.href") == "about:srcdoc#inputs"
