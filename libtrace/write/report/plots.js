// Plots with two axes. Lines stretch with the page, while labels and dots keep their size.

const TICKS_MAX = 5;

class Plot {
	// `x` and `y` map a value to a percentage of the width and the height.
	constructor(parent, x, y, className = "") {
		Object.assign(this, { x, y, holder: add(parent, "div", `plot ${className}`) });
		// The parser knows SVG's namespace, so the page holds no URL.
		this.holder.append(document.querySelector("template").content.cloneNode(true));
		this.svg = this.holder.firstElementChild;
	}

	addLine(points, className = "") {
		const path = this.svg.appendChild(document.createElementNS(this.svg.namespaceURI, "path"));

		path.setAttribute("class", className);
		path.setAttribute("d", `M${points.map(([x, y]) => `${this.x(x)},${100 - this.y(y)}`).join("L")}`);
	}

	place(element, x, y) {
		return Object.assign(element.style, { left: `${this.x(x)}%`, bottom: `${this.y(y)}%` });
	}

	addLabel(text, x, y, className = "") {
		return this.place(add(this.holder, "span", className, text), x, y);
	}

	addDot(title, x, y, size, colour) {
		Object.assign(this.place(Object.assign(add(this.holder, "i"), { title }), x, y),
			{ width: `${size}px`, height: `${size}px`, background: `var(--${colour})` });
	}

	// Each axis is { low, high, ticks, format, title }.
	addAxes(across, up) {
		for (const x of across.ticks) {
			this.addLine([[x, up.low], [x, up.high]]);
			this.addLabel(across.format(x), x, up.low);
		}
		for (const y of up.ticks) {
			this.addLine([[across.low, y], [across.high, y]]);
			this.addLabel(up.format(y), across.low, y, "left");
		}
		this.addLabel(across.title, across.high, up.low, "above").marginBottom = "-34px";
		this.addLabel(up.title, across.low, up.high, "after").margin = "0 0 8px -60px";
	}
}

function logAxis(values, title) {
	const first = Math.floor(Math.log10(Math.min(...values) / 1.2));
	const last = Math.ceil(Math.log10(Math.max(...values) * 1.2));
	const ticks = [];

	for (let power = first; power <= last; power += Math.ceil((last - first) / TICKS_MAX))
		ticks.push(10 ** power);
	return {
		low: 10 ** first, high: 10 ** last, ticks, title,
		format: value => `${Number(value.toPrecision(1))}`,
		scale: value => 100 * (Math.log10(value) - first) / (last - first),
	};
}

// `unit` is what the ticks are round multiples of.
function linearAxis(low, high, title, format, unit = 1) {
	const length = Math.max(high - low, 1);
	const power = unit * 10 ** Math.floor(Math.log10(length / unit / TICKS_MAX));
	const pitch = power * [1, 2, 5, 10].find(factor => factor * power >= length / TICKS_MAX);
	const ticks = [];

	for (let tick = Math.ceil(low / pitch) * pitch; tick <= low + length && ticks.length <= TICKS_MAX; tick += pitch)
		ticks.push(tick);
	return {
		low, high: low + length, ticks, title,
		format: value => format(value).replace(/[\d.]+/, Number),
		scale: value => 100 * (value - low) / length,
	};
}

// Each row has FLOPs. There is a roof for each peak among them.
function addRoofPlot(parent, rows) {
	const roofs = new Map(rows.filter(row => row.peak_tflop_per_s && row.peak_gb_per_s).slice(0, 50).reverse()
		.map(row => [row.peak_tflop_per_s, { dtype: row.dtype, top: row.peak_tflop_per_s, slope: row.peak_gb_per_s / 1000 }]));
	const rate = row => row.flops / (row.time_ns - row.no_formula_ns) / 1000;
	const density = row => row.flops / row.bytes;
	const across = logAxis([...rows.map(density), ...[...roofs.values()].map(roof => roof.top / roof.slope * 1.5)], "FLOPs per byte");
	const up = logAxis([...rows.map(rate), ...roofs.keys()], "TFLOP/s");
	const longest = Math.max(...rows.map(row => row.time_ns));

	if (roofs.size)
		addLegend(parent, [["compute", "Bound by compute"], ["comm", "Bound by memory"]]);

	const plot = new Plot(parent, across.scale, up.scale);

	plot.addAxes(across, up);
	for (const { dtype, top, slope } of roofs.values()) {
		plot.addLine([[across.low, across.low * slope], [top / slope, top], [across.high, top]], "limit");
		plot.addLabel(`${dtype ?? ""} ${formatCell("_per_s", top)}`, across.high, top, "above");
	}
	for (const row of rows.toSorted((a, b) => b.time_ns - a.time_ns))
		plot.addDot(`${row.name} ${row.shape ?? ""}\n${formatTime(row.time_ns)}, ${formatCell("_per_s", rate(row))} TFLOP/s, ` +
			`${formatCell("pct", row.roof_pct)} of its roof`, density(row), rate(row),
		7 + 19 * Math.sqrt(row.time_ns / longest), { compute: "compute", memory: "comm" }[row.bound] ?? "unknown");
}

function addLevelPlot(parent, pool, levels) {
	const low = Math.min(0, ...levels.map(level => level.bytes));
	const across = linearAxis(levels[0].time_ns, levels.at(-1).time_ns, "from the trace's earliest event", formatTime);
	const up = linearAxis(low, pool.peak_bytes * 1.05, "in use", formatBytes, 1024 ** Math.floor(Math.log2(Math.max(pool.peak_bytes, 1)) / 10));
	const plot = new Plot(parent, across.scale, up.scale, "low");
	const corners = levels.flatMap(({ time_ns, bytes }, i) => [[time_ns, bytes], [levels[i + 1]?.time_ns ?? across.high, bytes]]);

	plot.addAxes(across, up);
	plot.addLine([[across.low, low], ...corners, [across.high, low]], "level");
	plot.addDot(`peak: ${formatBytes(pool.peak_bytes)}\n${pool.op ?? ""}`, Math.max(pool.peak_ns, across.low), pool.peak_bytes, 11, "alarm");
}
