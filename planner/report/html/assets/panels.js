// The panel beside the drawing: a query, a group, or a candidate.

const entry = (id, chosen, ...children) => html("li", { class: classes(chosen && "chosen"), "data-id": id }, children);
const listed = (title, items) => items.length > 0 && [html("h3", {}, title), html("ul", { class: "entries" }, items)];
const heading = (...children) => html("h2", {}, joined(children.filter(Boolean), " "));
const result = (group) => html("pre", {}, data.results[group]);
const floors = (each) => (each.input_requirements ?? []).filter(Boolean).map((floor) => [" ", tag(`floor ${floor}`)]);
const queryLinks = (ids = []) => ids.map((id) => html("div", {}, queryLink(id)));
const physicalEntry = (each) =>
  entry(each.id, selected.has(each.id), nodeLink(each.id), " ", verdict(each.id), " ", each.reason && tag(each.reason, "bad"), html("div", {}, brief(each)));

function queryPanel(query) {
  const root = selected.size > 0 && query.root && data.stage3.selected_dag.roots[query.id];
  const [accepted, ...bounds] = query.accepted ?? [];
  return [
    heading(query.name),
    html("pre", {}, query.text.trim()),
    query.reason && html("p", { class: "notice" }, query.status === "skipped" ? "Skipped: " : "No plan: ", query.reason),
    facts({
      Accepted: accepted && [html("b", { id: "accepted" }, accepted), bounds.map((each) => html("div", { class: "quiet" }, each))],
      Target: query.target,
      Cost: present(query.cost_per_second) && `${figure(query.cost_per_second)}, its share of the plan`,
      Baseline: present(query.baseline_cost_per_second) && figure(query.baseline_cost_per_second),
      Schedule: query.schedule,
      Settings: query.settings,
      Root: nodeLinks([root, query.root].filter(Boolean)),
      Id: query.id !== query.name && query.id,
      From: query.origin,
    }),
  ];
}

function groupPanel(id, step) {
  const group = step.groups.get(id), before = steps[steps.indexOf(step) - 1]?.groups.get(id);
  const held = new Set(group?.candidates.map((each) => each.id));
  const candidateEntry = (each, ...marks) => {
    const key = logicalId(id, each.id);
    return entry(key, isSelected(key), nodeLink(key), " ", verdict(key), " ", marks, " ", quiet("from ", each.origin),
      html("div", {}, code(each.operator), each.children.length > 0 && [" ← ", nodeLinks(each.children)], symbols(each.logical_properties), floors(each)));
  };
  const chosen = (each) => isSelected(logicalId(id, each.id));
  const selectedFirst = (group?.candidates ?? []).toSorted((a, b) => chosen(b) - chosen(a));
  const gone = (before?.candidates ?? []).filter((each) => !held.has(each.id));
  return [
    heading("Group", id),
    result(id),
    data.hasMemo && !group && html("p", { class: "notice" }, `The memo does not hold it after ${step.name}.`),
    listed(`Candidates after ${step.name}`, selectedFirst.map((each) => candidateEntry(each, step !== steps[0] && each.added && tag("+ new", "good")))),
    listed(`Pruned in ${step.name}`, gone.map((each) => candidateEntry(each, tag(logical.get(logicalId(id, each.id)).reason, "bad")))),
    !data.hasMemo && listed("Physical candidates", (physicalOf.get(id) ?? []).map(physicalEntry)),
    facts({
      "In the plan": nodeLinks((selectedOf.get(id) ?? []).map((each) => each.id)),
      "Read by": nodeLinks(group?.parents ?? []),
      Queries: queryLinks(group?.queries),
    }),
  ];
}

const logicalPanel = (each) => [
  heading("Candidate", each.id, isSelected(each.id) && verdict(each.id)),
  html("pre", {}, each.operator),
  why(each),
  facts({
    Group: [nodeLink(each.group), " ", code(data.results[each.group])],
    Inputs: nodeLinks(each.children),
    θ: each.properties.parameters,
    ω: each.properties.window_layout,
    Floors: floors(each),
    Origin: each.origin,
    Fuses: nodeLinks(each.fused_groups ?? []),
  }),
  listed("Placements", (placements.get(each.id) ?? []).map(physicalEntry)),
];

// Every producer of one input: the selected one, then the admissible, then the rejected.
function producers({ requirement: input, edges: all }, position) {
  const rank = (edge) => (edge.selected ? 0 : edge.rejection ? 2 : 1);
  const edges = all.toSorted((a, b) => rank(a) - rank(b));
  const needs = [input.demand, input.floor && `floor ${input.floor}`, input.error_metric && `takes ${input.error_metric} error`];
  return listed(
    [`Input ${position + 1}: `, nodeLink(input.group), " ", quiet(needs.filter(Boolean).join(" · "))],
    edges.map(({ producer, rejection, selected: chosen, satisfies_logical_requirement: logicalMet }) =>
      entry(producer, chosen,
        html("b", { class: rejection ? "bad" : "good" }, rejection ? "✗ " : "✓ "), nodeLink(producer), " ",
        chosen ? tag("selected", "good") : selected.has(producer) ? quiet("selected elsewhere") : verdict(producer),
        rejection && html("div", {}, tag(rejection, "bad"), " ", data.reasons.rejected[rejection], quiet(logicalMet ? " (physical)" : " (logical)")),
        html("div", {}, brief(physical.get(producer))))));
}

function physicalPanel(each) {
  const node = selected.get(each.id), at = (node ?? each).properties;
  const cost = node && data.stage3.cost.per_node[each.id], own = logicalId(each.group, each.index_in_group);
  return [
    heading("Candidate", each.id, node && verdict(each.id)),
    html("pre", {}, each.operator),
    why(each),
    facts({
      Cost: cost && [html("b", {}, figure(cost.total)), ` (CPU ${figure(cost.cpu)}, memory ${figure(cost.memory)})`],
      Group: [nodeLink(each.group), " ", code(clipped(data.results[each.group], 160))],
      Origin: logical.has(own) ? [nodeLink(own), ` from ${logical.get(own).origin}`] : node?.origin,
      θ: at.parameters,
      ω: at.window_layout,
      Timing: at.timing,
      Lifetime: [at.lifetime, data.cards[each.id]?.traits.includes("frontier") && ", on the frontier"],
      Context: at.context,
      Demand: at.demand,
      Error: at.error_metric,
      Queries: queryLinks(node?.queries),
    }),
    (each.inputs ?? []).map(producers),
  ];
}

const hints = () => [
  html("p", { class: "quiet" }, "Pick a query, a node or a candidate to see it here."),
  facts({
    "1 to 4": "the four views",
    "/": "search",
    "q g p": "go to the queries, the graph or this panel",
    Arrows: "from node to node, or down a list",
    Enter: "pick a node; again, go to its candidates",
    "Shift, arrows": "pan, as dragging does",
    "+ − 0": "zoom, as the wheel does, and fit",
    "[ ]": "the memo's steps",
    Escape: "drop what is picked",
    t: "light or dark",
  }),
];

function panel({ node, query }, step) {
  if (physical.has(node)) return physicalPanel(physical.get(node));
  if (logical.has(node)) return logicalPanel(logical.get(node));
  if (Object.hasOwn(data.results, node)) return groupPanel(node, step);
  if (node) return html("p", { class: "notice" }, `This document has no ${node}.`);
  return queries.has(query) ? queryPanel(queries.get(query)) : hints();
}
