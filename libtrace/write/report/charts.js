// Stacked bars and the timeline. A colour is the name of a variable in page.css.

const BARS_HEIGHT_PX = 420;
const LABEL_HEIGHT_PX = 16;
const LABEL_CHARS = 48;
// As in timeline.c.
const LAYERS = [["compute", "Compute"], ["comm", "Exposed communication"], ["copy", "Exposed copy"], ["lost", "Not recorded"]];
const LEVELS = 25;

function addLegend(parent, entries) {
	const legend = add(parent, "div", "legend");

	for (const [colour, label] of entries) {
		const entry = add(legend, "span");

		add(entry, "i").style.background = `var(--${colour})`;
		entry.append(label);
	}
}

// Paths differ at their ends.
function elided(label) {
	return label.length > LABEL_CHARS && label.includes("/") ? `…${label.slice(1 - LABEL_CHARS)}` : label;
}

// `series` lists [colour, label, column]. A bar is { label, row }, and may have a `divisor`.
function addBars(parent, series, bars, format = formatTime) {
	const value = ({ row, divisor = 1 }, column) => row[column] / divisor;
	const totals = bars.map(bar => series.reduce((sum, [, , column]) => sum + value(bar, column), 0));
	const longest = Math.max(...totals);
	const pitch = Math.max(1, Math.min(26, Math.floor(BARS_HEIGHT_PX / bars.length)));
	const labelEvery = Math.ceil(LABEL_HEIGHT_PX / pitch);
	const margin = Math.floor(pitch / 8);

	if (series.length > 1)
		addLegend(parent, series.filter(([, , column]) => bars.some(bar => value(bar, column) > longest / 1000)));

	const chart = add(parent, "div", "chart");

	chart.style.cssText = `--height:${pitch - 2 * margin}px;--margin:${margin}px`;
	bars.forEach((bar, i) => {
		add(chart, "span", labelEvery > 1 ? "" : "label", i % labelEvery ? "" : elided(bar.label)).title = bar.label;

		const line = add(chart, "div", "bar");

		for (const [colour, label, column] of series.filter(([, , column]) => value(bar, column))) {
			const time = value(bar, column);
			const segment = add(line, "div");

			segment.title = `${bar.label}\n${label}: ${format(time)} (${(100 * time / totals[i]).toFixed(1)}%)`;
			segment.style.cssText = `width:${100 * time / longest}%;background:var(--${colour})`;
		}
		add(chart, "span", "", i % labelEvery ? "" : format(totals[i]));
	});
}

function paintLane(canvas, fill) {
	const style = getComputedStyle(canvas);
	const context = Object.assign(canvas, { width: fill.length / LAYERS.length, height: LEVELS }).getContext("2d");

	// Each layer includes those before it, so the last is painted first.
	for (let layer = LAYERS.length - 1; layer >= 0; layer--) {
		context.fillStyle = style.getPropertyValue(`--${LAYERS[layer][0]}`);
		for (let bin = 0; bin < canvas.width; bin++)
			context.fillRect(bin, LEVELS, 1, "A".charCodeAt(0) - fill.charCodeAt(bin * LAYERS.length + layer));
	}
}

function usesLayer({ fill }, layer) {
	for (let at = layer; at < fill.length; at += LAYERS.length)
		if (fill[at] > (layer ? fill[at - 1] : "A"))
			return true;
	return false;
}

// `left` and `width` are the lane's place, in percent.
function addMarks(holder, { marks, fill }, left, width) {
	let free = 0;

	for (const [step, bin] of marks ? marks.split(" ").map(mark => mark.split(":")) : []) {
		const at = left + width * bin * LAYERS.length / fill.length;

		if (at >= free && at < 96) {
			add(holder, "span", "", `step ${step}`).style.left = `${at}%`;
			free = at + 5.5;
		}
	}
}

function addAxis(chart, length) {
	const power = 10 ** Math.floor(Math.log10(length / 8));
	const tick = power * [1, 2, 5, 10].find(factor => factor * power >= length / 8);

	add(chart, "span");

	const axis = add(chart, "div", "axis");

	for (let time = 0; time < length * 0.94; time += tick)
		add(axis, "span", "", formatTime(time, 3).replace(/[\d.]+/, Number)).style.left = `${100 * time / length}%`;
}

// Returns whether the lanes are on one clock. They are unless their times hardly meet.
function addTimeline(parent, lanes, labelOf) {
	const first = Math.min(...lanes.map(lane => lane.start_ns));
	const extent = Math.max(...lanes.map(lane => lane.start_ns + lane.span_ns)) - first;
	const longest = Math.max(1, ...lanes.map(lane => lane.span_ns));
	const isCommon = extent <= 3 * longest && lanes.every(lane => lane.start_ns !== null);
	const length = isCommon ? Math.max(extent, 1) : longest;

	addLegend(parent, LAYERS.filter((_, layer) => lanes.some(lane => usesLayer(lane, layer))));

	const chart = add(parent, "div", "chart");

	chart.style.setProperty("--height", `${lanes.length > 16 ? 14 : lanes.length > 2 ? 28 : 56}px`);
	for (const lane of lanes) {
		add(chart, "span", "", labelOf(lane));

		const holder = add(chart, "div", "lane");
		const canvas = add(holder, "canvas");
		const left = isCommon ? 100 * (lane.start_ns - first) / length : 0;
		const width = 100 * lane.span_ns / length;

		canvas.style.cssText = `margin-left:${left}%;width:${width}%`;
		paintLane(canvas, lane.fill);
		if (lane === lanes[0] || !isCommon)
			addMarks(holder, lane, left, width);
		add(chart, "span");
	}
	addAxis(chart, length);
	return isCommon;
}
