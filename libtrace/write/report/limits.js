// The sections on what limits a job: its critical path, its collectives, the hardware's peaks, and memory.

const PATH = [
	["host", "Host", "host_ns"], ["wait", "Launch", "launch_ns"], ["compute", "Compute", "compute_ns"],
	["comm", "Communication", "comm_ns"], ["copy", "Copy", "copy_ns"], ["short", "Gap", "gap_ns"], ["unknown", "Sync", "sync_ns"],
];
const PASSES = [["compute", "Forward", "forward"], ["comm", "Backward", "backward"], ["copy", "Optimizer", "optimizer"], ["short", "Unknown", "null"]];
const BARS_MAX = 10;
const LAYERS_MAX = 24;
const LAYERS_ENOUGH = 6;
const POOLS_DRAWN = 2;

function addNotes(parent, { notes }) {
	for (const note of notes)
		add(parent, "p", "note", `${note[0].toUpperCase()}${note.slice(1)}.`);
}

function addPath({ path, pieces, syncs, gains }) {
	if (!path?.rows.some(row => row.length_ns > (gains ? 0 : row.host_ns)))
		return;

	const section = addSection("path", "Critical path", "The chain of waits that sets each step's length. Only what lies on it can make the step shorter.");
	const hasRanks = path.rows.some(row => row.rank !== path.rows[0].rank);
	const label = ({ rank, step }) => `${hasRanks ? `rank ${rank}, ` : ""}${step === null ? "whole trace" : `step ${step}`}`;

	addBars(section, PATH, path.rows.map(row => ({ label: label(row), row })));
	if (gains)
		addNotes(section, gains);
	addFigures(section, path, {
		...hasRanks && { rank: "Rank" }, step: "Step", length_ns: "Length", ...Object.fromEntries(PATH.map(([, title, column]) => [column, title])),
	});
	addTable(section, "What is on it", pieces, { part: "Part", name: "Name", pct: "Share", path_ns: "Time", count: "Count" });
	addTable(section, "Calls that block the host", syncs,
		{ name: "Call", op: "Op", stack: "Stack", count: "Count", wait_ns: "Host waits", idle_ns: "Device idle after" });
}

function addCollectives({ comms }) {
	if (!comms)
		return;

	const isBound = comms.rows.some(row => row.algbw_gb_per_s !== null && !(row.ranks_seen >= (row.ranks ?? Infinity)));

	addTable(addSection("collectives", "Collectives",
		isBound && "Some members' traces are missing. Waiting for them counts as transfer, so bandwidths are lower bounds."), "", comms, {
		collective: "Collective", group: "Group", ranks: "Ranks", bytes: "Size", count: "Count", transfer_ns: "Transfer", wait_ns: "Waiting",
		algbw_gb_per_s: "Algorithm GB/s", busbw_gb_per_s: "Bus GB/s", last_rank: "Last rank",
	});
}

function addRoofline({ roof }) {
	if (!roof)
		return;

	const section = addSection("roofline", "Roofline");
	const products = roof.rows.filter(row => row.flops > 0 && row.bytes > 0 && row.time_ns > row.no_formula_ns);
	const slow = roof.rows.filter(row => row.gain_ns > 0).slice(0, BARS_MAX);

	addNotes(section, roof);
	if (products.length) {
		add(section, "h3", "", "A dot for each op and shape that has FLOPs, sized by its time");
		addRoofPlot(section, products);
	}
	if (slow.length) {
		add(section, "h3", "", "Furthest from the roof, on the critical path or not");
		addBars(section, [["compute", "At the device's peaks", "floor_ns"], ["host", "Beyond that", "gain_ns"]],
			slow.map(row => ({ label: `${row.name} ${row.shape ?? ""}`, row })));
	}
	addTable(section, "", roof, {
		name: "Op", shape: "Shape", dtype: "Type", count: "Count", time_ns: "Time", tflop_per_s: "TFLOP/s", gb_per_s: "GB/s",
		bound: "Bound", roof_pct: "Of the roof", gain_ns: "Gain at best",
	});
}

// The largest, and one bar for the rest of the peak.
function addOwners(parent, heading, pool, rows) {
	const bars = rows.slice(0, BARS_MAX).filter(row => row.bytes > 0).map(({ owner, bytes, scratch_bytes, blocks }) => ({
		label: owner ?? "(unknown)",
		row: blocks === null ? { other: bytes, kept: 0, scratch: 0 } : { other: 0, kept: bytes - scratch_bytes, scratch: scratch_bytes },
	}));
	const rest = pool.peak_bytes - rows.slice(0, BARS_MAX).reduce((sum, row) => sum + row.bytes, 0);

	if (rest > 0)
		bars.push({ label: "all others", row: { other: rest, kept: 0, scratch: 0 } });
	add(parent, "h3", "", heading);
	addBars(parent, [["compute", "Kept", "kept"], ["comm", "Freed by the same op or program", "scratch"], ["short", "Other", "other"]], bars, formatBytes);
}

