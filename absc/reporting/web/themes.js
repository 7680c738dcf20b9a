// The ranked complaints, requests and praise, and the table of all themes. Without themes, these list the aspects.

const ENTRIES_AT_FIRST = { complaint: 12, request: 6, praise: 6 };
const ENTRIES_AT_ONCE = 50;
const LINES_AT_FIRST = 15;
const LINES_AT_ONCE = 200;
const PHRASES = 5;
const EXAMPLES_COMPARED = 200;
const EXAMPLE_LENGTH = 200;
const REMARKS = { unthemed: "These reviews may also raise a theme.", implicit: "These are also in the lines above, in quotation marks." };
const ORDERS = {
  mentions: ["Most mentioned", (line) => line.mentions],
  complaint: ["Most complaints", (line) => line.complaint],
  praise: ["Most praise", (line) => line.praise],
  negative: ["Most negative when mentioned", (line) => interval(line.negative, line.mentions)[0]],
};

// Return the typical passage. If the filter leaves its review out, return the one that shares the most words with it.
function exampleOf(scope, selection) {
  const [review, typical = ""] = data.typical[selection.kind][selection.topic] ?? [];
  if (scope.has[review]) return typical;
  const wordsOf = (text) => new Set(fold(text).match(/[\p{L}\p{N}]{3,}/gu));
  const wanted = wordsOf(`${nameOf(selection.topic)} ${typical}`);
  const mentions = scope.mentionsOf(selection).filter((mention) => store.records[store.mentions.review[mention]]);
  const scored = mentions.slice(0, EXAMPLES_COMPARED).map(passageOf).map((passage) => {
    const words = [...wordsOf(passage)];
    return { passage, score: words.filter((word) => wanted.has(word)).length / (words.length + wanted.size) };
  });
  return scored.sort((a, b) => b.score - a.score)[0]?.passage;
}

function drawExample(scope, selection) {
  const characters = [...(exampleOf(scope, selection) ?? "")];
  const text = characters.slice(0, EXAMPLE_LENGTH).join("") + (characters.length > EXAMPLE_LENGTH ? "\u2026" : "");
  const isName = fold(text) === fold(store.topics[selection.topic]?.name ?? "");
  return text !== "" && !isName && make("q", { className: "example" }, make("bdi", {}, text));
}

// The opinion phrases that recur have no figures, as one such as "not working" may also be a line of its own.
function drawPhrases(scope, selection) {
  if (!store.phrases.length || typeof selection.topic === "string" || store.topics[selection.topic].implicit) return false;
  const counts = new Map();
  for (const mention of scope.mentionsOf(selection)) for (const phrase of store.mentions.phrases[mention]) counts.set(phrase, (counts.get(phrase) ?? 0) + 1);
  const common = [...counts].filter(([, count]) => count > 1).sort((a, b) => b[1] - a[1]).slice(0, PHRASES);
  return common.length > 0 && span("phrases", `Often: ${common.map(([phrase]) => isolated(store.phrases[phrase])).join(", ")}`);
}

function drawCost(cost, full) {
  if (!cost) return span("measure cost", span("detail", "Too few to estimate"));
  return span("measure cost", span("figure", cost.text, span("unit", " \u2605")), drawBar("stars", cost.stars, full, cost.range), span("detail", cost.rangeText));
}

