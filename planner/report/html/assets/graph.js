// A drawing that can be panned, zoomed and walked with the keyboard. Its layout comes ready-made.

const queryKey = (query) => `?${query}`;
const queryOf = (key) => (key.startsWith("?") ? key.slice(1) : undefined);
const clipped = (text, most) =>
  text.length > most ? `${text.slice(0, Math.ceil(most / 2) - 1)}…${text.slice(-Math.floor(most / 2))}` : text;

// A card is {title, lines, foot, figure, traits}, and may have id, share, badge and tip.
function drawCard(card, [x, y, width, height]) {
  const has = (trait) => card.traits.includes(trait);
  const frame = (kind, shift) =>
    svg("rect", { class: kind, x: shift, y: shift, width, height, rx: has("query") || has("store") ? 13 : 3 });
  const text = (kind, x, y, words) => words && svg("text", { class: kind, x, y }, words);
  const left = 12, right = width - 9, badge = (card.badge?.length ?? 0) * 6.3 + 12;
  const words = has("query")
    ? text("title", width / 2, 17, clipped(card.title, Math.floor(width / 7.4)))
    : [
        text(classes("title", card.title.length * 7.5 > width - 66 && "long"), left, 16, card.title),
        text("id", right, 16, card.id),
        card.lines.map((line, index) => text("line", left, 30 + 14 * index, line)),
        text("foot", left, height - 11, card.foot),
        text("figure", right, height - 11, card.figure),
        text("distant", left, height / 2 - 3, card.title),
        text("distant", left, height / 2 + 19, card.share === undefined ? card.id : card.figure),
      ];
  const label = [card.id, card.title, ...(card.lines ?? []), card.foot, card.figure, card.badge].filter(Boolean).join(", ");
  return svg("a", { class: classes("node", card.traits), transform: `translate(${x} ${y})`, tabindex: 0, "aria-label": label },
    svg("title", {}, card.tip),
    svg("rect", { class: "ring", x: -4, y: -4, width: width + 8, height: height + 8, rx: 8 }),
    has("shared") && frame("frame", 4),
    frame("frame", 0),
    has("ingestion") && svg("rect", { class: "band", x: 2, y: 7, width: 6, height: height - 14 }),
    card.share > 0.005 && svg("rect", { class: "cost", x: right - (right - left) * card.share, y: height - 7, width: (right - left) * card.share, height: 3.5 }),
    svg("svg", { width: width - 3, height }, words), // which clips wide characters
    card.badge && svg("g", { class: "badge", transform: `translate(${width - badge - 6} -11)` },
      svg("rect", { width: badge, height: 15, rx: 7 }), text("", badge / 2, 11, card.badge)));
}

class Canvas {
  nodes = new Map();
  edges = [];
  view = { x: 0, y: 0, scale: 1 };

  constructor(host) {
    this.scene = svg("g", {});
    this.surface = svg("svg", { tabindex: -1, role: "group", "aria-label": "Graph. Arrow keys move between nodes." }, this.scene);
    this.message = html("p", { class: "message" });
    const button = (text, title, click) => html("button", { title, "aria-label": title, click }, text);
    fill(host, this.surface, this.message, html("div", { class: "zoom" },
      button("+", "Zoom in (+)", () => this.zoom(1.3)),
      button("−", "Zoom out (-)", () => this.zoom(1 / 1.3)),
      button("Fit", "Fit (0)", () => this.fit())));
    this.listen();
  }

