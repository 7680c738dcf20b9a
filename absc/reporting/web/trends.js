// The changes over time, and a line chart for each complaint.

const CHART = { width: 340, height: 170, left: 36, right: 14, top: 22, bottom: 22 };
const CHARTS = 9; // of any complaint and the main ones, and the most that are shown at first
const CHARTED_COMPLAINTS = 5; // the fewest reviews of a theme that gets a chart
const CHARTED_GROUPS = 5;
const CHANGES_NAMED = 2;
const CHARACTER_WIDTH = 7.5;
const MOST_DOTS = 60;
const MOST_LABELS = 8; // with more points, only the first, the highest and the last have their value beside them
const HEADROOM = 1.2; // above the highest point, for its value
const SCALE_TOPS = [0.01, 0.02, 0.04, 0.06, 0.08, 0.1, 0.12, 0.16, 0.2, 0.24, 0.3, 0.4, 0.5, 0.6, 0.8, 1];

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat());
  return element;
}

// A series has a point for each period that has reviews.
function countSeries(scope, { name, groups }, topic) {
  const selection = { kind: "complaint", topic, groups };
  const [counts, totals] = [selection, { groups }].map((some) => countBy(scope.reviewsOf(some), store.reviews.period, periodNames.length));
  const points = totals.map((total, period) => ({ period, total, count: counts[period], share: counts[period] / total }));
  return { name, selection, points: points.filter((point) => point.total) };
}

// The periods with enough reviews set the scale, or else one complaint in a period of two would flatten all the others.
// The few widest intervals may run beyond it.
function scaleChart(series, [first, last]) {
  const points = series.flatMap((line) => line.points);
  const solid = points.filter((point) => !isThin(point.total));
  const scaling = solid.some((point) => point.count) ? solid : points;
  const bandTops = scaling.map(({ count, total }) => interval(count, total)[1]).sort((a, b) => a - b);
  const highest = Math.max(HEADROOM * largest(scaling.map((point) => point.share)), bandTops[Math.floor(0.8 * (bandTops.length - 1))]);
  const top = SCALE_TOPS.find((share) => share >= highest) ?? 1;
  const step = (CHART.width - CHART.left - CHART.right) / (last - first + 1);
  const x = (period) => +(CHART.left + step * (period - first + 0.5)).toFixed(1);
  const y = (share) => +(CHART.top + (CHART.height - CHART.top - CHART.bottom) * (1 - Math.min(share / top, 1))).toFixed(1);
  return { first, last, top, step, x, y };
}

function drawAxes({ first, last, top, x, y }) {
  const grid = [0, top / 2, top].flatMap((share) => [
    shape("path", { class: "grid", d: `M${CHART.left},${y(share)}H${CHART.width - CHART.right}` }),
    shape("text", { class: "axis share", x: CHART.left - 6, y: y(share) + 4 }, `${+(100 * share).toFixed(1)}%`),
  ]);
  const ticks = [...new Set([first, ...(last - first > 3 ? [Math.round((first + last) / 2)] : []), last])].flatMap((period) => {
    const margin = (CHARACTER_WIDTH * periodNames[period].length) / 2;
    const middle = Math.min(Math.max(x(period), margin), CHART.width - margin);
    return [shape("path", { class: "tick", d: `M${x(period)},${y(0)}v4` }), shape("text", { class: "axis", x: middle, y: CHART.height - 4 }, periodNames[period])];
  });
  return [...grid, ...ticks];
}

function describeChange({ direction, isLasting, periods: [first, last] }) {
  const verb = isLasting ? direction : { rose: "peaked", fell: "dipped" }[direction];
  return `${verb} ${first === last ? "in" : "from"} ${periodNames[first]}`;
}

// The changed periods are shaded. The label names the last changes, and stands over the start of those if it fits there.
function drawChanges(changes, { step, x, y }) {
  if (!changes.length) return [];
  const ordered = [...changes].sort((a, b) => a.periods[0] - b.periods[0]);
  const leftOf = (change) => x(change.periods[0]) - step / 2;
  const areas = ordered.flatMap((change) => [
    shape("rect", { x: leftOf(change), y: 15, width: step * (change.periods[1] - change.periods[0] + 1), height: y(0) - 15 }),
    shape("path", { d: `M${leftOf(change)},15V${y(0)}` }),
  ]);
  const named = ordered.slice(-CHANGES_NAMED);
  const label = named.map(describeChange).join(", ");
  const fits = leftOf(named[0]) + CHARACTER_WIDTH * label.length < CHART.width;
  const place = fits ? { x: leftOf(named[0]) } : { x: CHART.width - CHART.right, "text-anchor": "end" };
  return shape("g", { class: "change" }, areas, shape("text", { ...place, y: 11 }, label));
}