function addMemory({ pools, levels, owners, layerOwners }) {
	if (!pools)
		return;

	const section = addSection("memory", "Memory");
	const of = (part, pool) => part?.rows.filter(row => row.rank === pool.rank && row.pool === pool.pool) ?? [];
	const hasRanks = pools.rows.some(row => row.rank !== pools.rows[0].rank);
	// The page may hold only the first pools' timelines, and the last of those in part.
	const isWhole = pool => of(levels, pool).length > 1 && (levels.rows.length === levels.count || !of(levels, pool).includes(levels.rows.at(-1)));
	const largest = pools.rows.filter(isWhole).sort((a, b) => b.peak_bytes - a.peak_bytes);

	addNotes(section, pools);
	addTable(section, "", pools, {
		...hasRanks && { rank: "Rank" }, pool: "Pool", start_bytes: "Start", peak_bytes: "Peak", end_bytes: "End", reserved_bytes: "Reserved",
		capacity_bytes: "Capacity", step: "Peak in step", op: "Peak in op",
	});
	for (const pool of largest.slice(0, POOLS_DRAWN).filter(pool => pool.peak_bytes > largest[0].peak_bytes / 20)) {
		add(section, "h3", "", `${hasRanks ? `Rank ${pool.rank}, ` : ""}${pool.pool}: a peak of ${formatBytes(pool.peak_bytes)}`);
		addLevelPlot(section, pool, of(levels, pool));
		if (of(owners, pool).length)
			addOwners(section, "Live at that peak, by op", pool, of(owners, pool));
		if (of(layerOwners, pool).some(row => row.layer !== null))
			addOwners(section, "By layer", pool, of(layerOwners, pool));
	}
	for (const part of [levels, owners, layerOwners?.rows.some(row => row.layer !== null) && layerOwners].filter(Boolean))
		add(section, "kbd", "", part.command);
}

// The layers cut to a depth, each with its time in each pass, largest first.
function cutLayers(rows, column, depth) {
	const layers = new Map();

	for (const { layer, pass, [column]: time } of rows) {
		const label = layer?.split("/").slice(0, depth).join("/") ?? "(in no layer)";
		const row = layers.get(label)?.row ?? { forward: 0, backward: 0, optimizer: 0, null: 0, total: 0 };

		row[pass] += time;
		row.total += time;
		layers.set(label, { label, row });
	}
	return [...layers.values()].sort((a, b) => b.row.total - a.row.total);
}

function addLayers({ layers, hostLayers }) {
	const [part, column] = layers ? [layers, "total_ns"] : [hostLayers, "self_cpu_ns"];

	if (!part?.rows.some(row => row.layer !== null || row.pass === "backward"))
		return;

	const deepest = Math.max(1, ...part.rows.map(row => row.layer?.split("/").length ?? 0));
	let depth = 1;

	while (depth < deepest && cutLayers(part.rows, column, depth).length < LAYERS_ENOUGH)
		depth++;

	const bars = cutLayers(part.rows, column, depth);
	const section = addSection("layers", "Layers and passes", `${layers ? "Kernel time" : "Time on the host"}, with backward work under the layer of its forward op.`);

	addBars(section, PASSES, bars.slice(0, LAYERS_MAX));
	if (bars.length > LAYERS_MAX)
		add(section, "p", "note", `These are the largest ${LAYERS_MAX} of ${bars.length}.`);
	addSource(section, { ...part, command: part.command.replace("layer,pass", `layer,pass --layer-depth ${depth}`) });
}

function addUnrecorded({ files, kernels, path, roof, pools, layers, hostLayers }) {
	const by = producer => files.rows.some(row => row.producer === producer);
	const hasLayers = (layers ?? hostLayers)?.rows.some(row => row.layer !== null);
	const lines = [
		[!roof && by("Kineto"), "For a roofline, record with record_shapes=True."],
		[!pools && (by("Kineto") || by("Paddle")), "For memory, record with profile_memory=True."],
		[!hasLayers && by("Kineto"), "For the cost of each layer, record with with_stack=True."],
		[!hasLayers && kernels && by("XLA"), "For the cost of each layer, name the layers with jax.named_scope."],
	].filter(([applies]) => applies);

	// Without a path, a selection has left sections out.
	if (!path || !lines.length)
		return;

	const list = add(addSection("unrecorded", "Not in this trace"), "ul");

	for (const [, line] of lines)
		add(list, "li", "", line);
}
