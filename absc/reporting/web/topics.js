// The main complaints and praise, and the list of all aspects.

const LINES_AT_ONCE = 20;
const GROUPS_COMPARED = 24;
const SENTENCES_AT_FIRST = 3;
const PHRASES_AT_FIRST = 5;
const ORDERS = {
  mentions: (line) => sum(line.mentions),
  complaints: (line) => line.complaints,
  praise: (line) => line.praise,
  negative: (line) => line.negativity,
};
const fold = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").replace(/\s+/g, " ").toLowerCase();
let limit = LINES_AT_ONCE;

function drawPhrases(phrases) {
  return span("phrases", ...phrases.map(([words, count]) => span("phrase", make("bdi", {}, words), " ", span("times", number(count)))));
}

function drawSentences(sentences) {
  const items = sentences.map(([before, aspect, after], index) =>
    make("li", { dir: "auto", hidden: index >= SENTENCES_AT_FIRST, tabIndex: -1 }, before, make("mark", {}, aspect), after),
  );
  const more = make("button", { className: "link on-screen" }, `${items.length - SENTENCES_AT_FIRST} more`);
  more.onclick = () => {
    for (const item of items) item.hidden = false;
    items[SENTENCES_AT_FIRST].focus();
    more.remove();
  };
  return [make("ul", { className: "sentences" }, ...items), ...(items.length > SENTENCES_AT_FIRST ? [more] : [])];
}

function drawMain(kind, label) {
  const lines = data[kind];
  const highs = lines.filter((line) => !line.isSum).map((line) => interval(line[kind], data.reviews)[1]);
  const entries = lines.map((line) => {
    const stars = kind === "complaints" && line.stars !== null ? ` \u00b7 ${line.stars.toFixed(1)} \u2605` : "";
    const [low, high] = interval(line[kind], data.reviews).map(percent);
    const facts = span("facts", `${low} to ${high} \u00b7 ${counted(line[kind], "review")}${stars}`);
    const share = drawShare(kind, line[kind], data.reviews, Math.max(...highs));
    if (line.isSum) share.lastChild.replaceChildren(); // it overlaps the others, and would dwarf them
    const phrases = line.implicit ? span("phrases", "no aspect word") : drawPhrases(line.phrases[label].slice(0, PHRASES_AT_FIRST));
    const summary = [span("name", nameOf(line)), facts, share, phrases];
    return drawDetails(`entry${line.isSum ? " sum" : ""}`, summary, () => drawSentences(line.sentences[label]));
  });
  if (entries.length) entries[0].open = true;
  entries[0]?.fill();
  byId(kind).append(...(entries.length ? entries : [quiet("None were found.")]));
}

function drawLine(name, line, reviews, full) {
  return [span("name", ...name), drawShare("complaints", line.complaints, reviews, full), drawShare("praise", line.praise, reviews, full)];
}

// A group that has no line for the topic does not mention it, unless the page was cut to size.
function drawTopicByGroup(topic, column) {
  const views = data.views.filter((view) => view.column === column);
  const largest = new Set([...views].sort((a, b) => b.reviews - a.reviews).slice(0, GROUPS_COMPARED));
  const groups = views
    .filter((view) => largest.has(view))
    .map((view) => ({ view, line: view.lines.find((line) => line.topic === topic) ?? (view.isCut ? null : { complaints: 0, praise: 0 }) }))
    .filter(({ line }) => line);
  const full = Math.max(...groups.map(({ view, line }) => interval(Math.max(line.complaints, line.praise), view.reviews)[1]));
  const lines = groups.map(({ view, line }) => {
    const name = [make("bdi", {}, view.name), " ", span("times", `of ${number(view.reviews)}`)];
    return make("div", { className: "line" }, ...drawLine(name, line, view.reviews, full));
  });
  return [make("h3", {}, `By ${isolated(column)}` + (lines.length < views.length ? `: ${lines.length} of ${number(views.length)}` : "")), ...lines];
}

// `samples` are the sentences to offer: all of the line's, or those that the search matched.
function drawTopic({ line, samples, bySentence }, view, full) {
  const topic = data.topics[line.topic];
  const drawLabel = (sentences, label) => {
    const stars = label === data.negative && line.stars !== null ? `, ${line.stars.toFixed(1)} \u2605` : "";
    const heading = make("h3", {}, `${isolated(data.classes[label])}: ${counted(line.mentions[label], "mention")}${stars}`);
    return sentences.length ? [heading, ...(topic.implicit ? [] : [drawPhrases(line.phrases[label])]), ...drawSentences(sentences)] : [];
  };
  const details = drawDetails("topic", [span("line", ...drawLine([nameOf(topic)], line, view.reviews, full))], () => [
    quiet(`In ${counted(line.reviews, "review")}.`, topic.spellings.length > 1 ? ` Written as: ${topic.spellings.map(isolated).join(", ")}` : ""),
    ...samples.flatMap(drawLabel),
    ...(view.column === null && !bySentence ? data.groups.flatMap(({ column }) => drawTopicByGroup(line.topic, column)) : []),
  ]);
  details.open = bySentence;
  if (bySentence) details.fill();
  return details;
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

function drawTopics() {
  const view = data.views[byId("group").value];
  const wanted = fold(byId("search").value).trim();
  const merit = ORDERS[byId("sort").value];
  const found = view.lines.flatMap((line) => search(line, wanted));
  found.sort((a, b) => a.bySentence - b.bySentence || merit(b.line) - merit(a.line));
  const shown = found.slice(0, limit);
  const full = interval(Math.max(0, ...shown.flatMap(({ line }) => [line.complaints, line.praise])), view.reviews)[1];
  const whose = view.column === null ? "" : ` where ${isolated(view.column)} is ${isolated(view.name)}`;
  byId("view").textContent = `Shares of ${counted(view.reviews, "review")}${whose}${isThin(view.reviews) ? ", too few to rely on" : ""}.`;
  byId("lines").replaceChildren(...shown.map((entry) => drawTopic(entry, view, full)));
  byId("shown").textContent = found.length ? `${number(shown.length)} of ${counted(found.length, "aspect")}` : "Nothing matches.";
  byId("more").hidden = found.length <= limit;
}

function setUpTopics() {
  const options = data.views.map((view, value) => make("option", { value }, view.name));
  const menus = data.groups.map(({ column }) =>
    make("optgroup", { label: column }, ...options.filter((option) => data.views[option.value].column === column)),
  );
  byId("group").append(options[0], ...menus);
  byId("group").value = 0;
  byId("group-label").hidden = !data.groups.length;
  byId("sort").value = data.sort;
  for (const id of ["search", "group", "sort"]) {
    byId(id).oninput = () => {
      limit = LINES_AT_ONCE;
      drawTopics();
    };
  }
  byId("more").onclick = () => {
    const first = limit;
    limit += 10 * LINES_AT_ONCE;
    drawTopics();
    byId("lines").children[first].firstChild.focus();
  };
  drawTopics();
}