function drawRanking(scope, kind, costs = null) {
  const lines = scope.ranked(kind);
  const full = interval(largest(lines.map((line) => line[kind])), scope.size)[1];
  const fullCost = largest(Object.values(costs ?? {}).map((cost) => cost.range[1]));
  const drawEntry = (topic, count, isApart) => {
    const selection = { kind, topic };
    const range = interval(count, scope.size);
    const bar = isApart ? span("track") : drawBar(kind, count / scope.size, full, range);
    const remark = topic in REMARKS ? span("remark", REMARKS[topic]) : drawExample(scope, selection);
    const about = span("about", span("name", nameOf(topic)), remark, drawPhrases(scope, selection));
    const share = span("measure share", span("figure", percent(count / scope.size)), bar, span("detail", counted(count, "review")));
    const title = `95% interval of the share: ${range.map(percent).join(" to ")}`;
    return make("li", {}, opener(selection, { className: "entry", title }, about, share, costs && !isApart && drawCost(costs[topic], fullCost)));
  };
  const list = make("ol", { className: "entries" });
  const steps = { first: ENTRIES_AT_FIRST[kind], step: ENTRIES_AT_ONCE, noun: NOUN };
  const more = drawInSteps(list, lines, (line) => drawEntry(line.topic, line[kind], false), steps);
  const withoutTheme = kind === "request" ? ["unthemed"] : ["verdict", "unthemed"];
  const apart = (data.hasThemes ? withoutTheme : ["implicit"]).flatMap((topic) => {
    const count = scope.reviewsOf({ kind, topic }).length;
    return count ? [drawEntry(topic, count, true)] : [];
  });
  if (!lines.length && !apart.length) return note("None were found.");
  const head = make("div", { className: "entry head", ariaHidden: "true" }, span("about"), span("", "Share of reviews"), costs && span("", "Cost in stars"));
  return make("div", { className: `ranking${costs ? " with-costs" : ""}` }, head, list, more, make("ul", { className: "entries apart" }, apart));
}

function drawCoverage(scope) {
  const complaining = scope.reviewsOf({ kind: "complaint" }).length;
  if (!data.hasThemes || !complaining) return false;
  const selection = { kind: "complaint", topic: "themed" };
  const covered = opener(selection, {}, percent(scope.reviewsOf(selection).length / complaining));
  const all = opener({ kind: "complaint" }, {}, counted(complaining, "review"));
  return make("p", { id: "coverage", className: "note" }, "The themes cover ", covered, " of the ", all, " with a complaint. A bare verdict judges and gives no reason, so it is counted apart.");
}

function drawComplaints(scope) {
  const hasCosts = Object.keys(data.costs).length > 0;
  const costs = hasCosts && !scope.isFiltered ? data.costs : null;
  let lead = "The most common complaints come first.";
  if (costs) lead = `The cost in stars is how much the mean rating would rise without a complaint, allowing for the other ${NOUN}s. It is an estimate, and no promise. Complaints with no clear cost follow, the most common first.`;
  else if (hasCosts) lead += " Costs in stars are estimated among all reviews, so they show only without a filter.";
  return section("complaints", "What to fix first", note(lead, " The line across a bar is its 95% interval."), drawRanking(scope, "complaint", costs), drawCoverage(scope));
}

function drawRequestsAndPraise(scope) {
  const requests = data.hasRequests && section("requests", "What people ask for", drawRanking(scope, "request"));
  return make("div", { className: requests ? "pair" : "" }, requests, section("praise", "What people praise", drawRanking(scope, "praise")));
}

const kindsInReport = () => KINDS.filter((kind) => kind !== "request" || data.hasRequests);

function drawAllThemes(scope) {
  const order = Object.hasOwn(ORDERS, address.get("order")) ? address.get("order") : data.sort;
  const merit = ORDERS[order][1];
  const lines = [...scope.lines].sort((a, b) => merit(b) - merit(a));
  const kinds = kindsInReport();
  const table = drawTable(`All ${NOUN}s`, [data.hasThemes ? "Theme" : "Aspect", "Reviews", ...kinds.map((kind) => KIND_NAMES[kind])], []);
  const drawLine = ({ topic, reviews, ...counts }) =>
    drawRow(nameOf(topic), make("td", {}, opener({ topic }, {}, number(reviews))), kinds.map((kind) => drawShareCell({ kind, topic }, counts[kind], scope.size)));
  const more = drawInSteps(table.querySelector("tbody"), lines, drawLine, { first: LINES_AT_FIRST, step: LINES_AT_ONCE, noun: NOUN });
  const menu = drawMenu("Order", "order", Object.entries(ORDERS).map(([value, [text]]) => [value, text]), order);
  return lines.length > 0 && section("all", `All ${NOUN}s`, make("div", { className: "controls" }, menu), table, more);
}
