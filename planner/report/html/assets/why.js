// "Why was this not chosen?"

let admitted;

// For each producer, the inputs that may read it. Built when first asked for.
function readersOf(id) {
  if (!admitted) {
    admitted = new Map([...physical.keys()].map((each) => [each, []]));
    for (const reader of physical.values()) {
      reader.inputs?.forEach((input, position) => {
        for (const { producer, rejection } of input.edges) {
          if (!rejection) admitted.get(producer).push({ reader: reader.id, position });
        }
      });
    }
    for (const [query, roots] of Object.entries(data.stage2.roots)) {
      for (const root of roots) admitted.get(root).push({ query });
    }
  }
  return admitted.get(id);
}

// The shortest way up from any of `ids` to a place that the plan fills with something else.
function contest(ids) {
  const paths = new Map(ids.map((id) => [id, [id]]));
  for (const [id, path] of paths) {
    for (const { reader, position, query } of readersOf(id)) {
      if (!reader) return { path, place: ["the root of ", queryLink(query)], winner: data.stage3.selected_dag.roots[query] };
      if (selected.has(reader)) {
        return { path, place: [`input ${position + 1} of `, nodeLink(reader)], winner: selected.get(reader).children[position] };
      }
      if (!paths.has(reader)) paths.set(reader, [...path, reader]);
    }
  }
  return null;
}

const alternatives = (...ids) =>
  html("table", { class: "alternatives" },
    html("tr", {}, html("th", {}), html("th", { class: "number" }, "Own CPU"), html("th", { class: "number" }, "Unshared")),
    ids.map((id) => [
      html("tr", {},
        html("td", {}, nodeLink(id), " ", selected.has(id) && tag("✓ selected", "good")),
        ["cpu", "unshared"].map((key) => html("td", { class: "number" }, figure(costsOf(id)?.[key])))),
      html("tr", {}, html("td", { colspan: 3, class: "beneath" }, brief(physical.get(id)))),
    ]),
    html("caption", { class: "quiet" }, "Unshared: with its cheapest inputs and the stores that it reads, as if nothing else used them. A store's memory counts toward its reader."));

const say = (...children) => html("p", {}, children);

function whyPruned(each) {
  return [
    say(`Pruned in Stage ${each.stage}: `, tag(each.reason, "bad"), " ", data.reasons.pruned[each.reason]),
    each.detail && html("p", { class: "quiet" }, each.detail),
    each.dominated_by && [say("It is dominated by ", nodeLink(each.dominated_by), "."), alternatives(each.id, each.dominated_by)],
  ];
}

function whyOutbid(ids) {
  if (!data.stage3) return say("It was not pruned, and planning stopped before a plan was selected.");
  if (!data.stage3.selected_dag) return say("It was not pruned, but some query has no plan, so nothing was selected.");
  const found = contest(ids.toSorted((a, b) => costsOf(a).unshared - costsOf(b).unshared));
  if (!found) return say("Nothing that a query reads could read it.");
  const { path, place, winner } = found, loser = path.at(-1);
  const [ours, theirs] = [loser, winner].map((id) => costsOf(id).unshared);
  const worse = ours > theirs * (1 + 1e-9), better = ours * (1 + 1e-9) < theirs;
  const chosen = data.stage3.search.status === "optimal"
    ? "Of the plans that the rules offered, none with it is cheaper and within every target."
    : "Time ran out, so a cheaper plan with it may exist.";
  return [
    path.length > 1 && say("No selected node may read it. Its shortest way into the plan is ", joined(path.map(nodeLink), " → "), "."),
    say(nodeLink(loser), " could be ", place, ", where the search chose ", nodeLink(winner), "."),
    alternatives(loser, winner),
    say(
      worse && `Unshared, ${loser} costs ${figure(ours - theirs)} more. `,
      better && `Unshared, ${loser} costs less, but that leaves out what the plan shares and the error that its queries can afford. `,
      !worse && !better && "Unshared, they cost the same. A tie goes to the smaller sketch, then to fewer nodes. ",
      chosen),
  ];
}

function whyNot(each) {
  if (each.reason) return whyPruned(each);
  if (physical.has(each.id) || !data.stage2) return whyOutbid([each.id]);
  const placed = placements.get(each.id) ?? [], live = placed.filter((one) => !one.reason);
  if (!placed.length) return say("Stage 2 placed it nowhere: nothing that a query reads could use it.");
  if (live.length) return whyOutbid(live.map((one) => one.id));
  const examples = [...Map.groupBy(placed, (one) => one.reason).values()];
  return [
    say("Every placement of it was pruned."),
    examples.map(([first, ...rest]) => [html("h4", {}, nodeLink(first.id), rest.length > 0 && ` and ${rest.length} more`), whyPruned(first)]),
  ];
}

const why = (each) =>
  !isSelected(each.id) && html("section", { class: "why" }, html("h3", {}, "Why was this not chosen?"), whyNot(each));
