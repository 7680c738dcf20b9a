// The list of changes, and a line chart for each complaint.

const CHART = { width: 300, height: 150, left: 36, right: 8, top: 8, bottom: 22 };
const COLOURS = ["#c2410c", "#1d6fb8", "#15803d", "#7e57a6", "#a16207", "#56616d"];
const DASHES = ["none", "7 2", "2 2", "9 2 2 2", "4 4", "1 3"];
const MIX = { colour: "#56616d", dash: "4 3" };
const TOPS = [0.01, 0.02, 0.04, 0.06, 0.1, 0.16, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1];
const MOST_POINTS = 60; // that are drawn as dots

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const styleOf = (index) => ({ colour: COLOURS[index], dash: DASHES[index] });
const stroke = ({ colour, dash }) => ({ fill: "none", stroke: colour, "stroke-dasharray": dash, "stroke-width": 1.6 });

// A line breaks at a period that has no review, and is faint where it touches a thin one.
function drawSeries({ name, counts, reviews }, style, x, y) {
  const [solid, faint, dots] = [[], [], []];
  for (const [period, total] of reviews.entries()) {
    if (!total) continue;
    const [cx, cy] = [x(period), y(counts[period] / total)];
    const before = reviews[period - 1];
    if (before) (isThin(before) || isThin(total) ? faint : solid).push(`M${x(period - 1)},${y(counts[period - 1] / before)}L${cx},${cy}`);
    if (style === MIX || (reviews.length > MOST_POINTS && (before || reviews[period + 1]))) continue;
    const title = shape("title", {}, `${isolated(name)}, ${data.trends.periods[period]}: ${describeShare(counts[period], total)}`);
    const look = isThin(total) ? { class: "thin-point", fill: "#fff", stroke: style.colour } : { fill: style.colour };
    dots.push(shape("circle", { cx, cy, r: 2.4, ...look }, title));
  }
  return [shape("path", { d: solid.join(""), ...stroke(style) }), shape("path", { d: faint.join(""), opacity: 0.35, ...stroke(style) }), ...dots];
}

function drawBand({ counts, reviews }, x, y) {
  const edges = reviews.map((total, period) => total && interval(counts[period], total).map((end) => `${x(period)},${y(end)}`));
  const parts = edges.map((now, period) => (now && edges[period - 1] ? `M${edges[period - 1].join("L")}L${now[1]}L${now[0]}Z` : ""));
  return shape("path", { d: parts.join(""), fill: COLOURS[0], opacity: 0.13 });
}

function drawAxes(top, x, y) {
  const { periods } = data.trends;
  const grid = [0, top / 2, top].flatMap((share) => [
    shape("path", { d: `M${CHART.left},${y(share)}H${CHART.width - CHART.right}`, stroke: "#d5dae0" }),
    shape("text", { x: CHART.left - 5, y: y(share) + 4, "text-anchor": "end" }, `${+(100 * share).toFixed(1)}%`),
  ]);
  const last = periods.length - 1;
  const ticks = [[0, "start"], ...(last > 3 ? [[Math.round(last / 2), "middle"]] : []), [last, "end"]];
  const marks = shape("path", { d: ticks.map(([period]) => `M${x(period)},${y(0)}v5`).join(""), stroke: "#56616d" });
  return [...grid, marks, ...ticks.map(([period, anchor]) => shape("text", { x: x(period), y: CHART.height - 5, "text-anchor": anchor }, periods[period]))];
}

function drawFigures(title, lines) {
  const rows = data.trends.periods.map((name, period) => {
    const cells = lines.map(({ counts, reviews }) =>
      make("td", { className: isThin(reviews[period]) ? "thin" : "" }, `${number(counts[period])} of ${number(reviews[period])}`),
    );
    return make("tr", {}, make("th", { scope: "row" }, name), ...cells);
  });
  return [drawTable(title, [data.trends.period, ...lines.map((line) => line.name)], rows)];
}

// The scale holds every point. The interval of a thin period among others may run beyond it.
function drawChart(chart, chosen) {
  const { series, periods } = data.trends;
  const lines = chosen.map((index) => ({ ...series[index], counts: chart.counts[index] }));
  const isAll = lines[0].column === null;
  const points = lines.flatMap(({ counts, reviews }) => reviews.flatMap((total, period) => (total ? [[counts[period], total]] : [])));
  const allThin = points.every(([, total]) => isThin(total));
  const highs = points.map(([count, total]) => (isAll && (allThin || !isThin(total)) ? interval(count, total)[1] : count / total));
  const top = TOPS.find((share) => share >= Math.max(...highs)) ?? 1;
  const x = (period) => +(CHART.left + ((CHART.width - CHART.left - CHART.right) * period) / (periods.length - 1)).toFixed(1);
  const y = (share) => +(CHART.top + (CHART.height - CHART.top - CHART.bottom) * (1 - Math.min(share / top, 1))).toFixed(1);
  const picture = shape(
    "svg",
    { viewBox: `0 0 ${CHART.width} ${CHART.height}`, role: "img", "aria-label": `${chart.title}, by ${data.trends.period}` },
    ...drawAxes(top, x, y),
    ...(isAll ? [drawBand(lines[0], x, y)] : []),
    ...(isAll && chart.expected ? drawSeries({ ...lines[0], counts: chart.expected }, MIX, x, y) : []),
    ...lines.flatMap((line, index) => drawSeries(line, styleOf(index), x, y)),
  );
  const figures = drawDetails("figures on-screen", ["Figures"], () => drawFigures(chart.title, lines));
  return make("figure", {}, make("figcaption", {}, chart.title), picture, figures);
}

function drawCharts() {
  const { series, charts, period } = data.trends;
  const column = data.groups[byId("trend-lines").selectedIndex - 1]?.column ?? null;
  const chosen = series.flatMap((line, index) => (line.column === column ? [index] : []));
  const key = (style, name) => span("key", shape("svg", { width: 26, height: 10 }, shape("path", { d: "M0,5H26", ...stroke(style) })), make("bdi", {}, name));
  const hasThin = chosen.some((index) => series[index].reviews.some((total) => total && isThin(total)));
  byId("trend-legend").replaceChildren(
    ...chosen.map((index, place) => key(styleOf(place), column === null ? `Share of the ${period}'s reviews, with its 95% interval` : series[index].name)),
    ...(column === null && data.groups.length ? [key(MIX, "What the mix of groups alone would give")] : []),
    ...(hasThin ? [span("key", `Faint, with hollow points: under ${data.thin} reviews`)] : []),
    span("key", "Each chart has its own scale"),
  );
  byId("charts").replaceChildren(...charts.map((chart) => drawChart(chart, chosen)));
}

function setUpTrends() {
  const { changes, fromMix, tested } = data.trends;
  const columns = data.groups.map(({ column }) => isolated(column));
  byId("trends").hidden = false;
  byId("changes").append(...changes.map((text) => make("li", {}, text)), ...fromMix.map((text) => make("li", { className: "mix" }, `Not within the groups: ${text}`)));
  byId("trend-method").textContent =
    `Tested: any complaint, and the ${counted(tested, "topic")} with enough complaints, allowing for the number of tests. ` +
    (columns.length
      ? `The shares of a change are at the same mix of ${columns.join(" and ")}, so they may differ from the charts.`
      : "No groups were given, so a change may come from a changing mix of products.");
  byId("trend-lines").append(make("option", {}, "All reviews"), ...columns.map((column) => make("option", {}, `By ${column}`)));
  byId("lines-label").hidden = !columns.length;
  byId("trend-lines").oninput = drawCharts;
  drawCharts();
}
