// What both pages share: their data, elements, the address, search, keys and the theme.
// Text reaches the page only as text nodes and attribute values, and never as markup.

const $ = (selector, within = document) => within.querySelector(selector);

// A sandboxed page, as some CI servers show one, may not touch the browser's storage.
function storedTheme(theme) {
  try {
    if (theme) localStorage.setItem("planner-theme", theme);
    return localStorage.getItem("planner-theme");
  } catch {
    return theme;
  }
}
const root = document.documentElement;
if (storedTheme()) root.dataset.theme = storedTheme();

// Undoes `pack` in packing.py. Equal values are one object, so none may be changed.
async function unpack(text) {
  const binary = atob(text), bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  const table = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
  table.forEach((entry, number) => {
    if (!Array.isArray(entry)) return;
    const keys = table[entry[0]], values = entry.slice(1).map((each) => table[each]);
    table[number] = keys ? Object.fromEntries(keys.map((key, at) => [key, values[at]])) : values;
  });
  return table.at(-1);
}

const data = await unpack($("#data").textContent);

const present = (value) => value || value === 0;

function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity).filter(present)) element.append(child);
  return element;
}

const maker = (namespace) => (tag, attributes, ...children) => {
  const element = document.createElementNS(namespace, tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (present(value)) element.setAttribute(name, value);
  }
  return fill(element, children);
};
const html = maker("http://www.w3.org/1999/xhtml");
const svg = maker("http://www.w3.org/2000/svg");

const classes = (...names) => names.flat().filter(Boolean).join(" ");
const quiet = (...children) => html("span", { class: "quiet" }, children);
const tag = (text, kind) => html("span", { class: classes("tag", kind) }, text);
const joined = (items, separator) => items.map((each, index) => [index > 0 && separator, each]);
const counted = (count, one, many = `${one}s`) => `${figure(count)} ${count === 1 ? one : many}`;
const facts = (pairs) =>
  html("dl", {}, Object.entries(pairs).map(([name, value]) =>
    present(value) && value.length !== 0 && [html("dt", {}, name), html("dd", {}, value)]));

// As in the text report: three significant digits, with no exponent at everyday sizes.
function figure(value) {
  if (!present(value)) return "-";
  const size = Math.abs(value);
  if (size >= 100 && size < 1e12) return Math.round(value).toLocaleString("en");
  const rounded = Number(value.toPrecision(3));
  if (size === 0 || (size >= 1e-4 && size < 100)) return String(rounded);
  return rounded.toExponential().replace(/-(\d)$/, "-0$1");
}

const signed = (value) => (value > 0 ? `+${figure(value)}` : value < 0 ? `−${figure(-value)}` : "0");

// All state is in the address, so every view can be linked to, and Back works.
const address = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const href = (changes) =>
  `#${new URLSearchParams(Object.entries({ ...address(), ...changes }).filter(([, v]) => present(v)))}`;
const link = (changes, ...children) => html("a", { href: href(changes) }, children);
const choice = (changes, current, ...children) =>
  html("a", { href: href(changes), "aria-current": current && "true" }, children);
const go = (changes) => { location.hash = href(changes); };

const REGIONS = "#queries, #tools, #list, #panel, #table";
const visible = (element) => element?.isConnected && element.checkVisibility();

// Up and down go from entry to entry of a list, where Tab stops at every link.
function walkList(event) {
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key], region = event.target.closest?.(REGIONS);
  if (!by || !region || event.altKey || event.metaKey || event.shiftKey || event.target.matches("select, pre, dd")) return;
  const rows = [...region.querySelectorAll("#queries a, li, tr")].filter((row) => row.matches("a") || $("a", row));
  const side = by > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const onward = rows.filter((row) => !row.contains(event.target) && event.target.compareDocumentPosition(row) & side);
  const next = onward.at(by > 0 ? 0 : -1);
  if (!next) return;
  event.preventDefault();
  ($("a", next) ?? next).focus();
}

// Drawing the view again replaces the link that was followed. Its successor gets the focus, or else the panel.
function focusKeeper() {
  const held = document.activeElement, region = held.closest(REGIONS), links = () => [...region.querySelectorAll("a")];
  const twins = () => links().filter((each) => each.textContent === held.textContent && each.title === held.title);
  const position = region && twins().indexOf(held);
  return () => {
    if (held === document.body || (document.activeElement !== document.body && visible(document.activeElement))) return;
    const successor = region && region.id !== "panel" && (twins()[position] ?? $("[aria-current]", region));
    [successor, $("#panel"), $("header nav [aria-current]")].find(visible)?.focus();
  };
}

// `entries()` gives all that can be found, as {name, text, to}. `keys` maps a key to its action.
function start({ show, entries, keys }) {
  const search = $("#search"), found = $("#found"), most = 40;
  let index;
  search.addEventListener("input", () => {
    index ??= entries().map((each) => ({ ...each, words: `${each.name} ${each.text}`.toLowerCase() }));
    const typed = search.value.trim().toLowerCase(), words = typed.split(/\s+/);
    const named = (each) => each.name.toLowerCase() === typed;
    const hits = index.filter((each) => words.every((word) => each.words.includes(word)));
    hits.sort((a, b) => named(b) - named(a));
    found.hidden = !typed;
    fill(found,
      hits.slice(0, most).map((each) => link(each.to, html("b", {}, each.name), " ", quiet(each.text))),
      html("p", { class: "quiet" }, hits.length > most && `The first ${most} of `, counted(hits.length, "match", "matches")));
  });
  $("#finder").addEventListener("keydown", (event) => {
    const stops = [search, ...found.querySelectorAll("a")], at = stops.indexOf(event.target);
    if (event.key === "ArrowDown") stops[at + 1]?.focus();
    else if (event.key === "ArrowUp") stops[at - 1]?.focus();
    else if (event.key === "Enter") stops[at || 1]?.click();
    else if (event.key === "Escape") { found.hidden = true; event.target.blur(); }
    else return;
    event.preventDefault();
  });
  addEventListener("click", (event) => {
    found.hidden ||= event.target !== search;
    if (found.contains(event.target)) setTimeout(() => $("#panel").focus());
  });
  $("#finder").addEventListener("focusout", (event) => {
    if (event.relatedTarget && !$("#finder").contains(event.relatedTarget)) found.hidden = true;
  });
  addEventListener("keydown", walkList);

  const switchTheme = () => {
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    root.dataset.theme = storedTheme(dark ? "light" : "dark");
  };
  $("#theme").addEventListener("click", switchTheme);
  const actions = { ...keys, "/": () => { search.focus(); search.select(); }, t: switchTheme, p: () => $("#panel").focus() };
  addEventListener("keydown", (event) => {
    const taken = event.ctrlKey || event.metaKey || event.altKey || event.target.closest("#finder, select");
    if (taken || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  });

  addEventListener("hashchange", () => {
    const refocus = focusKeeper();
    show(address());
    refocus();
  });
  show(address());
  root.dataset.ready = "true";
}
