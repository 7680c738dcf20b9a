"use strict";
// Every word of the data reaches the page as a text node, and never as markup.

const LINES_AT_ONCE = 50;
const GROUPS_COMPARED = 24;
const SENTENCES_AT_FIRST = 3;
const COLOURS = { negative: "#c2410c", neutral: "#cfd5dc", positive: "#1d6fb8", conflict: "#7e57a6" };

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const number = (value) => value.toLocaleString("en");
const fold = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").replace(/\s+/g, " ").toLowerCase();
let limit = LINES_AT_ONCE;

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Other classes than the sentiments run from orange to blue, and are palest in the middle.
function paint(element, index) {
  const names = data.classes.map((name) => name.toLowerCase());
  const place = (2 * index) / Math.max(names.length - 1, 1) - 1;
  const known = names.every((name) => Object.hasOwn(COLOURS, name));
  const lightness = 84 - 46 * Math.abs(place);
  element.style.background = known ? COLOURS[names[index]] : `hsl(${place < 0 ? 20 : 208} ${place ? 75 : 10}% ${lightness}%)`;
  element.style.color = (known ? names[index] === "neutral" : lightness > 50) ? "#1d232a" : "#fff";
  return element;
}

const swatch = (index) => paint(make("span", { className: "swatch" }), index);

function drawLine(name, counts, choose) {
  const total = sum(counts);
  const parts = counts.flatMap((count, index) => {
    if (!count) return [];
    const share = `${Math.round((100 * count) / total)}%`;
    const title = `${data.classes[index]}: ${number(count)} of ${number(total)} (${share})`;
    const properties = { title, ariaLabel: title, onclick: choose && (() => choose(index)) };
    const part = paint(make(choose ? "button" : "span", properties, count / total < 0.07 ? "" : share), index);
    part.style.flexGrow = count;
    return [part];
  });
  const bar = make("div", { className: "bar" }, ...parts);
  return make("div", { className: "line" }, name, make("span", { className: "count" }, number(total)), bar);
}

function drawSentences(line, index, sentences, most, choose) {
  if (!sentences.length) return [];
  const shown = sentences.slice(0, most);
  const items = shown.map(([before, aspect, after]) => make("li", { dir: "auto" }, before, make("mark", {}, aspect), after));
  const title = `${data.classes[index]}: ${shown.length} of ${number(line.counts[index])}`;
  const more = make("button", { className: "more", onclick: () => choose(index) }, "more");
  const heading = make("h2", {}, swatch(index), title, ...(shown.length < sentences.length ? [more] : []));
  return [heading, make("ul", {}, ...items)];
}

function drawGroups(topic) {
  const found = data.views.slice(1).flatMap((view) => {
    const line = view.lines.find((line) => line.topic === topic);
    return line ? [{ name: view.name, counts: line.counts }] : [];
  });
  const largest = new Set([...found].sort((a, b) => sum(b.counts) - sum(a.counts)).slice(0, GROUPS_COMPARED));
  const title = `By ${data.groupBy}` + (largest.size < found.length ? `: the ${largest.size} largest of ${number(found.length)}` : "");
  const lines = found.filter((group) => largest.has(group));
  return [make("h2", {}, title), ...lines.map((group) => drawLine(make("span", { className: "name" }, group.name), group.counts))];
}

// `samples` are the sentences to offer: all of the line's, or those that the search matched.
function drawTopic({ line, samples, bySentence }, comparing) {
  const topic = data.topics[line.topic];
  const details = make("div", { className: "details", hidden: true });
  const name = make("button", { className: "name", ariaExpanded: "false" }, topic.name);

  function open(label) {
    const most = label === undefined ? SENTENCES_AT_FIRST : Infinity;
    const spellings = make("p", { className: "quiet" }, `Written as: ${topic.spellings.join(", ")}`);
    details.replaceChildren(
      ...(topic.spellings.length > 1 ? [spellings] : []),
      ...samples.flatMap((sentences, index) => ((label ?? index) === index ? drawSentences(line, index, sentences, most, open) : [])),
      ...(comparing && label === undefined && !bySentence ? drawGroups(line.topic) : []),
    );
    [details.hidden, name.ariaExpanded] = [false, "true"];
  }

  name.onclick = () => (details.hidden ? open() : ([details.hidden, name.ariaExpanded] = [true, "false"]));
  if (bySentence) open();
  return make("section", { className: "topic" }, drawLine(name, line.counts, open), details);
}

function search(line, wanted) {
  const topic = data.topics[line.topic];
  if (!wanted || [topic.name, ...topic.spellings].some((text) => fold(text).includes(wanted))) {
    return [{ line, samples: line.sentences, bySentence: false }];
  }
  line.folded ??= line.sentences.map((sample) => sample.map((parts) => fold(parts.join(""))));
  const samples = line.sentences.map((sample, label) => sample.filter((_, index) => line.folded[label][index].includes(wanted)));
  return samples.some((sample) => sample.length) ? [{ line, samples, bySentence: true }] : [];
}

function draw() {
  const view = byId("group").selectedIndex;
  const wanted = fold(byId("search").value).trim();
  const worst = byId("sort").value === "negative";
  const found = data.views[view].lines.flatMap((line) => search(line, wanted));
  found.sort(
    (a, b) => a.bySentence - b.bySentence || worst * (b.line.negativity - a.line.negativity) || sum(b.line.counts) - sum(a.line.counts),
  );
  byId("lines").replaceChildren(...found.slice(0, limit).map((entry) => drawTopic(entry, view === 0 && data.views.length > 1)));
  byId("shown").textContent = found.length ? `${number(Math.min(limit, found.length))} of ${number(found.length)} aspects` : "Nothing matches.";
  byId("more").hidden = found.length <= limit;
}

document.title += `: ${data.source}`;
byId("summary").textContent = `${number(data.mentions)} mentions of ${number(data.aspects)} aspects in ${number(data.rows)} rows of ${data.source}`;
byId("note").textContent = data.note;
byId("note").hidden = !data.note;
byId("legend").append(...data.classes.map((name, index) => make("span", {}, swatch(index), name)));
for (const [index, view] of data.views.entries()) byId("group").append(make("option", {}, index ? view.name : "All"));
byId("group-name").textContent = data.groupBy;
byId("group-label").hidden = !data.groupBy;
byId("sort").options[1].textContent = `Most ${data.negative}`;
byId("sort").value = data.sort;
byId("ranking").textContent = `"Most ${data.negative}" ranks by share, and discounts aspects with few mentions.`;
for (const id of ["search", "group", "sort"]) {
  byId(id).oninput = () => {
    limit = LINES_AT_ONCE;
    draw();
  };
}
byId("more").onclick = () => {
  limit += 4 * LINES_AT_ONCE;
  draw();
};
draw();
