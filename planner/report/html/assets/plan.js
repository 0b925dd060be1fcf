// The page of one stage document: from the address to what is shown.

const VIEWS = ["overview", "plan", "memo", "pruned"];
const canvas = new Canvas($("#canvas"));
const stepOf = (state) => steps.find((each) => each.name === state.step) ?? steps.at(-1);

// The drawing that best shows what is picked: the node above all, then the query.
function locate(parts, state, key) {
  const picked = parts.findIndex((part) => part.queries.includes(state.query));
  const first = picked >= 0 ? picked : parts[state.part] ? Number(state.part) : 0;
  const offers = (part, index) => {
    const own = part.alone.filter(([query]) => query === state.query);
    const whole = part.whole ? [[null, part.whole]] : [];
    return [...(state.whole ? [...whole, ...own] : [...own, ...whole]), ...part.alone]
      .map(([query, drawing]) => ({ part, index, query, drawing }));
  };
  const all = parts.length ? [...offers(parts[first], first), ...parts.flatMap(offers)] : [];
  return all.find(({ drawing }) => Object.hasOwn(drawing.boxes, key)) ?? all[0] ?? {};
}

const pill = (key, place) => {
  const query = queries.get(queryOf(key));
  return queryCard(query.name, query.text, { query: query.id, node: null, whole: place.query === null ? 1 : null });
};

function drawPlan(place) {
  const most = costliest(data.cards, place.drawing);
  canvas.draw(place.drawing, {
    message: "No plan was selected. The overview says why.",
    card: (key) => selected.has(key) ? {
      ...data.cards[key],
      id: key,
      share: data.cards[key].cost / most,
      badge: data.cards[key].traits.includes("frontier") && "frontier",
      tip: data.results[selected.get(key).group],
      to: { node: key },
    } : pill(key, place),
    edge: (reader, input) => planEdge(selected.get(reader)?.children ?? [], input, data.cards[input]),
  });
}

// Every step has the same layout, so that a group stays where it is.
function drawMemo(place, step) {
  const earlier = steps[steps.indexOf(step) - 1]?.groups;
  const held = (id) => step.groups.get(id) ?? earlier?.get(id);
  const groupCard = (id) => {
    const group = step.groups.get(id), before = earlier?.get(id), [title, lines] = data.groupCards[id];
    const count = group?.candidates.length ?? 0, added = earlier ? group?.candidates.filter((each) => each.added).length ?? 0 : 0;
    const lost = before ? before.candidates.length + added - count : 0;
    return {
      id, title, lines,
      foot: data.hasMemo && counted(count, "candidate"),
      figure: selectedOf.has(id) && "✓",
      badge: [added && `+${added} new`, lost && `−${lost} pruned`].filter(Boolean).join(", "),
      traits: [!group ? "removed" : earlier && !before ? "added" : added ? "grown" : "", selectedOf.has(id) && "chosen"],
      tip: data.results[id],
      to: { node: id },
    };
  };
  canvas.draw(place.drawing, {
    message: "There are no queries.",
    card: (key) => (queryOf(key) !== undefined ? pill(key, place) : held(key) && groupCard(key)),
    edge: (reader, input) => {
      if (!held(reader) || held(reader).children.includes(input)) return {};
      return held(reader).candidates.some((each) => each.children.includes(input)) && { kind: "other" };
    },
  });
}

function drawingTools(state, place, step) {
  const { part, query } = place, split = part?.alone.length > 0;
  return [
    state.view === "memo" && html("span", { class: "options" },
      steps.map((each) => choice({ step: each.name }, each === step, each.name, " ", quiet(counted(each.groups.size, "group"))))),
    state.view === "memo" && !data.hasMemo && quiet("This document has no memo, so these are the queries as written."),
    part && quiet(query === null ? counted(part.queries.length, "query", "queries") : `${queries.get(query).name}, one of this component's ${part.queries.length} queries`),
    split && query === null && !state.query && quiet("Pick one to draw it alone."),
    split && part.whole && state.query && link({ whole: query === null ? null : 1 }, query === null ? "Draw only the picked query" : "Draw the whole component"),
  ];
}

