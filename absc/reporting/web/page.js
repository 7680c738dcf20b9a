// Draws the page.

function describeSource() {
  const periods = data.trends?.periods ?? [];
  const dates = periods.length ? `, ${[...new Set([periods[0], periods.at(-1)])].join(" to ")}` : "";
  const scale = data.scale === null ? "" : ` of ${data.scale}`;
  const stars = data.stars === null ? "" : `, with ${data.stars.toFixed(1)}${scale} stars on average`;
  return `${counted(data.reviews, "review")} in ${isolated(data.source)}${dates}${stars}.`;
}

// Paper cannot be opened, so it gets the main sentences and every group.
function setUpPrinting() {
  let [opened, shown] = [[], []];
  window.onbeforeprint = () => {
    opened = [...document.querySelectorAll(".entry:not([open])")];
    shown = [...document.querySelectorAll("tr[hidden]")];
    for (const entry of opened) entry.fill();
    for (const entry of opened) entry.open = true;
    for (const row of shown) row.hidden = false;
  };
  window.onafterprint = () => {
    for (const entry of opened) entry.open = false;
    for (const row of shown) row.hidden = true;
  };
}

document.title += `: ${data.source}`;
byId("summary").textContent = describeSource();
byId("notes").textContent = data.notes.join(" ");
byId("findings").append(...data.findings.map((text) => make("li", {}, text)));
byId("stars-note").hidden = data.stars === null;
drawMain("complaints", data.negative);
drawMain("praise", data.positive);
byId("groups").append(...data.groups.map(drawGroups));
if (data.trends?.periods.length > 1) setUpTrends();
setUpTopics();
setUpPrinting();
