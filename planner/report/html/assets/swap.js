// The selected plan with one candidate swapped in, priced as the search prices a plan.

const MOST_PLACES = 16;
let admitted, readersInPlan;

// For each producer, the inputs that may read it. Built when first asked for.
function readersOf(id) {
  if (!admitted) {
    admitted = new Map([...physical.keys()].map((each) => [each, []]));
    for (const reader of physical.values()) {
      reader.inputs?.forEach((input, position) => {
        for (const producer of admissible(input)) admitted.get(producer).push({ reader: reader.id, position });
      });
    }
    for (const [query, roots] of Object.entries(data.stage2.roots)) {
      for (const root of roots) admitted.get(root).push({ query });
    }
  }
  return admitted.get(id);
}

const admissible = (input) => input.edges.filter((edge) => !edge.rejection).map((edge) => edge.producer);
const cpuOf = (id) => costsOf(id).cpu ?? Infinity;
const sum = (values) => values.reduce((total, value) => total + value, 0);
const occupant = ({ reader, position, query }) =>
  reader ? selected.get(reader).children[position] : data.stage3.selected_dag.roots[query];

// What a store's memory costs if this is its furthest reader.
function retention(reader, store) {
  const cost = costsOf(reader).retention?.[store];
  return cost === null ? Infinity : cost ?? 0;
}

// A plan is its roots and each node's inputs. Null if it has a cycle.
function priced(roots, inputsOf) {
  const nodes = new Map(), open = new Set(), stores = new Map();
  const stack = Object.values(roots).map((id) => [id, false]);
  while (stack.length) {
    const [id, finished] = stack.pop();
    if (finished) {
      open.delete(id);
      nodes.set(id, inputsOf(id));
      for (const input of inputsOf(id)) stores.set(input, Math.max(stores.get(input) ?? 0, retention(id, input)));
    } else if (open.has(id) || !inputsOf(id)) return null;
    else if (!nodes.has(id)) {
      open.add(id);
      stack.push([id, true], ...inputsOf(id).map((input) => [input, false]));
    }
  }
  return { roots, nodes, stores };
}

let asSelected;
const selectedPlan = () => (asSelected ??= priced(data.stage3.selected_dag.roots, (id) => selected.get(id).children));

// Each candidate's cheapest inputs, where what the plan has is paid for and `barred` is out of reach.
function completion(barred) {
  const known = new Map(), { stores } = selectedPlan();
  const through = (reader, input) => best(input).cost + Math.max(0, retention(reader, input) - (stores.get(input) ?? 0));
  function best(id) {
    if (barred.has(id)) return { cost: Infinity };
    if (selected.has(id)) return { cost: 0, inputs: selected.get(id).children };
    if (!known.has(id)) {
      known.set(id, { cost: Infinity }); // so that no way leads back to it
      const inputs = physical.get(id).inputs.map((input) =>
        admissible(input).reduce((a, b) => (through(id, b) < through(id, a) ? b : a)));
      known.set(id, { cost: cpuOf(id) + sum(inputs.map((input) => through(id, input))), inputs });
    }
    return known.get(id);
  }
  return best;
}

// The places that the plan fills with something else, each with a way up to it. The cheapest come first.
function contests(ids) {
  const best = completion(new Set()), seen = new Set(), found = [];
  const waiting = ids.map((id) => ({ cost: best(id).cost, path: [id], positions: [] }));
  while (waiting.length && found.length < MOST_PLACES) {
    const { cost, path, positions } = waiting.sort((a, b) => (a.cost < b.cost) - (a.cost > b.cost)).pop(), top = path.at(-1);
    if (seen.has(top)) continue;
    seen.add(top);
    const places = readersOf(top).filter(({ reader }) => !reader || selected.has(reader));
    for (const same of Map.groupBy(places, occupant).values()) found.push({ path, positions, places: same });
    for (const { reader, position } of readersOf(top)) {
      if (!reader || selected.has(reader) || seen.has(reader)) continue;
      const others = best(reader).inputs.filter((_, at) => at !== position).map((input) => best(input).cost);
      const more = cpuOf(reader) + retention(reader, top) + sum(others);
      waiting.push({ cost: cost + more, path: [...path, reader], positions: [...positions, position] });
    }
  }
  return found;
}

function above(places) {
  readersInPlan ??= Map.groupBy([...selected.values()].flatMap(({ id, children }) => children.map((child) => [child, id])), ([child]) => child);
  const reached = new Set(places.map(({ reader }) => reader).filter(Boolean));
  for (const id of reached) for (const [, reader] of readersInPlan.get(id) ?? []) reached.add(reader);
  return reached;
}

function swapped({ path, positions, places }) {
  const before = selectedPlan(), best = completion(above(places)), top = path.at(-1);
  const roots = { ...before.roots }, inputs = new Map();
  positions.forEach((position, at) => inputs.set(path[at + 1], best(path[at + 1]).inputs.with(position, path[at])));
  for (const { reader, position, query } of places) {
    if (reader) inputs.set(reader, (inputs.get(reader) ?? selected.get(reader).children).with(position, top));
    else roots[query] = top;
  }
  const plan = priced(roots, (id) => inputs.get(id) ?? selected.get(id)?.children ?? best(id).inputs);
  if (!plan?.nodes.has(path[0])) return null;
  const only = (one, other) => [...one.nodes.keys()].filter((id) => !other.nodes.has(id));
  const added = only(plan, before), dropped = only(before, plan);
  const stores = new Set([...plan.stores.keys(), ...before.stores.keys()]);
  const memory = sum([...stores].map((id) => (plan.stores.get(id) ?? 0) - (before.stores.get(id) ?? 0)));
  const spent = sum(added.map(cpuOf)), saved = sum(dropped.map(cpuOf)), difference = spent - saved + memory;
  const tied = Math.abs(difference) <= 1e-9 * data.stage3.cost.total;
  return { path, places, plan, added, dropped, spent, saved, memory, difference: tied ? 0 : difference };
}

// The swaps that bring in one of `ids`, cheapest first. A winner with several readers is tried for one and for all.
const swaps = (ids) =>
  contests(ids)
    .flatMap((contest) => [contest, ...(contest.places.length > 1 ? [{ ...contest, places: contest.places.slice(0, 1) }] : [])])
    .map(swapped)
    .filter((swap) => swap && Number.isFinite(swap.difference))
    .sort((a, b) => a.difference - b.difference);
