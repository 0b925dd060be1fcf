// The list of queries, and the lists of pruned candidates.

const PAGE = 100;
const pruned = Map.groupBy([...logical.values(), ...physical.values()].filter((each) => each.reason), (each) => each.stage);

function queryList(parts, state, shown) {
  const first = parts.some((part) => part.queries.includes(state.query)) ? state.query : parts[shown ?? 0]?.queries[0];
  const item = (id) => {
    const { name, cost_per_second: cost, status } = queries.get(id), current = id === state.query;
    const element = choice({ query: current ? null : id, node: null, whole: null, part: current ? shown : null }, current,
      html("span", {}, name.split(/(?<=[_:/])|(?=[{~])/).map((piece) => [piece, html("wbr", {})])), quiet(status === "infeasible" ? "no plan" : present(cost) && figure(cost)));
    element.title = id;
    element.tabIndex = id === first ? 0 : -1; // Arrows reach the rest.
    return element;
  };
  return parts.map((part, index) => [
    parts.length > 1 && html("h3", { class: classes(index === shown && "shown") },
      html("a", { href: href({ query: null, node: null, whole: null, part: index }), tabindex: -1 }, `Component ${index + 1}`)),
    part.queries.map(item),
  ]);
}

function prunedRow(each, current) {
  return html("tr", { "data-id": each.id, class: classes(each.id === current && "current") },
    html("td", {}, choice({ node: each.id }, each.id === current, each.id)),
    html("td", {}, nodeLink(each.group), " ", brief(each)),
    html("td", {}, tag(each.reason, "bad"), each.dominated_by && [" by ", nodeLink(each.dominated_by)], html("div", { class: "quiet" }, each.detail)),
    html("td", {}, verdict(each.id)));
}

// The candidates that each stage pruned: of the picked query's groups, if one is picked.
function prunedList(state) {
  const wanted = (each) => !state.query || !data.hasMemo || groups.get(each.group).queries.includes(state.query);
  const ran = [1, 2, 3].filter((stage) => data[`stage${stage}`]);
  const of = (stage) => (pruned.get(stage) ?? []).filter(wanted);
  const stage = ran.find((each) => each === Number(state.stage)) ?? ran.find((each) => of(each).length) ?? ran[0];
  const byReason = Map.groupBy(of(stage), (each) => each.reason);
  const reason = byReason.has(state.reason) && state.reason;
  const rows = byReason.get(reason) ?? of(stage), most = Number(state.rows) || PAGE;
  const options = (items) => html("span", { class: "options" }, items);
  return {
    tools: [
      options(ran.map((each) => choice({ stage: each, reason: null, rows: null }, each === stage, `Stage ${each} `, quiet(figure(of(each).length))))),
      byReason.size > 1 && options([...byReason].map(([name, { length }]) =>
        choice({ stage, reason: name === reason ? null : name, rows: null }, name === reason, `${name} `, quiet(figure(length))))),
      state.query && data.hasMemo && quiet("in the groups of ", queries.get(state.query).name),
    ],
    list: rows.length === 0 ? html("p", { class: "message" }, "Nothing was pruned here.") : [
      html("table", {},
        html("tr", {}, ["Candidate", "Group and operator", "Reason", ""].map((name) => html("th", {}, name))),
        rows.slice(0, most).map((each) => prunedRow(each, state.node))),
      rows.length > most && html("p", {}, link({ rows: most * 4 }, `Show more of the other ${figure(rows.length - most)}`)),
    ],
  };
}
