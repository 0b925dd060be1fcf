// The page of plans side by side: from the address to what is shown.

const SIGNS = { added: "+", removed: "−", changed: "≠", "re-costed": "Δ" };
const hosts = [$("#left"), $("#right")];
const canvases = hosts.map((host) => new Canvas($(".canvas", host)));

const MOST_LISTED = 50;
const textOf = (side, query) => side.texts.find(([id]) => id === query)?.[1];
const total = (nodes, key) => nodes.reduce((sum, node) => sum + node[key], 0); // NaN where memory is not known

function splitOf(nodes) {
  const memory = total(nodes, "memory");
  return memory > 0 && `: CPU ${figure(total(nodes, "cost") - memory)}, memory ${figure(memory)}`;
}

function drawSide(pair, index, drawing, most) {
  const side = pair.sides[index];
  const marked = (key, card) => {
    const mark = pair.marks[key];
    if (!mark) return card;
    const [before, after] = pair.sides.map((each) => each.cards[key]?.figure);
    const costs = before && after && before !== after ? ` ${before} → ${after}` : "";
    return { ...card, traits: [...card.traits, mark], badge: `${SIGNS[mark]} ${mark}${costs}` };
  };
  fill($("h2", hosts[index]), side.name, " ", !side.absent && quiet(`costs ${figure(side.cost)} in ${counted(Object.keys(side.nodes).length, "node")}`, splitOf(Object.values(side.nodes))));
  canvases[index].draw(drawing, {
    message: side.absent ?? "This plan has none of these queries.",
    card: (key) => marked(key, queryOf(key) === undefined
      ? { ...side.cards[key], share: side.cards[key].cost / most, tip: side.nodes[key].result, to: { node: key } }
      : queryCard(pair.names[queryOf(key)], textOf(side, queryOf(key)) ?? queryOf(key), { node: key })),
    edge: (reader, input) => planEdge(side.nodes[reader]?.inputs ?? [], input, side.cards[input]),
  });
}

// One node on both sides, with each line that differs marked.
function nodePanel(pair, key) {
  const nodes = pair.sides.map((side) => side.nodes[key]);
  const lines = {
    Operator: (node) => node.operator,
    Cost: (node) => figure(node.cost) + (splitOf([node]) || ""),
    "θ, ω": (node) => [node.parameters, node.window_layout].filter(Boolean).join(", "),
    Runs: (node, side) => `${side.cards[key].foot} · ${node.context} · ${node.demand}`,
    Reads: (node, side) => node.inputs.map((each) => clipped(side.nodes[each].result, 80)).join(";  "),
  };
  return [
    html("h2", {}, pair.marks[key] && [tag(pair.marks[key]), " "], html("code", {}, nodes.find(Boolean).result)),
    html("table", {}, Object.entries(lines).map(([name, text]) => {
      const cells = nodes.map((node, index) => (node ? text(node, pair.sides[index]) : ""));
      const differs = nodes.every(Boolean) && cells[0] !== cells[1];
      return cells.some(Boolean) && html("tr", { class: classes(differs && "differs") },
        cells.map((cell) => html("td", {}, cell && [quiet(name, differs && " ≠"), cell])));
    })),
  ];
}

// Each query's text on both sides. Those that were edited come first.
function queryTexts(pair, ids) {
  const rows = ids.map((id) => [id, pair.sides.map((side) => textOf(side, id))]).filter(([, texts]) => texts.some(Boolean));
  const edited = ([, [before, after]]) => before !== after;
  return rows.length > 0 && [
    html("table", { class: "texts" }, rows.sort((a, b) => edited(b) - edited(a)).slice(0, MOST_LISTED).map((row) =>
      html("tr", { class: classes(edited(row) && "edited") }, row[1].map((text) =>
        html("td", {}, text && [html("b", {}, pair.names[row[0]]), html("pre", {}, text.trim())]))))),
    rows.length > MOST_LISTED && html("p", { class: "quiet" }, `And ${counted(rows.length - MOST_LISTED, "more query", "more queries")}.`),
  ];
}

