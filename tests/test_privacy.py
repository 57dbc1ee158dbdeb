"""What no copy may give away: the job's environment and, with --scrub, users and hosts."""

import json

import pytest

from support import kernel_totals, run, xplane
from support.chrome import kernel, op, process_name, trace

VARIABLES = {"PATH": "/usr/bin", "MY_SETTING": "CANARY", "http_proxy": "CANARY"}
LINES = [f"{name}={value}" for name, value in VARIABLES.items()]
HEADERS = {
    "object": {"environment": VARIABLES},
    "lower case only": {"env": {"http_proxy": "CANARY"}},
    "nested": {"otherData": {"job": [{"EnvVars": LINES, "stays": 1}], "stays": 2}},
    "under any key": {"vars": VARIABLES},
    "one string": {"vars": "\n".join(reversed(LINES))},
    "JSON in a string": {"vars": json.dumps(VARIABLES)},
    "pairs": {"ENV_VARIABLES": [{"name": "A", "value": "CANARY"}]},
    "member by member": {"MY_SETTING": "CANARY", "env.other": "CANARY"},
    "in a member that is kept": {"distributedInfo": {"env": VARIABLES, "rank": 3}},
}
COPIERS = [
    *(("mltrace-convert", "--to", to) for to in ("chrome", "perfetto", "xplane", "csv", "jsonl")),
    ("mltrace-merge",),
    ("mltrace-filter",),
    ("mltrace-filter", "--scrub"),
    ("mltrace-filter", "--repair"),
    ("mltrace-filter", "--kind", "kernel"),
]
OTHERS = [("mltrace-info",), ("mltrace-info", "--format", "json"), ("mltrace-report",)]


def leaks(path, tools):
    return [tool for tool in tools if b"CANARY" in run(*tool, path).stdout]


@pytest.mark.parametrize("header", HEADERS)
def test_the_environment_in_a_header_reaches_no_output(tmp_path, header):
    path = tmp_path / "t.json"
    path.write_bytes(trace([kernel("gemm", 1, 5)], **HEADERS[header]))
    assert leaks(path, COPIERS + OTHERS) == []
    for tool in "mltrace-convert", "mltrace-merge", "mltrace-filter":
        copy = run(tool, path).stdout
        json.loads(copy)
        assert kernel_totals("--strict", stdin=copy) == {"gemm": (1, 5000)}


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("tool", ["mltrace-convert", "mltrace-filter"])
def test_the_rest_of_the_header_stays(tool, indent):
    stays = {
        "job_environment": "prod",
        "INFO": ["INFO:2024-04-03 1:1 Profiler.cpp:2] done"],
        "envelope": {"BLOCK_M": 64, "empty": [], "GPU": "H200"},
        "file_info": {"files": {"a.py": ["os.environ.update(MY_SETTING=1)", 1]}},
    }
    header = {**stays, "a": {"env": LINES, "b": [LINES[0], 1, LINES[1], 2], "environ": VARIABLES}}
    data = json.dumps({**header, "traceEvents": [kernel("gemm", 1, 5)]}, indent=indent)
    copy = run(tool, stdin=data).json()
    assert {key: copy[key] for key in header} == {**stays, "a": {"b": [1, 2]}}


