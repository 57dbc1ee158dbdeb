"""Large traces, damaged at random places, keep their exact totals however they are read."""

import gzip
import itertools
import random
from collections import Counter
from dataclasses import dataclass

import pytest

from support import SANITIZED, kernel_totals, run

# A sanitizer makes each of the many small chunks slow.
EVENT_COUNT = 600 if SANITIZED else 6000
CHUNK_SIZES = [64, 333, 4096, 65536, 1 << 20]
THREAD_COUNTS = [1, 2, 5]

PRETTY = (
    b'\n  {\n    "ph": "X", "cat": "%b", "name": "%b", "pid": %b, "tid": %b,\n'
    b'    "ts": %b, "dur": %b,\n'
    b'    "args": {\n      "device": 0, "note": %b, "stream": 7\n    }\n  }'
)
MINIFIED = (
    b'{"ph":"X","cat":"%b","name":"%b","pid":%b,"tid":%b,'
    b'"ts":%b,"dur":%b,"args":{"device":0,"note":%b,"stream":7}}'
)
LAYOUTS = {"pretty": PRETTY, "minified": MINIFIED}

# Valid JSON that looks like a kernel to a reader that starts in the middle of it.
DECOY = b'{"ph": "X", "cat": "kernel", "name": "decoy", "pid": 0, "tid": 7, "ts": 1, "dur": 9}'
NOTES = [
    b"1",
    b"[[16, 128], []]",
    b'"C:\\\\"',
    b'"}, {"',
    b'"%b"' % (b"}," + DECOY + b",").replace(b'"', b'\\"'),
    b"[%b,\n  %b,%b]" % (DECOY, DECOY, DECOY),
]


@dataclass
class Event:
    """The fields as they are written, and what the event adds to the totals."""

    category: bytes
    name: bytes
    ts: bytes
    dur: bytes
    note: bytes
    true_name: str
    true_ns: int | None  # None: it adds nothing
    tid: bytes = b"7"
    separator: bytes = b","

    def rename(self, name, true_name=None):
        self.name, self.true_name = name, true_name or name.decode(errors="replace")

    def written(self, layout):
        pid = b"0" if self.category.lower() == b"kernel" else b"41"
        return layout % (self.category, self.name, pid, self.tid, self.ts, self.dur, self.note)


def clean_event(rng, place):
    category = rng.choice([b"kernel", b"kernel", b"cpu_op", b"python_function"])
    number = rng.randrange(40)
    name = f"void k{number}<{'float, ' * number}int>({{lambda()#1}})"
    duration_ns = rng.randrange(1, 90_000)
    return Event(
        category=category,
        name=name.encode(),
        ts=b"%d.125" % (7_000_000 + 100 * place),
        dur=b"%d.%03d" % divmod(duration_ns, 1000),
        note=rng.choice(NOTES),
        true_name=name,
        true_ns=duration_ns if category == b"kernel" else None,
    )


def stray_quotes(rng, event):
    names = [
        b'say "hi',
        b'fused<"a", "b">',
        b'{"k": "v", "dur": [1}(3): f',
        b'"',
        b'[{"a": 1}, {"b": "c"}]',
    ]
    event.rename(rng.choice(names))


def raw_backslashes(rng, event):
    event.rename(rng.choice([rb"C:\Users\me\new\x.py(9): f", rb"lib\net\util.py", b"dir\\s\\"]))


def control_bytes(rng, event):
    event.rename(rng.choice([b"a\x01b", b"tab\there", b"two\nlines", b"a\n  },\n  {\n(1): f"]))


def bad_utf8(rng, event):
    event.rename(rng.choice([b"m.py(0): \xff", b"lone \x80 byte", b"\xfe at first"]))


def missing_value(_, event):
    event.note = b""


def bare_word(rng, event):
    event.note = rng.choice([b"inf", b"-inf", b"nan", b"N/A", b"True", b"None"])


def comma_slip(rng, event):
    event.separator = rng.choice([b"", b",,", b", ,"])


def impossible_duration(rng, event):
    event.dur = rng.choice([b"-1", b"18446744073709550.1", b"inf"])
    event.true_ns = None


def zero_times(_, event):
    event.ts = event.dur = b"0.000"
    event.true_ns = event.true_ns and 0