// A line breaks at a period that has no review, and is faint where it touches one with few.
function drawLine({ points }, { x, y }, hasBand) {
  const steps = points.slice(1).map((point, index) => [points[index], point]).filter(([a, b]) => b.period === a.period + 1);
  const isFaint = (pair) => pair.some((point) => isThin(point.total));
  const solid = steps.filter((pair) => !isFaint(pair));
  const path = (pairs) => pairs.map((pair) => `M${pair.map((point) => `${x(point.period)},${y(point.share)}`).join("L")}`).join("");
  const edge = (point) => interval(point.count, point.total).map((end) => `${x(point.period)},${y(end)}`);
  const band = hasBand ? solid.map(([a, b]) => `M${[...edge(a), ...edge(b).reverse()].join("L")}Z`).join("") : "";
  return [shape("path", { class: "band", d: band }), shape("path", { class: "line faint", d: path(steps.filter(isFaint)) }), shape("path", { class: "line", d: path(solid) })];
}

function drawValues({ points }, { top, x, y }) {
  const solid = points.filter((point) => !isThin(point.total));
  const candidates = (solid.length ? solid : points).filter((point) => point.share <= top);
  const highest = candidates.reduce((a, b) => (b.share > a.share ? b : a), candidates[0]);
  const labelled = [];
  for (const point of points.length > MOST_LABELS && highest ? [candidates.at(-1), highest, candidates[0]] : candidates) {
    if (labelled.every((other) => Math.abs(x(other.period) - x(point.period)) > 30)) labelled.push(point);
  }
  return labelled.map((point) => shape("text", { class: "value", x: Math.max(x(point.period), CHART.left + 2 * CHARACTER_WIDTH), y: Math.max(y(point.share) - 7, CHART.top + 2) }, percent(point.share)));
}

// A point is a link to its reviews. One that lies above the scale is a triangle at the top.
function drawPoints({ name, selection, points }, { top, step, x, y }, isAlone) {
  return points.map(({ period, count, total, share }) => {
    const [cx, cy] = [x(period), y(share)];
    const dot = share > top ? shape("path", { class: "dot beyond", d: `M${cx},${cy - 4}l3.5,6h-7z` }) : shape("circle", { class: "dot", cx, cy, r: points.length > MOST_DOTS ? 1.2 : 2.6 });
    const target = isAlone ? { y: CHART.top - 7, height: y(0) - CHART.top + 12 } : { y: cy - 6, height: 12 };
    const value = `${isAlone ? "" : `${isolated(name)}, `}${periodNames[period]}: ${describeShare(count, total)}`;
    const link = { href: addressOf({ ...selection, periods: [period, period] }), class: `point${isThin(total) ? " thin" : ""}`, tabindex: -1, "aria-label": value };
    return shape("a", link, shape("rect", { class: "target", x: cx - step / 2, width: step, ...target }), dot);
  });
}

// Tab stops once in a chart, and the arrow keys move between its points. `readout` shows the value of the point in hand.
function connectPoints(picture, readout) {
  const points = [...picture.querySelectorAll(".point")];
  const read = (point) => (readout.textContent = point.getAttribute("aria-label"));
  const choose = (chosen) => {
    for (const point of points) point.setAttribute("tabindex", point === chosen ? 0 : -1);
    read(chosen);
  };
  for (const [place, point] of points.entries()) {
    point.onpointerenter = () => read(point);
    point.onfocus = () => choose(point);
    point.onkeydown = (event) => {
      const next = points[{ ArrowLeft: place - 1, ArrowRight: place + 1, Home: 0, End: points.length - 1 }[event.key]];
      if (!next || event.altKey) return;
      event.preventDefault();
      next.focus();
    };
  }
  choose(points.findLast((point) => !point.classList.contains("thin")) ?? points.at(-1));
}

function drawFigures(title, series) {
  const details = make("details", { className: "figures on-screen" }, make("summary", {}, "All values"));
  const drawPeriod = (period) => {
    const cells = series.map(({ selection, points }) => {
      const { count, total } = points.find((point) => point.period === period) ?? {};
      return make("td", {}, total > 0 && opener({ ...selection, periods: [period, period] }, {}, `${percent(count / total)} of ${number(total)}`));
    });
    return drawRow(periodNames[period], cells);
  };
  details.ontoggle = () => {
    const periods = [...new Set(series.flatMap(({ points }) => points.map((point) => point.period)))].sort((a, b) => a - b);
    if (details.children.length === 1) details.append(drawTable(title, [data.trends.period, ...series.map(({ name }) => isolated(name))], periods.map(drawPeriod)));
  };
  return details;
}

