// The document, indexed. A group is G3, its candidates are G3[0], G3[1], and physical ones are C12.

const byId = (items) => new Map(items.map((each) => [each.id, each]));
const logicalId = (group, index) => `${group}[${index}]`;

const queries = byId(data.queries);
const steps = data.steps.map((step) => ({ name: step.name, groups: byId(step.groups) }));
const groups = new Map(steps.flatMap((step) => [...step.groups]));
const selected = byId(data.stage3?.selected_dag?.nodes ?? []);

const logical = new Map();
for (const each of data.stage1?.pruned_candidates ?? []) {
  const id = logicalId(each.group, each.index_in_group);
  logical.set(id, { ...each, id, properties: each.logical_properties, stage: 1 });
}
for (const group of data.steps.flatMap((step) => step.groups)) {
  for (const each of group.candidates) {
    const id = logicalId(group.id, each.id);
    logical.set(id, Object.assign({}, logical.get(id), each, { id, group: group.id, properties: each.logical_properties }));
  }
}

const physical = byId([
  ...(data.stage2?.physical_candidates ?? []),
  ...(data.stage2?.pruned_candidates ?? []).map((each) => ({ ...each, stage: 2 })),
]);
for (const each of data.stage3?.pruned_candidates ?? []) {
  physical.set(each.id, { ...physical.get(each.id), ...each, stage: 3 });
}

const placements = Map.groupBy(physical.values(), (each) => logicalId(each.group, each.index_in_group));
const physicalOf = Map.groupBy(physical.values(), (each) => each.group);
const selectedOf = Map.groupBy(selected.values(), (each) => each.group);

const candidate = (id) => physical.get(id) ?? logical.get(id);
const isSelected = (id) => selected.has(id) || (placements.get(id) ?? []).some((each) => selected.has(each.id));
const costsOf = (id) => data.stage3?.candidate_costs[id];

const nodeLink = (id) => html("a", { href: href({ node: id }), class: "id", title: candidate(id)?.operator ?? data.results[id] }, id);
const nodeLinks = (ids) => joined(ids.map(nodeLink), ", ");
const queryLink = (id) => html("a", { href: href({ query: id, node: null }), title: id }, queries.get(id).name);
const code = (...children) => html("code", {}, children);
const timing = (at) => at.timing && (at.timing === "IngestionTime" ? "ingestion" : "query time");

const symbols = (at) => [
  at.parameters && [" ", tag(`θ=${at.parameters}`)],
  at.window_layout && [" ", tag(`ω=${at.window_layout}`)],
];

// One line that tells a candidate from its alternatives.
function brief({ operator, properties: at }) {
  const place = [timing(at), at.context, at.demand, at.error_metric && `${at.error_metric} error`];
  return [code(operator), symbols(at), at.timing && html("div", { class: "quiet" }, place.filter(Boolean).join(" · "))];
}

const verdict = (id) =>
  isSelected(id) ? tag("✓ selected", "good") : html("a", { href: href({ node: id }), class: "why-not" }, "why not?");
