// The findings, each with a link to its reviews.

const FINDING_HEADINGS = { fix: "Complaints", requests: "Requests", totals: "Overall", praise: "Praise", groups: "Groups", trends: "Trends" };
const COMPLAINTS_NAMED = 3;

// A complaint that fell to nothing opens its reviews of the other periods.
function drawFinding(scope, { text, selection: own }) {
  const selection = own && !scope.reviewsOf(own).length ? { ...own, periods: null } : own;
  const count = selection ? scope.reviewsOf(selection).length : 0;
  return make("li", { className: "finding" }, span("", text), " ", count > 0 && readLink(selection, count));
}

// Return the tested findings that are about exactly the scope's reviews: all of them, or those of the chosen group.
function applying(scope, findings) {
  return findings.filter(({ selection }) => scope.isAtMost(selection?.groups ?? []));
}

function drawFindingList(scope, findings, first = Infinity) {
  const list = make("ul", { className: "findings" });
  return [list, drawInSteps(list, applying(scope, findings), (finding) => drawFinding(scope, finding), { first, noun: "finding" })];
}

// Return what can be said of filtered reviews by counting alone.
function countFindings(scope) {
  const share = (count) => `${percent(count / scope.size)} of these reviews`;
  const leading = (section, kind, most, verb) =>
    scope.ranked(kind).slice(0, most).map((line) => {
      const name = quoted(store.topics[line.topic].name);
      return { section, text: `${share(line[kind])} ${verb} ${name}.`, selection: { kind, topic: line.topic } };
    });
  const complaining = scope.reviewsOf({ kind: "complaint" }).length;
  const stars = meanStars(scope.reviews);
  const rated = stars === null ? "" : `The mean rating is ${describeStars(stars)}. `;
  return [
    ...leading("fix", "complaint", COMPLAINTS_NAMED, "complain of"),
    ...leading("requests", "request", 1, "have a request about"),
    { section: "totals", text: `${rated}${share(complaining)} have a complaint.`, selection: { kind: "complaint" } },
    ...leading("praise", "praise", 1, "praise"),
  ];
}

function drawFindings(scope) {
  const tested = () => applying(scope, [...data.groups.flatMap((grouping) => grouping.findings), ...(data.trends?.findings ?? [])]);
  const findings = scope.isFiltered ? [...countFindings(scope), ...tested()] : data.findings;
  const parts = Object.entries(FINDING_HEADINGS).flatMap(([section, heading]) => {
    const own = findings.filter((finding) => finding.section === section).slice(0, scope.isFiltered ? COMPLAINTS_NAMED : Infinity);
    return own.length ? [make("div", { className: section }, make("h2", {}, heading), make("ul", {}, own.map((finding) => drawFinding(scope, finding))))] : [];
  });
  return make("section", { id: "findings", ariaLabel: "Findings" }, parts);
}