  // `card(key)` gives null for a node to leave out, and `edge(reader, input)` null or {kind, label}.
  draw(drawing, { card, edge, message }) {
    const fresh = drawing !== this.drawing, focused = this.surface.contains(document.activeElement) && document.activeElement;
    this.drawing = drawing;
    this.message.textContent = drawing ? "" : message;
    this.nodes = new Map();
    const readingOrder = ([, [x, y, , height]], [, [u, v, , other]]) => Math.round(y + height / 2 - v - other / 2) || x - u;
    for (const [key, box] of Object.entries(drawing?.boxes ?? {}).sort(readingOrder)) {
      const drawn = card(key);
      if (!drawn) continue;
      const element = drawCard(drawn, box);
      element.setAttribute("href", href(drawn.to));
      element.dataset.key = key;
      this.nodes.set(key, element);
    }
    this.edges = [];
    for (const [reader, input, [x, y, ...rest]] of drawing?.edges ?? []) {
      const style = this.nodes.has(reader) && this.nodes.has(input) && edge(reader, input);
      if (!style) continue;
      const side = rest.at(-2) < x ? -7 : 7;
      const element = svg("g", { class: classes("edge", style.kind) },
        svg("path", { d: `M${x} ${y}C${rest.join(" ")}` }),
        style.label && svg("text", { x: x - side, y: y + 14 }, style.label));
      this.edges.push({ reader, input, element });
    }
    fill(this.scene, this.frontier(), this.edges.map((each) => each.element), [...this.nodes.values()]);
    if (fresh) this.fit();
    if (focused) this.focus(focused.dataset.key);
  }

  focus(key = this.current) {
    (this.nodes.get(key) ?? this.nodes.values().next().value ?? this.surface).focus({ preventScroll: true });
  }

  frontier() {
    const y = this.drawing?.frontier;
    if (!present(y)) return null;
    const [left, , right, bottom] = this.extent(Object.keys(this.drawing.boxes));
    return svg("g", { class: "frontier-line" },
      svg("rect", { x: left - 36, y, width: right - left + 52, height: bottom - y + 16 }),
      svg("path", { d: `M${left - 36} ${y}H${right + 16}` }),
      svg("text", { transform: `translate(${left - 20} ${y + 8}) rotate(-90)` }, "precomputed"));
  }

  // Dims all but `lit`, if that is given, and rings `current`.
  mark(lit, current) {
    const dim = (key) => Boolean(lit) && !lit.has(key);
    for (const [key, element] of this.nodes) {
      element.classList.toggle("dim", dim(key));
      element.classList.toggle("current", key === current);
    }
    for (const { reader, input, element } of this.edges) {
      element.classList.toggle("dim", dim(reader) || dim(input));
      element.classList.toggle("current", reader === current || input === current);
    }
    if (current !== this.current && this.nodes.has(current)) this.reveal(current);
    this.current = current;
  }

  reach(key) {
    const reached = new Set([key]), inputs = Map.groupBy(this.edges, (each) => each.reader);
    for (const each of reached) for (const { input } of inputs.get(each) ?? []) reached.add(input);
    return reached;
  }

  extent(keys) {
    let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
    for (const [x, y, width, height] of keys.map((key) => this.drawing.boxes[key])) {
      [left, top] = [Math.min(left, x), Math.min(top, y)];
      [right, bottom] = [Math.max(right, x + width), Math.max(bottom, y + height)];
    }
    return [left, top, right, bottom];
  }

  fit({ keys = this.nodes.keys(), most = 1.1 } = {}) {
    this.current = undefined;
    if (!this.nodes.size) return;
    const [left, top, right, bottom] = this.extent([...keys]);
    const { width, height } = this.surface.getBoundingClientRect();
    const scale = Math.min(most, width / (right - left + 90), height / (bottom - top + 50));
    this.centre((left + right) / 2 - 8, (top + bottom) / 2, scale);
  }

  // Moves only if the node is out of sight, or too small to read.
  reveal(key) {
    const [x, y, width, height] = this.drawing.boxes[key], { scale } = this.view;
    const box = this.nodes.get(key).getBoundingClientRect(), frame = this.surface.getBoundingClientRect();
    const seen = box.left >= frame.left && box.right <= frame.right && box.top >= frame.top && box.bottom <= frame.bottom;
    if (queryOf(key) !== undefined && seen) return;
    if (!seen || scale < 0.55) this.centre(x + width / 2, y + height / 2, Math.max(scale, 0.85));
  }

