// For each column of --group_by: its findings, a line for each group, and each theme's share in each group.

const FINDINGS_AT_FIRST = 4;
const GROUPS_AT_FIRST = 12;
const GROUPS_SIDE_BY_SIDE = 8;
const THEMES_COMPARED = { complaint: 12, praise: 6, request: 4 }; // with any other in which a group differs
const VERDICT_MARKS = { more: "\u25b2", less: "\u25bc", "talked more": "\u25b3", "talked less": "\u25bd" };
const VERDICT_WORDS = {
  more: "more than in the other groups",
  less: "less than in the other groups",
  "talked more": "more than in the other groups, but both complaints and praise are, so the subject may just come up more",
  "talked less": "less than in the other groups, but both complaints and praise are, so the subject may just come up less",
  same: "within chance of the other groups",
};

// Return null under a filter, as the groups were compared on all their reviews.
function verdictOf(scope, { kind, topic }, column, group) {
  if (!scope.isAtMost(inGroup(column, group))) return null;
  return data.groups[column].verdicts[kind]?.[topic]?.[group] ?? "untested";
}

// Return the `most` groups that matter, in their own order: those in `named`, and then the largest.
function chooseGroups(groups, sizes, most, named = new Set()) {
  const chosen = new Set([...groups].sort((a, b) => named.has(b) - named.has(a) || sizes[b] - sizes[a]).slice(0, most));
  return groups.filter((group) => chosen.has(group));
}

// Draw the `chosen` groups, with a button that puts all `groups` in their place.
function drawChosen(chosen, groups, verb, draw) {
  const parent = make("div", {}, draw(chosen));
  const all = counted(groups.length, "group");
  const showAll = () => {
    parent.replaceChildren(...[draw(groups)].flat());
    parent.firstChild.focus();
  };
  if (chosen.length < groups.length) parent.append(drawMore(`${verb} all ${all}`, chosen.length, all, showAll));
  return parent;
}

// Each topic counts once in a review, and a review whose complaints have no theme counts as one, as in tally.py.
function countComplaints(scope) {
  const counts = new Array(data.reviews).fill(0);
  for (const { topic } of scope.ranked("complaint")) for (const review of scope.reviewsOf({ kind: "complaint", topic })) counts[review]++;
  for (const review of scope.reviewsOf({ kind: "complaint" })) counts[review] ||= 1;
  return counts;
}

function drawGroupTotals(scope, column, groups, sizes) {
  const { column: name, names } = data.groups[column];
  const kinds = kindsInReport();
  const counts = kinds.map((kind) => countBy(scope.reviewsOf({ kind }), store.reviews.group[column], names.length));
  const complaints = countComplaints(scope);
  const drawGroup = (group) => {
    const within = { groups: inGroup(column, group) };
    const reviews = scope.reviewsOf(within);
    const mean = make("td", {}, opener({ kind: "complaint", ...within }, {}, (sum(reviews.map((review) => complaints[review])) / reviews.length).toFixed(2)));
    const stars = data.stars !== null && make("td", {}, opener(within, {}, meanStars(reviews)?.toFixed(1) ?? "\u2013"));
    const shares = kinds.map((kind, index) => drawShareCell({ kind, ...within }, counts[index][group], sizes[group]));
    return drawRow(isolated(names[group]), make("td", {}, opener(within, {}, number(sizes[group]))), stars, mean, shares);
  };
  const headings = { complaint: "With a complaint", praise: "With praise", request: "With a request" };
  const columns = [name, "Reviews", data.stars !== null && "Mean stars", "Complaints per review", ...kinds.map((kind) => headings[kind])];
  return drawTable(`By ${name}`, columns, groups.map(drawGroup));
}

function drawComparison(scope, column, groups, sizes) {
  const { column: name, names } = data.groups[column];
  const drawLine = (selection) => {
    const counts = countBy(scope.reviewsOf(selection), store.reviews.group[column], names.length);
    const cells = groups.map((group) => {
      const verdict = verdictOf(scope, selection, column, group);
      const mark = verdict in VERDICT_MARKS && make("span", { className: "verdict", role: "img", ariaLabel: VERDICT_WORDS[verdict] }, VERDICT_MARKS[verdict]);
      const cell = drawShareCell({ ...selection, groups: inGroup(column, group) }, counts[group], sizes[group], mark);
      if (verdict) cell.dataset.verdict = verdict;
      return cell;
    });
    return drawRow(nameOf(selection.topic), cells);
  };
  const bodies = kindsInReport().flatMap((kind) => {
    const differs = (topic) => groups.some((group) => verdictOf(scope, { kind, topic }, column, group) in VERDICT_MARKS);
    const lines = scope.ranked(kind).filter(({ topic }, place) => place < THEMES_COMPARED[kind] || differs(topic));
    const heading = make("tr", { className: `kind ${kind}` }, make("th", { scope: "rowgroup", colSpan: groups.length + 1 }, span("", KIND_NAMES[kind])));
    return lines.length ? [[heading, ...lines.map(({ topic }) => drawLine({ kind, topic }))]] : [];
  });
  const table = drawTable(`Each ${NOUN} by ${name}`, ["Share of the group's reviews", ...groups.map((group) => isolated(names[group]))], ...bodies);
  table.classList.add("comparison");
  return table;
}

function describeVerdicts(scope, column, group) {
  if (!scope.isAtMost(inGroup(column, group))) return "The groups were compared on all their reviews, so the verdicts do not show under this filter.";
  const { more, less } = VERDICT_MARKS;
  const hasTalk = Object.values(data.groups[column].verdicts).some((topics) => Object.values(topics).flat().some((verdict) => verdict.startsWith("talked")));
  return [
    `${more} is more than in the other groups and ${less} is less, beyond chance.`,
    hasTalk ? "A mark is hollow where complaints and praise go the same way, so the subject may just come up more or less." : "",
    "A plain figure is within chance of the other groups, and one in italics was not compared, for lack of reviews or of a name.",
  ].join(" ");
}

function drawGrouping(scope, { column: name, names, order, findings }, column) {
  const sizes = countBy(scope.reviews, store.reviews.group[column], names.length);
  const groups = order.filter((group) => sizes[group]);
  const named = new Set(findings.map(({ selection }) => selection?.groups[column]));
  const drawTotals = (some) => drawGroupTotals(scope, column, some, sizes);
  const drawComparisons = (some) =>
    some.flatMap((_, start) => (start % GROUPS_SIDE_BY_SIDE ? [] : [drawComparison(scope, column, some.slice(start, start + GROUPS_SIDE_BY_SIDE), sizes)]));
  return make(
    "section",
    { className: "grouping" },
    make("h2", {}, `By ${isolated(name)}`),
    drawFindingList(scope, findings, FINDINGS_AT_FIRST),
    drawChosen(chooseGroups(groups, sizes, GROUPS_AT_FIRST, named), groups, "Show", drawTotals),
    scope.lines.length > 0 && [
      drawChosen(chooseGroups(groups, sizes, GROUPS_SIDE_BY_SIDE, named), groups, "Compare", drawComparisons),
      note(describeVerdicts(scope, column, groups[0])),
    ],
  );
}