def test_the_environment_in_records_reaches_no_output(tmp_path):
    def record(name, **args):
        return {"ph": "M", "name": name, "pid": 1, "tid": 1, "args": args}

    stays = {"env": "CartPole-v1", "config": "BLOCK_M=64"}
    path = tmp_path / "t.json"
    events = [
        record("process_env", http_proxy="CANARY"),
        record("job", vars=VARIABLES, MY_SETTING="CANARY"),
        {"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "p", "env": LINES}},
        op("start", 1, 1, environ=VARIABLES, job={"env": LINES}),
        {"ph": "B", "name": "b", "pid": 1, "tid": 2, "ts": 1, "args": {"env": VARIABLES}},
        {"ph": "E", "pid": 1, "tid": 2, "ts": 2, "args": {"env": VARIABLES}},
        op("reset", 3, 1, **stays),
        kernel("gemm", 1, 5),
    ]
    path.write_bytes(trace(events))
    assert leaks(path, COPIERS + OTHERS) == []
    for tool in "mltrace-convert", "mltrace-filter":
        copy = run(tool, path).json()["traceEvents"]
        assert [each["args"] for each in copy if each.get("name") == "reset"] == [stays]


@pytest.mark.parametrize("spelt", [str, str.encode, xplane.Ref])
def test_the_environment_in_an_xplane_reaches_no_output(tmp_path, spelt):
    text = spelt(";".join(LINES))
    path = tmp_path / "t.xplane.pb"
    start = xplane.event("start", 1, 1, env=text, shared_stats={"environ": text})
    path.write_bytes(
        xplane.space(
            xplane.gpu(xplane.stream(xplane.kernel("gemm", 0, 5000)), vars=text, kept="STAYS"),
            xplane.host(xplane.line("python", start)),
            xplane.plane("Task Environment", MY_SETTING=spelt("CANARY"), environment=text),
        )
    )
    assert leaks(path, [*COPIERS, *OTHERS, ("xplane2json",)]) == []
    copy = run("mltrace-filter", path).stdout
    assert b"STAYS" in copy
    assert kernel_totals("--strict", stdin=copy) == {"gemm": (1, 5)}


def scrubbed_names(texts, *others, **header):
    data = trace([*others, *(op(text, 1, 1) for text in texts)], **header)
    copy = run("mltrace-filter", "--scrub", stdin=data).json()["traceEvents"]
    return [each["name"] for each in copy[len(others) :]]


def test_scrub_hides_names_and_spares_words_that_contain_them():
    texts = {
        "ada@gandalf": "<hidden>@<hidden>",
        "bob@gandalf, ada@other.example": "<hidden>@<hidden>, <hidden>@<hidden>",
        "ada_run on GANDALF\nada": "<hidden>_run on <hidden>\n<hidden>",
        "gandalf.example.org:22 gandalf2": "<hidden>:22 <hidden>2",
        "adam metadata Ada ada6000 gandalfs": "adam metadata Ada ada6000 gandalfs",
        "optim::ada_delta": "optim::ada_delta",
    }
    header = {"username": "ada", "host_name": "gandalf.example.org"}
    assert scrubbed_names(texts, **header) == list(texts.values())


@pytest.mark.parametrize(
    "header",
    [
        {"tw_user": "frodo"},
        {"job": {"hosts": [*(f"node-{n}" for n in range(1000)), "frodo:8080"]}},
        {"environment": {"USER": "frodo"}},
        {"env": "PATH=/bin\nSLURMD_NODENAME=frodo\n"},
        {"traceName": "./log/frodo_1234.1700000000.pt.trace.json"},
        {"traceName": "/home/frodo/t.json"},
    ],
    ids=range(6),
)
def test_scrub_learns_names_anywhere_in_the_header(header):
    assert scrubbed_names(["by frodo"], **header) == ["by <hidden>"]


@pytest.mark.parametrize(
    "event",
    [
        op("init", 1, 1, hostname="frodo"),
        op("/home/frodo/train.py(1): main", 1, 1),
        op("triton", 1, 1, kernel_file="/tmp/torchinductor_frodo/a.py"),
        process_name(1, "frodo /host:CPU"),
    ],
    ids=range(4),
)
def test_scrub_learns_names_from_events(event):
    assert scrubbed_names(["by frodo"], event) == ["by <hidden>"]


def test_scrub_leaves_the_words_that_tools_need():
    data = trace([kernel("gemm", 1, 5)], username="kernel", host_name="name")
    copy = run("mltrace-filter", "--scrub", stdin=data).stdout
    assert kernel_totals(stdin=copy) == {"gemm": (1, 5000)}


def test_scrub_keeps_processes_apart_that_are_named_by_host():
    events = [{**op("a", 1, 1), "pid": host} for host in ("frodo", "bilbo", "frodo")]
    data = trace(events, hosts=["frodo", "bilbo"])
    copy = run("mltrace-filter", "--scrub", stdin=data).json()["traceEvents"]
    assert [each["pid"] for each in copy] == ["<hidden> 1", "<hidden> 2", "<hidden> 1"]


@pytest.mark.parametrize("hostnames", [[], ["gandalf"]])
def test_scrub_hides_names_in_an_xplane(tmp_path, hostnames):
    path = tmp_path / ("t.xplane.pb" if hostnames else "plugins/profile/run/gandalf.xplane.pb")
    path.parent.mkdir(parents=True, exist_ok=True)
    event = xplane.event("to gandalf", 1, 1, peer=xplane.Ref("gandalf:1"), note="for frodo")
    host = xplane.host(xplane.line("frodo-loader", event), username="frodo")
    path.write_bytes(xplane.space(host, hostnames=hostnames))
    copy = run("mltrace-filter", "--scrub", path).stdout
    assert b"<hidden>-loader" in copy
    assert b"frodo" not in copy
    assert b"gandalf" not in copy
