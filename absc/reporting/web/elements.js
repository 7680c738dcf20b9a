// The words and elements that every section uses. Users' words reach the page only as text nodes, and never as markup.

const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
// A user's words inside a sentence of ours. Arabic or Hebrew would otherwise reorder the figures beside them.
const isolated = (text) => (/[^\0-\u058f]/.test(text) ? `\u2068${text}\u2069` : text);
const quoted = (text) => `\u201c${isolated(text)}\u201d`;
const withoutDirectionMarks = (text) => text.replace(/\p{Bidi_Control}/gu, "");

const NOUN = data.hasThemes ? "theme" : "aspect";
const KIND_NAMES = { complaint: "Complaints", praise: "Praise", request: "Requests" };
const SET_NAMES = { themed: "In any theme", unthemed: "Other, with no theme", verdict: "Bare verdicts", implicit: "All with no aspect word" };

// It rounds as `percent` in wording.py does, so that a finding and its bar show one figure.
function percent(share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  return share > 0 && share < 0.0995 ? `${(Math.round(1000 * share) / 10).toFixed(1)}%` : `${Math.round(100 * share)}%`;
}

function nameOf(topic) {
  if (typeof topic === "string") return SET_NAMES[topic];
  const { name, implicit } = store.topics[topic];
  return implicit ? quoted(name) : isolated(name);
}

function describeSelection({ kind, topic = null }) {
  if (topic === null) return { complaint: "Reviews with any complaint", praise: "Reviews with any praise", request: "Reviews with any request" }[kind] ?? "Reviews";
  return kind ? `${KIND_NAMES[kind]}: ${nameOf(topic)}` : nameOf(topic);
}

const describePeriod = (period) => (data.trends.period === "week" ? `the week of ${periodNames[period]}` : periodNames[period]);

// Return the conditions of a filter, each in a few words.
function describeFilter({ search = "", groups = [], periods = null }) {
  const [first, last] = (periods ?? []).map(describePeriod);
  return [
    search.trim() && `with ${quoted(withoutDirectionMarks(search.trim()).replace(/^"([^"]*)"$/, "$1"))}`,
    ...groups.map((group, column) => group !== NO_GROUP && `where ${isolated(data.groups[column].column)} is ${isolated(data.groups[column].names[group])}`),
    periods && (first === last ? `in ${first}` : `from ${first} to ${last}`),
  ].filter(Boolean);
}

const describeCount = (count, total) => `${number(count)} of ${counted(total, "review")}`;
const describeShare = (count, total) => `${percent(count / total)} (${describeCount(count, total)})`;
const describeStars = (stars) => `${stars.toFixed(1)}${data.scale === null ? "" : ` of ${data.scale}`} stars`;

// A child that is null or false is left out.
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) if (child !== null && child !== false) element.append(child);
  return element;
}

const span = (className, ...children) => make("span", { className }, ...children);
const note = (...children) => make("p", { className: "note" }, ...children);
const section = (id, heading, ...children) => make("section", { id }, make("h2", {}, heading), ...children);
const opener = (selection, properties, ...children) => make("a", { href: addressOf(selection), ...properties }, ...children);
const readLink = (selection, count) => opener(selection, { className: "read on-screen" }, `Read ${counted(count, "review")}`);

// `full` is the value that fills the track. The line across the bar's end runs from `low` to `high`.
function drawBar(kind, value, full, [low, high] = []) {
  const place = (part) => (100 * Math.min(Math.max(part / full, 0), 1)).toFixed(2);
  const [bar, whisker] = [span(`bar ${kind}`), span("whisker")];
  bar.style.width = `${place(value)}%`;
  whisker.style.left = `${place(low)}%`;
  whisker.style.right = `${100 - place(high)}%`;
  return span("track", bar, low !== undefined && whisker);
}

// A cell with a share, which opens its reviews. One of few reviews shows its counts.
function drawShareCell(selection, count, total, ...before) {
  const figure = isThin(total) ? `${count} of ${total}` : percent(count / total);
  const content = count ? opener(selection, { title: describeShare(count, total) }, ...before, figure) : span("zero", ...before, total ? figure : "\u2013");
  return make("td", { className: isThin(total) ? "thin" : "" }, content);
}

const drawRow = (heading, ...cells) => make("tr", {}, make("th", { scope: "row" }, heading), ...cells);

function drawTable(label, headings, ...bodies) {
  const head = make("tr", {}, headings.filter((heading) => heading !== false).map((heading) => make("th", { scope: "col" }, heading)));
  const table = make("table", {}, make("thead", {}, head), bodies.map((rows) => make("tbody", {}, rows)));
  return make("div", { className: "scroll", tabIndex: 0, role: "region", ariaLabel: label }, table);
}

// Return a button that shows more. On paper, a note says how much is shown.
function drawMore(label, shown, all, onclick) {
  const button = make("button", { type: "button", className: "more on-screen", onclick }, label);
  return make("div", {}, button, make("p", { className: "note on-paper" }, `These are ${number(shown)} of the ${all}.`));
}

// Draw the `first` of the items into `parent`, and return what offers the next `step`. The focus moves to the first of those.
function drawInSteps(parent, items, draw, { first, step = Infinity, noun }) {
  const [offer, all] = [make("div", {}), counted(items.length, noun)];
  const add = (start, count) => {
    const elements = items.slice(start, start + count).map((item) => draw(item));
    const drawn = start + elements.length;
    const label = items.length - drawn > step ? `Show ${step} more of the ${all}` : `Show all ${all}`;
    parent.append(...elements);
    offer.replaceChildren(drawn < items.length ? drawMore(label, drawn, all, () => focusOn(add(drawn, step)[0])) : "");
    return elements;
  };
  add(0, items.length <= 1.25 * first ? items.length : first); // a button is not worth a few items
  return offer;
}

function focusOn(element) {
  (element.querySelector("a") ?? Object.assign(element, { tabIndex: -1 })).focus();
}

// A menu whose choice is a parameter of the address. `options` are pairs of a value and its text.
function drawMenu(label, key, options, value = address.get(key)) {
  const menu = make("select", { name: key, ariaLabel: label }, options.map(([value, text]) => make("option", { value }, text)));
  menu.selectedIndex = Math.max(options.findIndex(([option]) => option === value), 0);
  menu.onchange = () => goTo(changedAddress({ [key]: menu.value }));
  return make("label", {}, label, menu);
}