  centre(x, y, scale) {
    const { width, height } = this.surface.getBoundingClientRect();
    this.move(width / 2 - x * scale, height / 2 - y * scale, scale);
  }

  move(x, y, scale = this.view.scale) {
    this.view = { x, y, scale };
    this.scene.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
    this.scene.classList.toggle("far", scale < 0.45);
  }

  zoom(factor, pointer) {
    const frame = this.surface.getBoundingClientRect(), { x, y, scale } = this.view;
    const [u, v] = pointer ? [pointer.x - frame.x, pointer.y - frame.y] : [frame.width / 2, frame.height / 2];
    const by = Math.min(4, Math.max(Math.min(scale, 0.02), scale * factor)) / scale;
    this.move(u - (u - x) * by, v - (v - y) * by, scale * by);
  }

  // Up to a reader, down to an input, or sideways to the nearest node.
  step(from, [dx, dy]) {
    if (!from) return [...this.nodes.keys()].find(queryOf);
    const offset = (each, axis) => this.drawing.boxes[each][axis] - this.drawing.boxes[from][axis];
    const far = (each) => Math.abs(offset(each, 0)) + 4 * Math.abs(offset(each, 1));
    const options =
      dy < 0 ? this.edges.filter((each) => each.input === from).map((each) => each.reader)
      : dy > 0 ? this.edges.filter((each) => each.reader === from).map((each) => each.input)
      : [...this.nodes.keys()].filter((each) => offset(each, 0) * dx > 100);
    return options.sort((a, b) => far(a) - far(b))[0];
  }

  listen() {
    const on = (type, listener) => this.surface.addEventListener(type, listener);
    on("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), event);
    });
    let grip;
    on("pointerdown", (event) => { grip = { x: event.x, y: event.y, view: this.view }; });
    on("pointermove", (event) => {
      if (!grip || !event.buttons) return;
      const [dx, dy] = [event.x - grip.x, event.y - grip.y];
      if (Math.hypot(dx, dy) < 4) return;
      this.surface.setPointerCapture(event.pointerId); // so that the drag does not end in a click
      this.move(grip.view.x + dx, grip.view.y + dy);
    });
    on("pointerup", () => { grip = null; });
    on("dragstart", (event) => event.preventDefault());
    on("focusin", ({ target }) => {
      if (target.dataset.key && target.matches(":focus-visible")) this.reveal(target.dataset.key);
    });
    on("keydown", (event) => {
      if (event.key === "Enter" && event.target.matches(".current")) {
        event.preventDefault();
        return $("#panel").focus();
      }
      const way = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
      if (!way || event.altKey || event.metaKey) return;
      event.preventDefault();
      if (event.shiftKey) return this.move(this.view.x - 80 * way[0], this.view.y - 80 * way[1]);
      const next = this.step(event.target.dataset.key ?? (this.nodes.has(this.current) && this.current), way);
      if (!next) return;
      this.focus(next);
      location.replace(this.nodes.get(next).getAttribute("href"));
    });
  }
}

const zoomKeys = (...canvases) => {
  const all = (action) => () => canvases.forEach(action);
  const zoomIn = all((each) => each.zoom(1.3));
  return { "+": zoomIn, "=": zoomIn, "-": all((each) => each.zoom(1 / 1.3)), 0: all((each) => each.fit()) };
};

const queryCard = (name, tip, to) => ({ title: name, tip, to, traits: ["query"] });

// A plan's edge says which operand it is, since `a / b` is not `b / a`.
function planEdge(inputs, input, card) {
  const positions = inputs.flatMap((each, index) => (each === input ? [index + 1] : []));
  return { kind: card.traits.includes("store") && "kept", label: inputs.length > 1 && positions.join(",") };
}

const costliest = (cards, drawing) =>
  Object.keys(drawing?.boxes ?? {}).reduce((most, key) => Math.max(most, cards[key]?.cost ?? 0), 0);
