// Draws each <div class="flame"> that flame_graph.c wrote. Names come from untrusted files, so
// they reach the page through textContent alone.
(() => {
	"use strict";

	// In the order of enum frame_kind.
	const KINDS = ["other", "python", "module", "annotation", "op", "launch", "kernel", "copy"];
	const NUMBERS_PER_FRAME = 6;
	const NARROWEST_PX = 1;
	const NARROWEST_LABEL_PX = 24;
	const HINT = "Click a frame to zoom in. Escape zooms out.";

	function add(parent, tag, className = "", textContent = "") {
		return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent }));
	}

	function time(ns) {
		const [size, unit] = [[1e9, "s"], [1e6, "ms"], [1e3, "us"]].find(([size]) => ns >= size) ?? [];
		return unit ? `${(ns / size).toFixed(2)} ${unit}` : `${ns} ns`;
	}

	function share(part, whole) {
		return `${(whole ? 100 * part / whole : 0).toFixed(2)}%`;
	}

	// The list holds the total, then the frames depth first.
	function readTree({ names, frames }) {
		const root = { name: "all", kind: "other", depth: 0, total: frames[0], self: 0, children: [] };
		const path = [root];
		const all = [root];

		for (let at = 1; at < frames.length; at += NUMBERS_PER_FRAME) {
			const [depth, name, kind, total, self, count] = frames.slice(at, at + NUMBERS_PER_FRAME);
			const parent = path[depth - 1];

			path[depth] = { name: names[name], kind: KINDS[kind], depth, total, self, count, parent, children: [] };
			parent.children.push(path[depth]);
			all.push(path[depth]);
		}
		for (const frame of all)
			frame.children.sort((a, b) => b.total - a.total);
		return all;
	}

	// "add(" is no regular expression, but people paste such names.
	function matcher(query) {
		const isIn = name => name.toLowerCase().includes(query.toLowerCase());

		try {
			const pattern = new RegExp(query, "i");

			return name => isIn(name) || pattern.test(name);
		} catch {
			return isIn;
		}
	}

	class FlameGraph {
		constructor(element) {
			const data = JSON.parse(element.querySelector("script").textContent);

			this.names = data.names;
			this.all = readTree(data);
			this.root = this.focus = this.all[0];
			this.matches = new Set();
			this.frameOf = new WeakMap();
			this.addBar(add(element, "div", "flame-bar"), data);
			this.area = add(element, "div", "flame-frames");
			this.detail = add(element, "div", "flame-detail", HINT);
			this.area.addEventListener("click", event => this.zoom(this.frameOf.get(event.target)));
			this.area.addEventListener("mouseover", event => this.describe(this.frameOf.get(event.target)));
			document.addEventListener("keydown", event => event.key === "Escape" && this.zoom(this.root));
			new ResizeObserver(() => this.width !== this.area.clientWidth && this.draw()).observe(this.area);
			this.draw();
		}

		addBar(bar, { title, leftOut }) {
			add(bar, "strong", "", `${title}: ${time(this.root.total)}`);

			const input = Object.assign(add(bar, "input"), {
				type: "search", placeholder: "Text or regular expression", ariaLabel: "Search",
			});

			input.addEventListener("input", () => this.search(input.value));
			this.reset = add(bar, "button", "", "Reset zoom");
			this.reset.addEventListener("click", () => this.zoom(this.root));
			this.found = add(bar, "output");
			if (leftOut)
				add(bar, "span", "", `The ${leftOut.toLocaleString("en")} narrowest frames are left out.`);

			const legend = add(bar, "span", "flame-legend");

			for (const kind of KINDS.slice(1))
				if (this.all.some(frame => frame.kind === kind))
					add(legend, "span", `flame-${kind}`, kind);
		}

		zoom(frame) {
			if (!frame || frame === this.focus)
				return;
			this.focus = frame;
			this.draw();
		}

		// Time under several matches counts once.
		search(query) {
			let total = 0;

			this.matches = new Set(query ? this.names.filter(matcher(query)) : []);
			for (const frame of this.all.slice(1)) {
				frame.isFound = frame.parent.isFound || this.matches.has(frame.name);
				if (frame.isFound && !frame.parent.isFound)
					total += frame.total;
			}
			this.found.textContent = query && `Matched ${time(total)} (${share(total, this.root.total)})`;
			this.draw();
		}

		describe(frame) {
			if (!frame)
				return;

			const facts = [`${time(frame.total)} (${share(frame.total, this.root.total)})`, `self ${time(frame.self)}`];

			if (frame.count)
				facts.push(`count ${frame.count.toLocaleString("en")}`);
			this.detail.replaceChildren();
			add(this.detail, "b", "", facts.join(" · "));
			add(this.detail, "code", "", frame.name);
		}

		// `left` and `width` are shares of the graph's width.
		addBox(boxes, frame, left, width) {
			const box = add(boxes, "div", `flame-${frame.kind}`, width * this.width >= NARROWEST_LABEL_PX ? frame.name : "");

			box.classList.toggle("flame-match", frame !== this.root && this.matches.has(frame.name));
			box.classList.toggle("flame-above", frame.depth < this.focus.depth);
			box.style.cssText = `left:${100 * left}%;width:${100 * width}%;top:calc(${frame.depth}*var(--row))`;
			this.frameOf.set(box, frame);
		}

		draw() {
			const boxes = document.createDocumentFragment();
			const pending = [[this.focus, 0, 1]];
			let deepest = 0;

			this.width = this.area.clientWidth;
			for (let frame = this.focus.parent; frame; frame = frame.parent)
				this.addBox(boxes, frame, 0, 1);
			while (pending.length) {
				let [frame, left, width] = pending.pop();

				this.addBox(boxes, frame, left, width);
				deepest = Math.max(deepest, frame.depth);
				for (const child of frame.children) {
					width = child.total / this.focus.total;
					if (!(width * this.width >= NARROWEST_PX))
						break;
					pending.push([child, left, width]);
					left += width;
				}
			}
			this.area.style.height = `calc(${deepest + 1}*var(--row))`;
			this.area.replaceChildren(boxes);
			this.reset.disabled = this.focus === this.root;
		}
	}

	document.querySelectorAll(".flame").forEach(element => new FlameGraph(element));
})();
