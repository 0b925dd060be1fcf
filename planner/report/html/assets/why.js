// "Why was this not chosen?"

const say = (...children) => html("p", {}, children);

// Two costs, with the digits that it takes to tell them apart.
function apart(one, other) {
  const digits = Math.ceil(Math.log10(Math.max(one, other) / Math.abs(one - other))) + 2;
  const format = new Intl.NumberFormat("en", { maximumSignificantDigits: one === other ? 3 : Math.min(12, Math.max(3, digits)) });
  return [one, other].map(format.format);
}

function sumOf({ path, added, dropped, spent, saved, memory, difference }) {
  const total = data.stage3.cost.total, [chosen, other] = apart(total, total + difference);
  const row = (term, value, shown, ...words) =>
    html("tr", { "data-term": term, "data-value": value }, html("td", {}, words), html("td", { class: "number" }, shown));
  const nodes = (verb, ids) =>
    [`CPU of the ${counted(ids.length, "node")} that it ${verb}`, html("div", {}, nodeLinks(ids.slice(0, 12)), ids.length > 12 && ", …")];
  return html("table", { class: "alternatives" },
    row("selected", total, chosen, "The selected plan"),
    row("added", spent, signed(spent), nodes("adds", added)),
    row("dropped", -saved, signed(-saved), nodes("drops", dropped)),
    row("memory", memory, signed(memory), "Memory of the stores"),
    row("swapped", total + difference, other, `The whole plan with ${path[0]}`),
    html("caption", { class: "quiet" }, "The selected plan with it swapped in, and all else left as it is."));
}

const placeOf = ({ reader, position, query }) =>
  reader ? [`input ${position + 1} of `, nodeLink(reader)] : ["the root of ", queryLink(query)];

// An earlier release's document has no price for each reader of a store.
const knowsRetention = () => Object.values(data.stage3.candidate_costs).some((cost) => cost.retention)
  || ![...physical.values()].some((each) => each.inputs && each.properties.lifetime.startsWith("Across"));

function whyPruned(each) {
  return [
    say(`Pruned in Stage ${each.stage}: `, tag(each.reason, "bad"), " ", data.reasons.pruned[each.reason]),
    each.detail && html("p", { class: "quiet" }, each.detail),
    each.dominated_by && [say("It is dominated by ", nodeLink(each.dominated_by), "."), data.stage3.selected_dag && whyOutbid([each.id])],
  ];
}

function whyOutbid(ids) {
  if (!data.stage3) return say("It was not pruned, and planning stopped before a plan was selected.");
  if (!data.stage3.selected_dag) return say("It was not pruned, but some query has no plan, so nothing was selected.");
  const found = swaps(ids), optimal = data.stage3.search.status === "optimal";
  // The search is exact, so a swap that would cost less than its plan breaks a target.
  const allowed = (swap) => !optimal || swap.difference >= 0;
  const swap = found.find(allowed) ?? found[0];
  const least = optimal ? "No plan with it that meets every target costs less than the selected one." : "Time ran out, so a cheaper plan with it may exist.";
  if (!swap) return say("No single swap brings it into the plan. ", least);
  const { path, places: [place, ...others], difference } = swap, winner = occupant(place);
  const approximate = swap.added.some((id) => physical.get(id).properties.error_metric);
  return [
    swap !== found[0] && say("Its cheapest way into the plan would make a query miss its accuracy target. This is the next."),
    path.length > 1 && say("Its way into the plan is ", joined(path.map(nodeLink), " → "), "."),
    say(nodeLink(path.at(-1)), " could be ", placeOf(place), others.length > 0 && ` and ${counted(others.length, "other")}`,
      ", where the search chose ", nodeLink(winner), ":"),
    html("div", {}, brief(physical.get(winner))),
    !knowsRetention() ? say("This document lacks the prices to compare them. Write it again with this planner. ", least)
    : !allowed(swap) ? say("With it there, a query would miss its accuracy target. ", least)
    : [
        sumOf(swap),
        say(
          difference > 0 ? `That costs ${figure(difference)} more. ` : !difference && "That costs the same. A tie goes to the smaller sketch, then to fewer nodes. ",
          approximate && "Its error may also be over a target. ",
          least),
      ],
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
