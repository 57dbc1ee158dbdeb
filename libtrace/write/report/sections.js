// The sections of the page, each made from the parts that page.c wrote, if it has any.

const parts = Object.fromEntries(Object.entries(JSON.parse(document.getElementById("data").textContent))
	.map(([name, part]) => [name, readPart(part)]));
const main = document.querySelector("main");

const BREAKDOWN = [
	["compute", "Compute", "compute_ns"],
	["comm", "Exposed communication", "exposed_comm_ns"],
	["copy", "Exposed copy", "exposed_copy_ns"],
	["host", "Idle: host launched late", "idle_host_ns"],
	["wait", "Idle: queued work waited", "idle_wait_ns"],
	["short", "Idle: short gaps", "idle_short_ns"],
	["unknown", "Idle: cause unknown", "idle_unknown_ns"],
	["others", "Work of other steps", "other_steps_ns"],
	["lost", "Not recorded", "lost_ns"],
];
const BREAKDOWN_TITLES = {
	span_ns: "Span", idle_pct: "Idle", compute_ns: "Compute", comm_ns: "Comm", exposed_comm_ns: "Exposed comm",
	exposed_copy_ns: "Exposed copy", idle_host_ns: "Host late", idle_wait_ns: "Queued", idle_short_ns: "Short gaps",
	idle_unknown_ns: "Unknown", other_steps_ns: "Other steps", lost_ns: "Not recorded", launch_delay_ns: "Launch delay",
};

function addSection(id, title, note) {
	const section = Object.assign(add(main, "section"), { id });

	add(section, "h2", "", title);
	if (note)
		add(section, "p", "note", note);
	return section;
}

function addTable(parent, heading, part, titles) {
	if (!part)
		return;
	if (heading)
		add(parent, "h3", "", heading);
	new Table(parent, part, titles);
	addSource(parent, part);
}

function addFigures(section, part, titles) {
	const details = add(section, "details");

	add(details, "summary", "", "Figures");
	new Table(details, part, titles);
	addSource(section, part);
}

function deviceLabel({ rank, device }) {
	const all = parts.devices.rows;
	const name = device === null ? "host" : `device ${device}`;

	if (all.every(row => row.rank === rank))
		return name;
	return all.filter(row => row.rank === rank).length > 1 ? `rank ${rank}, ${name}` : `rank ${rank}`;
}

function plural(count, noun) {
	return `${formatCell("", count)} ${noun}${count === 1 ? "" : "s"}`;
}

// What a static share is a share of.
function modeTotal({ clock, compile_count }) {
	return `${clock === "host" ? "op" : "kernel"} time${compile_count ? " outside compiling" : ""}`;
}

function addSummary({ files, overall, devices, steps, kernels, ops, modes }) {
	const header = document.querySelector("header");
	const distinct = column => [...new Set(files.rows.map(row => row[column]).filter(Boolean))].slice(0, 3);
	const whole = overall?.rows[0];
	const stepCount = steps ? steps.count - steps.rows.some(row => row.step === null) : 0;
	const share = ns => ns && formatCell("pct", 100 * ns / whole.span_ns);
	const tiles = whole ? [
		[formatTime(whole.span_ns / devices.count), devices.count > 1 ? `span, on ${devices.count} devices` : "first work to last"],
		[share(whole.compute_ns), "of it is compute"],
		[share(whole.exposed_comm_ns), "of it is exposed comm"],
		[whole.exposed_copy_ns > whole.span_ns / 100 && share(whole.exposed_copy_ns), "of it is exposed copy"],
		[formatCell("pct", whole.idle_pct), "of it is idle"],
		[whole.host_step_ns && formatTime(whole.host_step_ns / whole.steps), stepCount > 1 ? `mean of ${plural(stepCount, "step")}` : "the one step"],
		[whole.kernel_count && formatCell("", whole.kernel_count), "kernels run"],
	] : [
		[formatTime(Math.max(...files.rows.map(row => row.span_ns))), "first event to last"],
		[ops && formatCell("", ops.count), "different ops"],
	];

	tiles.push([modes?.rows[0].static_count && formatCell("pct", modes.rows[0].static_ns_pct),
		modes && `of ${modeTotal(modes.rows[0])} is in compiled graphs`]);
	add(header, "p", "note", [plural(files.count, "trace"), ...distinct("producer"), ...distinct("device_name")].join(" · "));

	const holder = add(header, "div", "tiles");

	for (const [figure, label] of tiles.filter(([figure]) => figure)) {
		const tile = add(holder, "div");

		add(tile, "b", "", figure);
		add(tile, "span", "", label);
	}
}

function addSteps({ steps, devices }) {
	const rows = steps?.rows.filter(row => row.step !== null) ?? [];

	if (rows.length) {
		const section = addSection("steps", "Steps", devices.count > 1 && "The bars are means over the devices, and the figures are sums.");

		addBars(section, [...BREAKDOWN, ["before", "Idle before the step", "idle_before_ns"]],
			rows.map(row => ({ label: `step ${row.step}`, row, divisor: row.steps })));
		addFigures(section, steps, { step: "Step", length_ns: "Length", ...BREAKDOWN_TITLES, idle_before_ns: "Idle before" });
	} else if (devices?.count === 1) {
		const section = addSection("steps", "Breakdown", "The trace marks no steps. If the program has markers of its own, name them with --step-marker.");

		addBars(section, BREAKDOWN, [{ label: "whole trace", row: devices.rows[0] }]);
		addFigures(section, devices, BREAKDOWN_TITLES);
	}
}

