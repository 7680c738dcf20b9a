// What every section draws with. Each word of the data reaches the page as a text node, and never as markup.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const number = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
// A user's words inside a sentence of ours. Arabic or Hebrew would otherwise reorder the figures beside them.
const isolated = (text) => (/[^\0-\u058f]/.test(text) ? `\u2068${text}\u2069` : text);
const isThin = (reviews) => reviews < data.thin;

function percent(share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  return `${(100 * share).toFixed(share > 0 && share < 0.0995 ? 1 : 0)}%`;
}

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child !== null));
  return element;
}

const span = (className, ...children) => make("span", { className }, ...children);
const quiet = (...children) => make("p", { className: "quiet" }, ...children);
const nameOf = (topic) => make("bdi", {}, topic.implicit ? `\u201c${topic.name}\u201d` : topic.name);

// Wilson's 95% interval of a share.
function interval(count, total) {
  const [share, z] = [count / total, 1.96];
  const spread = z * Math.sqrt((share * (1 - share)) / total + (z * z) / (4 * total * total));
  return [-spread, spread].map((side) => Math.max(share + (z * z) / (2 * total) + side, 0) / (1 + (z * z) / total));
}

function describeShare(count, total) {
  const [low, high] = interval(count, total);
  return `${number(count)} of ${counted(total, "review")}: ${percent(count / total)}, likely ${percent(count ? low : 0)} to ${percent(high)}`;
}

// `full` is the value that fills the track.
function drawBar(kind, value, [low, high], full) {
  const [bar, whisker] = [span(`bar ${kind}`), span("whisker")];
  const width = (part) => `${(100 * Math.min(part / full, 1)).toFixed(2)}%`;
  bar.style.width = width(value);
  whisker.style.left = width(low);
  whisker.style.width = width(Math.min(high, full) - low);
  return span("track", bar, whisker);
}

function drawShare(kind, count, total, full) {
  const title = `${kind}: ${describeShare(count, total)}`;
  const bar = count ? drawBar(kind, count / total, interval(count, total), full) : span("track");
  const figure = span("figure", count ? percent(count / total) : "\u2013");
  return make("span", { className: `share${isThin(total) ? " thin" : ""}`, title, role: "img", ariaLabel: title }, figure, bar);
}

// A table that may be wider than the page, which the arrow keys then scroll.
function drawTable(label, headings, rows) {
  const head = make("tr", {}, ...headings.map((heading) => make("th", { scope: "col" }, heading)));
  const table = make("table", {}, make("thead", {}, head), make("tbody", {}, ...rows));
  return make("div", { className: "scroll", tabIndex: 0, role: "region", ariaLabel: label }, table);
}

// Its content is drawn when it is first opened.
function drawDetails(className, summary, drawContent) {
  const details = make("details", { className }, make("summary", {}, ...summary));
  details.fill = () => details.children.length === 1 && details.append(make("div", { className: "content" }, ...drawContent()));
  details.ontoggle = details.fill;
  return details;
}
