// Elements, numbers and tables. Names come from untrusted files, so they reach the page through
// textContent and title alone.

const FIRST_ROWS = 12;
const ID_COLUMNS = new Set(["rank", "device", "step", "last_rank"]);
const NAME_COLUMNS = new Set(["name", "op", "host", "next", "file", "phase", "frame", "source", "recompile_reason", "failure", "shape", "stack", "owner"]);

function add(parent, tag, className = "", textContent = "") {
	return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent }));
}

function formatTime(ns, digits = 2) {
	const [size, unit] = [[1e9, "s"], [1e6, "ms"], [1e3, "us"]].find(([size]) => Math.abs(ns) >= size) ?? [];

	return unit ? `${(Math.round(ns * 10 ** digits / size) / 10 ** digits).toFixed(digits)} ${unit}` : `${Math.round(ns)} ns`;
}

function formatBytes(bytes) {
	const power = Math.min(4, Math.floor(Math.log2(Math.abs(bytes) || 1) / 10));

	return power ? `${(bytes / 1024 ** power).toFixed(2)} ${"KMGT"[power - 1]}iB` : `${Math.round(bytes)} B`;
}

function formatCell(column, value) {
	if (value === null)
		return "–";
	if (column.endsWith("_ns"))
		return formatTime(value);
	if (column.endsWith("bytes"))
		return formatBytes(value);
	if (column.endsWith("_per_s"))
		return value.toLocaleString("en", { maximumSignificantDigits: 3 });
	if (column.endsWith("pct"))
		return `${value.toFixed(1)}%`;
	return ID_COLUMNS.has(column) ? `${value}` : value.toLocaleString("en");
}

// What tells two C++ kernels apart is mostly far to the right, behind their namespaces.
function withoutNamespaces(name) {
	return name.startsWith("void ") ? name.slice(5).replace(/(\(anonymous namespace\)|\b\w+)::/g, "") : name;
}

// A part as page.c wrote it, with each row as an object.
function readPart({ columns, rows, ...rest }) {
	return {
		...rest,
		columns: new Map(columns.map(([name, isText, help]) => [name, { name, isText, help }])),
		rows: rows.map(cells => Object.fromEntries(columns.map(([name], i) => [name, cells[i]]))),
	};
}

// Says how to get the same figures, and whether the page has them all.
function addSource(parent, part) {
	if (part.rows.length < part.count)
		add(parent, "p", "note", `This page holds the first ${formatCell("", part.rows.length)} of ` +
			`${formatCell("", part.count)} rows; the command prints them all.`);
	add(parent, "kbd", "", part.command);
}

class Table {
	// `titles` maps the columns to show to their headings. One that is all zeros is left out.
	constructor(parent, part, titles) {
		this.rows = [...part.rows];
		this.columns = Object.keys(titles)
			.filter(name => this.rows.some(row => ID_COLUMNS.has(name) ? row[name] !== null : row[name]))
			.map(name => part.columns.get(name));
		this.query = "";
		this.limit = FIRST_ROWS;
		if (this.rows.length > FIRST_ROWS)
			this.addTools(add(parent, "div", "tools"));

		const table = add(add(parent, "div", "scroller"), "table");
		const names = this.columns.filter(column => NAME_COLUMNS.has(column.name));

		table.style.setProperty("--name-width", `${60 / names.length}%`);
		this.head = add(add(table, "thead"), "tr");
		for (const column of this.columns) {
			const cell = add(this.head, "th", column.isText ? "text" : "");

			cell.title = column.help;
			add(cell, "button", "", titles[column.name]).addEventListener("click", () => this.sort(column, cell));
		}
		this.body = add(table, "tbody");
		this.draw();
	}

	addTools(tools) {
		const input = Object.assign(add(tools, "input"), { type: "search", placeholder: "Search", ariaLabel: "Search" });

		input.addEventListener("input", () => {
			this.query = input.value.toLowerCase();
			this.draw();
		});
		this.status = add(tools, "span", "note");
		this.more = add(tools, "button");
		this.more.addEventListener("click", () => {
			this.limit = this.limit === FIRST_ROWS ? Infinity : FIRST_ROWS;
			this.draw();
		});
	}

	sort({ name, isText }, heading) {
		const ascends = heading.ariaSort ? heading.ariaSort === "descending" : isText;
		const order = (a, b) => (a > b) - (a < b);

		for (const cell of this.head.children)
			cell.ariaSort = null;
		heading.ariaSort = ascends ? "ascending" : "descending";
		this.rows.sort((a, b) => order(a[name] === null, b[name] === null) || order(a[name], b[name]) * (ascends ? 1 : -1));
		this.draw();
	}

	matches(row) {
		return this.columns.some(({ name, isText }) => (isText || ID_COLUMNS.has(name)) &&
			`${row[name] ?? ""}`.toLowerCase().includes(this.query));
	}

	addCell(line, { name, isText }, value) {
		const cell = add(line, "td", isText ? "text" : "", formatCell(name, value));

		if (value !== null && NAME_COLUMNS.has(name)) {
			Object.assign(cell, { className: "name", title: value, textContent: withoutNamespaces(value) });
			cell.addEventListener("click", () => {
				if (getSelection().isCollapsed)
					cell.textContent = cell.classList.toggle("whole") ? value : withoutNamespaces(value);
			});
		} else if (value !== null && name.endsWith("pct")) {
			cell.className = "share";
			cell.style.setProperty("--share", `${value}%`);
		}
	}

	draw() {
		const found = this.query ? this.rows.filter(row => this.matches(row)) : this.rows;
		const shown = found.slice(0, this.limit);

		this.body.replaceChildren();
		for (const row of shown) {
			const line = add(this.body, "tr");

			for (const column of this.columns)
				this.addCell(line, column, row[column.name]);
		}
		if (!this.status)
			return;
		this.status.textContent = `${shown.length} of ${found.length} ${this.query ? "matches" : "rows"}`;
		this.more.textContent = this.limit === FIRST_ROWS ? "Show all" : "Show fewer";
		this.more.hidden = found.length <= FIRST_ROWS;
	}
}