def odd_spelling(rng, event):
    event.tid = rng.choice([b'"7"', b'"stream 7"', b"17000000000000000000"])
    event.ts = rng.choice([b'"%b"', b"%be0", b"175000000%b"]) % event.ts
    event.category = event.category.replace(b"kernel", b"Kernel")


DAMAGE = [
    stray_quotes,
    raw_backslashes,
    control_bytes,
    bad_utf8,
    missing_value,
    bare_word,
    comma_slip,
    impossible_duration,
    zero_times,
    odd_spelling,
]


def damaged_events(rng, kinds):
    """Damage falls on single events and on runs of them, the first and the last included."""
    events = [clean_event(rng, place) for place in range(EVENT_COUNT)]
    places = {0, EVENT_COUNT - 1}
    for start in rng.sample(range(EVENT_COUNT - 5), EVENT_COUNT // 100):
        places.update(range(start, start + rng.choice([1, 1, 1, 5])))
    for place in sorted(places):
        rng.choice(kinds)(rng, events[place])
    return events


def written(events, layout):
    """The trace, and where each event ends in it."""
    data, ends = bytearray(b'{"schemaVersion": 1, "traceEvents": ['), []
    for event in events:
        data += (event.separator if ends else b"") + event.written(layout)
        ends.append(len(data))
    return bytes(data + b'], "traceName": "t.json"}'), ends


def true_totals(events):
    counts, times = Counter(), Counter()
    for event in events:
        if event.true_ns is not None:
            counts[event.true_name] += 1
            times[event.true_name] += event.true_ns
    return {name: (counts[name], times[name]) for name in counts}


def ways_to_read(rng, data, save):
    """Arguments and keywords for run(): every source at every chunk size, the rest at random."""
    plain, packed = save(data, "t.json"), save(gzip.compress(data, 1), "t.json.gz")
    sources = [([plain], b""), ([packed], b""), ([], data)]
    for (paths, stdin), chunk_size in itertools.product(sources, CHUNK_SIZES):
        env = {"MLTRACE_CHUNK_BYTES": chunk_size}
        if rng.random() < 0.3:
            env["MLTRACE_SIMD"] = "portable"
        yield ["--threads", rng.choice(THREAD_COUNTS), *paths], {"stdin": stdin, "env": env}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kind", DAMAGE)
def test_one_kind_of_damage(kind, layout, save):
    rng = random.Random(f"{kind.__name__} {layout}")
    events = damaged_events(rng, [kind])
    data, _ = written(events, LAYOUTS[layout])
    for args, how in rng.sample(list(ways_to_read(rng, data, save)), 6):
        assert kernel_totals(*args, **how) == true_totals(events), (args, how["env"])


@pytest.mark.threaded
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("seed", range(3))
def test_all_kinds_together(seed, layout, save):
    rng = random.Random(seed)
    events = damaged_events(rng, DAMAGE)
    data, _ = written(events, LAYOUTS[layout])
    for args, how in ways_to_read(rng, data, save):
        assert kernel_totals(*args, **how) == true_totals(events), (args, how["env"])


@pytest.mark.threaded
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_cut_keeps_every_whole_event(layout, save):
    rng = random.Random(layout)
    events = [clean_event(rng, place) for place in range(EVENT_COUNT // 4)]
    data, ends = written(events, LAYOUTS[layout])
    for _ in range(12):
        cut = rng.randrange(ends[10], ends[-1])
        wanted = true_totals(event for event, end in zip(events, ends, strict=True) if end <= cut)
        tail = rng.choice([b"", bytes(5000)])
        for args, how in rng.sample(list(ways_to_read(rng, data[:cut] + tail, save)), 3):
            assert kernel_totals(*args, status=3, **how) == wanted, (cut, args, how["env"])


@pytest.mark.parametrize("kind", [kind for kind in DAMAGE if kind is not odd_spelling])
def test_strict_finds_one_flaw_anywhere(kind, save):
    rng = random.Random(kind.__name__)
    events = [clean_event(rng, place) for place in range(EVENT_COUNT // 4)]
    run("kstats", "--strict", save(written(events, PRETTY)[0]))

    flawed = rng.choice([event for event in events[1:] if event.true_ns])
    kind(rng, flawed)
    for args, how in rng.sample(list(ways_to_read(rng, written(events, PRETTY)[0], save)), 4):
        assert run("kstats", "--strict", *args, status=1, **how).stdout == b""