function drawChart(scope, { topic, groups, changes }, lines) {
  const isGroups = groups.some((group, column) => group !== scope.filter.groups[column] && group !== NO_GROUP);
  const series = (lines && !isGroups ? lines : [{ name: "Share of reviews", groups }]).map((line) => countSeries(scope, line, topic));
  const isAlone = series.length === 1;
  const scale = scaleChart(series, scope.filter.periods ?? [0, periodNames.length - 1]);
  const title = [topic === null ? "Any complaint" : nameOf(topic), ...(isGroups ? describeFilter({ groups }) : [])].join(", ");
  const picture = shape(
    "svg",
    { viewBox: `0 0 ${CHART.width} ${CHART.height}`, role: "group", "aria-label": `${title}, by ${data.trends.period}` },
    drawChanges(changes, scale),
    drawAxes(scale),
    series.map((line, index) => shape("g", { class: `series series-${index}` }, drawLine(line, scale, isAlone), drawPoints(line, scale, isAlone))),
    isAlone ? drawValues(series[0], scale) : [],
  );
  const readout = make("p", { className: "readout on-screen" });
  connectPoints(picture, readout);
  return make("figure", {}, make("figcaption", {}, title), picture, readout, drawFigures(title, series));
}

// The charts with a change come first, unless it rests on few reviews. A change within a group gets a chart of that group.
function listCharts(scope) {
  const charts = new Map();
  const chartOf = (topic, groups) => {
    const key = `${topic} ${groups}`;
    if (!charts.has(key)) charts.set(key, { topic, groups, changes: [] });
    return charts.get(key);
  };
  const changes = data.trends.changes.filter((change) => scope.isAtMost(change.groups));
  for (const change of changes) if (!change.restsOnFew) chartOf(change.topic, change.groups);
  const common = scope.ranked("complaint").filter((line) => line.complaint >= CHARTED_COMPLAINTS);
  chartOf(null, scope.filter.groups);
  for (const { topic } of common.slice(0, CHARTS - 1)) chartOf(topic, scope.filter.groups);
  for (const change of changes) chartOf(change.topic, change.groups).changes.push(change);
  return [...charts.values()];
}

// Return a line for each of the largest groups of the column that the reader chose, or null for one line.
function listGroupLines(scope, dated) {
  const column = data.groups.findIndex((grouping) => grouping.column === address.get("lines"));
  if (column < 0) return null;
  const { names } = data.groups[column];
  const sizes = countBy(dated, store.reviews.group[column], names.length);
  const groups = chooseGroups([...names.keys()].filter((group) => sizes[group]), sizes, CHARTED_GROUPS);
  return groups.map((group) => ({ name: names[group], groups: inGroup(column, group) }));
}

function drawTrends(scope) {
  const dated = scope.reviewsOf({ periods: [0, periodNames.length - 1] });
  if (periodNames.length < 2 || !dated.length) return false;
  const lines = listGroupLines(scope, dated);
  const charts = make("div", { className: "charts" });
  const more = drawInSteps(charts, listCharts(scope), (chart) => drawChart(scope, chart, lines), { first: CHARTS, step: 30, noun: "chart" });
  const choices = [["", "One line"], ...data.groups.map(({ column }) => [column, `By ${column}`])];
  const key = ({ name }, index) => span("key", shape("svg", { class: `series series-${index}`, width: 26, height: 10 }, shape("path", { class: "line", d: "M0,5H26" })), isolated(name));
  return section(
    "trends",
    "Trends",
    drawFindingList(scope, data.trends.findings),
    scope.isFiltered && note("Changes were tested among all reviews and within whole groups. Clear the filter to see all of them."),
    data.groups.length > 0 && make("div", { className: "controls" }, drawMenu("Lines", "lines", choices)),
    lines && make("p", { className: "note legend" }, lines.map(key)),
    charts,
    more,
    note(
      `Each chart shows the share of a ${data.trends.period}'s reviews that complain, on a scale of its own. `,
      lines ? `It has a line for each of the largest groups, up to ${CHARTED_GROUPS}. ` : "The band is the 95% interval. ",
      `A hollow point has under ${data.minReviews} reviews, and a triangle is such a point above the scale.`,
    ),
  );
}