let shownBefore = {};

function show(given) {
  const state = { ...given, view: VIEWS.includes(given.view) ? given.view : given.node ? "plan" : "overview" };
  if (!queries.has(state.query)) delete state.query;
  const { view, node, query } = state, step = stepOf(state);
  for (const tab of document.querySelectorAll("[data-view]")) {
    tab.href = href({ view: tab.dataset.view, part: null });
    tab.ariaCurrent = tab.dataset.view === view ? "page" : null;
  }
  const shownViews = {
    overview: view === "overview", explorer: view !== "overview", canvas: view !== "pruned",
    list: view === "pruned", "plan-legend": view === "plan", "memo-legend": view === "memo",
  };
  for (const [id, shown] of Object.entries(shownViews)) $(`#${id}`).hidden = !shown;
  if (view === "overview") return;

  const parts = view !== "memo" && selected.size ? data.planParts : data.memoParts;
  const group = candidate(node)?.group ?? node;
  const key = view === "memo" ? group : selected.has(node) ? node : selectedOf.get(group)?.[0].id;
  const place = view === "pruned" ? {} : locate(view === "plan" ? data.planParts : parts, state, key);
  if (view === "pruned") {
    const { tools, list } = prunedList(state);
    fill($("#tools"), tools);
    fill($("#list"), list);
  } else {
    fill($("#tools"), drawingTools(state, place, step));
    if (view === "plan") drawPlan(place);
    else drawMemo(place, step);
    const own = query && canvas.nodes.has(queryKey(query)) && queryKey(query);
    const lit = own && canvas.reach(own);
    if (query !== shownBefore.query || place.drawing !== shownBefore.drawing) canvas.fit(lit ? { keys: lit } : {});
    canvas.mark(lit, node ? (view === "plan" && physical.has(node) ? node : key) : own);
  }
  fill($("#queries"), queryList(parts, state, place.index));
  if (query !== shownBefore.query || place.part !== shownBefore.part) {
    ($("#queries [aria-current]") ?? $("#queries .shown"))?.scrollIntoView({ block: "nearest" });
  }
  fill($("#panel"), panel(state, step));
  if (node !== shownBefore.node || query !== shownBefore.query) $("#panel").scrollTop = 0;
  shownBefore = { node, query, part: place.part, drawing: place.drawing };
}

function entries() {
  const found = (name, view, ...words) => ({ name, text: words.filter(Boolean).join("  "), to: { view, node: name, query: null, step: null } });
  const described = (view) => ({ id, operator, properties: at, reason }) => found(id, view, operator, at.parameters, at.window_layout, timing(at), reason);
  return [
    ...data.queries.map(({ id, name, text }) =>
      ({ name, text: id === name ? text : `${text}  ${id}`, to: { view: selected.size ? "plan" : "memo", query: id, node: null } })),
    ...[...selected.values()].map(described("plan")),
    ...Object.entries(data.results).map(([id, text]) => found(id, "memo", text)),
    ...[...logical.values(), ...physical.values()].filter(({ id }) => !selected.has(id)).map(described("memo")),
  ];
}

const stepBy = (by) => () => go({ view: "memo", step: (steps[steps.indexOf(stepOf(address())) + by] ?? stepOf(address())).name });

start({
  show,
  entries,
  keys: {
    ...Object.fromEntries(VIEWS.map((view, index) => [index + 1, () => go({ view, part: null })])),
    ...zoomKeys(canvas),
    g: () => ($("#list:not([hidden]) a") ?? canvas).focus(),
    q: () => ($("#queries [aria-current]") ?? $("#queries > a"))?.focus(),
    "[": stepBy(-1),
    "]": stepBy(1),
    Escape: () => go(address().node ? { node: null } : { query: null }),
  },
});