function addLanes({ timeline, devices }) {
	if (!timeline)
		return;

	const section = addSection("timeline", "Timeline", "The height is how full the device is at that time.");

	if (!addTimeline(section, timeline.rows, deviceLabel))
		add(section, "p", "note", "These traces are not from the same time, so each lane begins at its own first work.");
	if (timeline.rows.length < devices.count)
		add(section, "p", "note", `These are the first ${timeline.rows.length} of ${devices.count} devices.`);
}

function addRanks({ devices, stragglers }) {
	if (!(devices?.count > 1) && !stragglers)
		return;

	const hasRanks = (stragglers ?? devices).rows.some((row, _, [first]) => row.rank !== first.rank);
	const section = addSection("ranks", hasRanks ? "Ranks" : "Devices");

	if (devices) {
		addBars(section, BREAKDOWN, devices.rows.map(row => ({ label: deviceLabel(row), row })));
		addFigures(section, devices, { rank: "Rank", device: "Device", ...BREAKDOWN_TITLES });
	}
	addTable(section, "Who waits for whom in collectives", stragglers, {
		rank: "Rank", device: "Device", collectives: "Collectives", transfer_ns: "Transfer", wait_ns: "Waits for others",
		last_count: "Comes last", caused_wait_ns: "Others wait for it", caused_wait_pct: "Share of waiting", unmatched: "Unmatched",
	});
}

function addIdle({ idleByHost, gaps, devices }) {
	if (!gaps)
		return;

	const section = addSection("idle", "Idle time");

	addTable(section, "What the host did while devices waited for it", idleByHost,
		{ host: "Host", pct: "Share", idle_ns: "Idle time", gaps: "Gaps" });
	addTable(section, "The longest gaps", gaps, {
		...devices.count > 1 && { rank: "Rank", device: "Device" },
		step: "Step", start_ns: "At", duration_ns: "Length", cause: "Cause", host: "Host was in", next: "Next work",
	});
}

function addKernels({ kernels, classes }) {
	if (!kernels)
		return;

	const section = addSection("kernels", "Kernels");

	addTable(section, "", kernels, {
		name: "Name", class: "Class", pct: "Share", total_ns: "Total", count: "Count", mean_ns: "Mean", p50_ns: "Median", p95_ns: "p95", max_ns: "Max",
	});
	if (classes?.rows.some(row => row.total_ns)) {
		add(section, "h3", "", "By class, guessed from the name");
		addBars(section, [["compute", "Kernel time", "total_ns"]], classes.rows.map(row => ({ label: row.class, row })));
		addSource(section, classes);
	}
}

function addOps({ ops }) {
	if (ops)
		addTable(addSection("ops", "Ops"), "", ops, {
			name: "Name", count: "Calls", self_cpu_pct: "Self host share", self_cpu_ns: "Self host", cpu_ns: "Host",
			self_device_pct: "Self device share", self_device_ns: "Self device", device_ns: "Device",
		});
}

function addModes({ modes, eagerOps }) {
	if (!modes)
		return;

	const [row] = modes.rows;
	const section = addSection("modes", "Static share",
		`${formatCell("pct", row.static_ns_pct)} of ${modeTotal(row)}, and ${formatCell("pct", row.static_count_pct)} by count, ` +
		`is in compiled graphs, on the ${row.clock}'s clock.`);

	addBars(section, [["compute", "In compiled graphs", "static_ns"], ["wait", "Eager", "dygraph_ns"], ["short", "Run by the compiler", "compile_ns"]],
		[{ label: "kernel time", row }]);
	addSource(section, modes);

	const rows = eagerOps?.rows.filter(op => op.dygraph_count);

	addTable(section, "What is left eager", eagerOps && { ...eagerOps, rows, count: rows.length < eagerOps.rows.length ? rows.length : eagerOps.count },
		{ op: "Op", dygraph_ns: "Eager time", dygraph_count: "Eager kernels", static_ns: "Static time", static_count: "Static kernels" });
}

function addCompiling({ compile, frames }) {
	if (!compile)
		return;

	const section = addSection("compile", "Compiling");

	addTable(section, "", compile, { phase: "Phase", count: "Count", total_ns: "Total", self_ns: "Self", self_pct: "Self share" });
	addTable(section, "By frame", frames, {
		frame: "Frame", total_ns: "Total", self_pct: "Share", outcome: "Outcome", graph_breaks: "Graph breaks", source: "Source",
		recompile_reason: "Why it was compiled again", failure: "Failure",
	});
}

function addFlames() {
	main.append(...main.querySelectorAll("#flames"));
}

function addWarnings({ warnings, files }) {
	if (!warnings)
		return;

	const isWhole = files.rows.every(row => row.status === "whole");
	const list = add(addSection("warnings", isWhole ? "Warnings" : "Damage and warnings"), "ul");

	for (const { warning } of warnings.rows)
		add(list, "li", "", warning);
	if (warnings.rows.length < warnings.count)
		add(list, "li", "", `… and ${formatCell("", warnings.count - warnings.rows.length)} more`);
}

function addFiles({ files }) {
	addTable(addSection("inputs", "Inputs"), "", files, {
		file: "File", format: "Format", producer: "Producer", rank: "Rank", span_ns: "Span", steps: "Steps", events: "Events", status: "Status",
	});
}

function addContents() {
	const nav = add(document.querySelector("header"), "nav");

	// In a notebook's frame, a bare fragment would lead to the notebook's own address.
	for (const section of main.querySelectorAll("section"))
		add(nav, "a", "", section.firstElementChild.textContent).href = new URL(`#${section.id}`, location);
}

for (const make of [addSummary, addPath, addSteps, addLanes, addRanks, addCollectives, addIdle, addRoofline, addMemory,
	addLayers, addKernels, addOps, addModes, addFlames, addCompiling, addUnrecorded, addWarnings, addFiles, addContents])
	make(parts);
