"""Read what the converters write, and judge it as Perfetto would."""

import json
from collections import defaultdict
from decimal import Decimal

from support.protobuf import field, fields


def load(result):
    """A tool's JSON, with exact times, and with no key twice in any object."""

    def without_repeats(pairs):
        assert len(dict(pairs)) == len(pairs), pairs
        return dict(pairs)

    return json.loads(result.stdout, parse_float=Decimal, object_pairs_hook=without_repeats)


def of_phase(document, phases):
    return [event for event in document["traceEvents"] if event.get("ph", "?") in phases]


def records(document, name):
    """{(pid, tid): args} of the metadata records with this name."""
    found = of_phase(document, "M")
    return {(each["pid"], each.get("tid")): each["args"] for each in found if each["name"] == name}


def extent_ns(event):
    """Perfetto rounds the start and the duration each by itself."""
    start, length = (int(float(event.get(key, 0)) * 1000 + 0.5) for key in ("ts", "dur"))
    return start, start + length


def straddlers(document):
    """The slices that partly overlap an earlier one on their track."""
    stacks, found = defaultdict(list), []
    for event in sorted(of_phase(document, "X"), key=lambda e: (extent_ns(e)[0], -extent_ns(e)[1])):
        start, end = extent_ns(event)
        stack = stacks[event["pid"], event["tid"]]
        while stack and stack[-1] <= start:
            stack.pop()
        if stack and stack[-1] < end:
            found.append(event)
        else:
            stack.append(end)
    return found


def flow_pairs(document):
    """[(slice at the start, slice at the end)], for flows that lie at the starts of slices."""
    starting = {(e["pid"], e["tid"], e["ts"]): e for e in of_phase(document, "X")}
    ends = defaultdict(dict)
    for event in of_phase(document, "sf"):
        flow = ends[event["cat"], event["id"]]
        assert event["ph"] not in flow
        flow[event["ph"]] = starting[event["pid"], event["tid"], event["ts"]]
    return [(flow["s"], flow["f"]) for flow in ends.values()]


class Perfetto:
    """A trace in Perfetto's own format: its tracks, and its events with their ends matched."""

    def __init__(self, data):
        self.tracks, self.slices, self.instants, self.counters = {}, [], [], []
        self._strings, events = {}, []
        for _, payload in fields(data):
            packet = dict(fields(payload))
            if 60 in packet:
                self._describe(dict(fields(packet[60])))
            for table, entry in fields(packet.get(12, b"")):
                self._strings[table, dict(fields(entry))[1]] = dict(fields(entry))[2].decode()
            if 11 in packet:
                events.append(self._event(packet[8], fields(packet[11])))
        self._match(sorted(events, key=lambda event: event["ts"]))

    def _describe(self, descriptor):
        assert descriptor[1] not in self.tracks
        assert 5 not in descriptor or descriptor[5] in self.tracks
        system = dict(fields(descriptor.get(3, descriptor.get(4, b""))))
        name = descriptor.get(2, system.get(5, system.get(6, b"")))
        self.tracks[descriptor[1]] = name.decode()

    def _text(self, own, in_place, by_iid, table):
        return (
            self._strings[table, own[by_iid]] if by_iid in own else own.get(in_place, b"").decode()
        )

    def _annotation(self, own):
        values = [own[number] for number in (2, 3, 4, 5) if number in own]
        return self._text(own, 10, 1, 3), values[0] if values else self._text(own, 6, 17, 29)

    def _event(self, timestamp, pairs):
        own = dict(pairs)
        return {
            "ts": timestamp,
            "type": own[9],
            "uuid": own[11],
            "track": self.tracks[own[11]],
            "name": self._text(own, 23, 10, 2),
            "args": dict(self._annotation(dict(fields(v))) for number, v in pairs if number == 4),
            "value": own.get(30, own.get(44)),
            "flows_out": [field(1, value) for number, value in pairs if number == 47],
            "flows_in": [field(1, value) for number, value in pairs if number == 48],
        }

    def _match(self, events):
        stacks = defaultdict(list)
        for event in events:
            if event["type"] == 1:
                stacks[event["uuid"]].append(event)
                self.slices.append(event)
            elif event["type"] == 2:
                begin = stacks[event["uuid"]].pop()
                begin["dur"] = event["ts"] - begin["ts"]
            else:
                (self.instants if event["type"] == 3 else self.counters).append(event)
        assert not any(stacks.values())

    def flow_pairs(self):
        starts = {flow: each for each in self.slices for flow in each["flows_out"]}
        ends = ((flow, each) for each in self.slices for flow in each["flows_in"])
        return [(starts[flow], each) for flow, each in ends if flow in starts]
