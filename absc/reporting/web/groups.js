// A table for each column of --group_by.

const GROUPS_AT_FIRST = 12;
const MARKS = { complaints: "\u25b2", talk: "\u25b3" };

// A cell is the darker the larger its share. Thin ones stay pale.
function drawCell(count, row, darkest, standsOut) {
  const share = count / row.reviews;
  const text = isThin(row.reviews) ? `${count} of ${row.reviews}` : percent(share);
  const cell = make("td", { title: describeShare(count, row.reviews), className: standsOut === "complaints" ? "stands-out" : "" }, standsOut ? `${MARKS[standsOut]} ${text}` : text);
  if (!isThin(row.reviews)) cell.style.background = `rgb(194 65 12 / ${(0.4 * share) / darkest})`;
  return cell;
}

function drawGroups({ column, verdict, topics, rows }) {
  const solid = rows.filter((row) => !isThin(row.reviews));
  const darkest = Math.max(0.01, ...solid.flatMap((row) => row.counts.map((count) => count / row.reviews)));
  const full = Math.max(0.01, ...(solid.length ? solid : rows).map((row) => row.mean + row.margin));
  const lines = rows.map((row, index) => {
    const range = [Math.max(row.mean - row.margin, 0), row.mean + row.margin];
    const title = `likely ${range.map((end) => end.toFixed(2)).join(" to ")}`;
    const mean = span("share", span("figure", row.mean.toFixed(2)), drawBar("complaints", row.mean, range, full));
    return make(
      "tr",
      { className: isThin(row.reviews) ? "thin" : "", hidden: index >= GROUPS_AT_FIRST },
      make("th", { scope: "row" }, make("bdi", {}, row.name)),
      make("td", {}, number(row.reviews)),
      make("td", { title, className: "mean" }, mean),
      make("td", { title: describeShare(row.complaining, row.reviews) }, percent(row.complaining / row.reviews)),
      data.stars === null ? null : make("td", {}, row.stars?.toFixed(1) ?? ""),
      ...row.counts.map((count, topic) => drawCell(count, row, darkest, row.standsOut[topic])),
    );
  });
  const headings = [column, "Reviews", "Complaints per review", "With a complaint", ...(data.stars === null ? [] : ["Stars"])];
  const table = drawTable(`By ${column}`, [...headings, ...topics.map(nameOf)], lines);
  const more = make("button", { className: "link on-screen", hidden: rows.length <= GROUPS_AT_FIRST }, `Show all ${rows.length}`);
  more.onclick = () => {
    for (const line of lines) line.hidden = false;
    table.focus();
    more.remove();
  };
  const key = [
    "Under a topic stands the share of the group's reviews that complain of it. Longer reviews tend to hold more complaints.",
    rows.some((row) => row.standsOut.includes("complaints")) ? ` ${MARKS.complaints} is more than in the other groups, beyond chance.` : "",
    rows.some((row) => row.standsOut.includes("talk")) ? ` ${MARKS.talk} is more complaints but also more praise, so the group may only talk of it more.` : "",
    solid.length < rows.length ? ` Hatched groups have under ${data.thin} reviews, too few to rely on.` : "",
  ];
  return make("section", { className: "groups" }, make("h2", {}, `By ${isolated(column)}`), make("p", {}, verdict), table, more, quiet(...key));
}