// The nodes that differ, the largest change first.
function nodeChanges(pair, keys) {
  const rows = keys.filter((key) => pair.marks[key] && queryOf(key) === undefined).map((key) => {
    const [before, after] = pair.sides.map((side) => (side.nodes[key] ? [side.nodes[key]] : []));
    const [cost, memory] = ["cost", "memory"].map((term) => total(after, term) - total(before, term));
    const rounding = 1e-4 * total([...before, ...after], "memory"); // A snapshot keeps five digits.
    return { key, node: after[0] ?? before[0], cost, memory, cpu: Math.abs(cost - memory) <= rounding ? 0 : cost - memory };
  });
  const cell = (value) => html("td", { class: "number" }, Number.isNaN(value) ? "-" : signed(value));
  return rows.length > 0 && html("table", { class: "moves" },
    html("tr", {}, html("th", {}, "Node"), ["Change", "CPU", "Memory"].map((name) => html("th", { class: "number" }, name))),
    rows.sort((a, b) => Math.abs(b.cost) - Math.abs(a.cost)).slice(0, MOST_LISTED).map(({ key, node, cost, cpu, memory }) =>
      html("tr", {}, html("td", {}, link({ node: key }, clipped(node.operator, 80)), " ", tag(pair.marks[key])), [cost, cpu, memory].map(cell))));
}

function partPanel(pair, part, picked) {
  const keys = [...new Set(part?.drawings.flatMap((drawing) => Object.keys(drawing?.boxes ?? {})))];
  const all = part ? keys.map(queryOf).filter((id) => id !== undefined) : Object.keys(pair.names);
  return [queryTexts(pair, picked === undefined ? all : [picked]), nodeChanges(pair, keys)];
}

function show(state) {
  const pair = data.pairs.find((each) => each.name === state.row) ?? (data.openFirst && !location.hash && data.pairs[0]);
  $("#table").hidden = Boolean(pair);
  $("#pair").hidden = $("#to-plans").hidden = !pair;
  $("#to-table").ariaCurrent = pair ? null : "page";
  if (!pair) return;
  if (!state.row) history.replaceState(null, "", href({ row: pair.name }));
  $("#to-plans").textContent = $("#to-plans").title = pair.name;

  const holds = (part) => part?.drawings.some((each) => each && Object.hasOwn(each.boxes, state.node));
  const asked = pair.parts[state.part] ?? pair.parts[0];
  const part = holds(asked) ? asked : pair.parts.find(holds) ?? asked;
  const drawings = part?.drawings ?? [null, null];
  const change = (event) => go({ part: event.target.value, node: null });
  const choosing = document.activeElement.matches("select");
  fill($("#tools"),
    html("b", {}, pair.tally ? `Nodes: ${pair.tally}` : part && "No node differs."),
    pair.parts.length > 1 && html("select", { change, "aria-label": "Part of the plan" }, pair.parts.map((each, index) =>
      html("option", { value: index, selected: each === part && "selected" }, `${index + 1} of ${pair.parts.length}: ${each.name}`))));
  if (choosing) $("#tools select")?.focus();
  const known = pair.sides.some((side) => Object.hasOwn(side.nodes, state.node));
  fill($("#panel"), known ? nodePanel(pair, state.node) : partPanel(pair, part, queryOf(state.node ?? "")));
  $("#pair").classList.toggle("undrawn", !part);

  const most = Math.max(...pair.sides.map((side, index) => costliest(side.cards, drawings[index])));
  const fresh = canvases.some((canvas, index) => canvas.drawing !== drawings[index]);
  drawings.forEach((drawing, index) => drawSide(pair, index, drawing, most));
  const scale = Math.min(...canvases.filter((canvas) => canvas.drawing).map((canvas) => canvas.view.scale));
  for (const canvas of canvases) {
    if (fresh) canvas.fit({ most: scale });
    canvas.mark(state.node && queryOf(state.node) !== undefined && canvas.reach(state.node), state.node);
  }
}

function entries() {
  return data.pairs.flatMap((pair) => {
    const drawn = new Set(pair.parts.flatMap((part) => part.drawings.flatMap((each) => Object.keys(each?.boxes ?? {}))));
    return [undefined, ...drawn].map((key) => {
      const node = pair.sides[1].nodes[key] ?? pair.sides[0].nodes[key];
      const words = [node?.result, key && !node && pair.sides.map((side) => textOf(side, queryOf(key))).findLast(Boolean), pair.marks[key], key && pair.name].filter(Boolean).join("  ");
      return { name: node?.operator ?? (key ? queryOf(key) : pair.name), text: words, to: { row: pair.name, node: key, part: null } };
    });
  });
}

for (const body of document.querySelectorAll(".changes > tbody")) {
  body.addEventListener("click", (event) => {
    if (!event.target.closest("a") && getSelection().isCollapsed) location.hash = $("a", body).hash;
  });
}

start({
  show,
  entries,
  keys: { ...zoomKeys(...canvases), g: () => canvases.findLast((canvas) => canvas.drawing)?.focus(), Escape: () => { location.hash = address().node ? href({ node: null }) : "#row="; } },
});
