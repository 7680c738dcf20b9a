// The filters at the top, and the page that follows from the address.

const TYPING_PAUSE = 250; // milliseconds
let drawn = { address: null, scope: null };

function describeSource() {
  const dates = periodNames.length ? `, ${[...new Set([periodNames[0], periodNames.at(-1)])].join(" to ")}` : "";
  const stars = data.stars === null ? "" : `, with ${describeStars(meanStars(store.everyReview))} on average`;
  return `${counted(data.reviews, "review")} in ${isolated(data.source)}${dates}${stars}.`;
}

function describeScope(scope) {
  const { filter, size, isFiltered } = scope;
  if (!isFiltered) return "";
  const sentences = [`Filtered to ${describeCount(size, data.reviews)}, ${describeFilter(filter).join(", ")}.`];
  if (scope.unsearched) sentences.push(describeUnsearched(scope));
  if (size && isThin(size)) sentences.push("Shares of so few are not reliable.");
  return sentences.join(" ");
}

function drawNoReviews({ terms }) {
  return make("p", { className: "empty" }, terms.length ? "The search takes whole words, and a review must have all of them. Try fewer words, or another form, such as the plural." : "Try another group or period.");
}

function drawReport(scope) {
  const status = describeScope(scope);
  byId("status").textContent = status;
  document.documentElement.style.setProperty("--filter", `"${CSS.escape(status)}"`); // heads each printed page
  const links = [scope.size > 0 && readLink({}, scope.size), scope.isFiltered && make("a", { href: "#", className: "on-screen" }, "Clear the filter")];
  byId("scope-links").replaceChildren(...links.filter(Boolean));
  byId("filters").classList.toggle("active", scope.isFiltered);
  const drawGroups = () => data.groups.map((grouping, column) => drawGrouping(scope, grouping, column));
  const parts = scope.size ? [drawMatches, drawFindings, drawComplaints, drawRequestsAndPraise, drawGroups, drawTrends, drawAllThemes] : [drawNoReviews];
  byId("report").replaceChildren(...parts.flatMap((draw) => draw(scope)).filter(Boolean));
}

// A menu that was drawn anew keeps the focus, and its place on the screen.
function refocus(name, top) {
  const [menu] = document.getElementsByName(name);
  (menu ?? byId("filters")).focus({ preventScroll: true });
  if (menu) scrollBy(0, menu.getBoundingClientRect().top - top);
}

// Opening and closing reviews leaves the page below as it is, with its place, its focus and its unfolded lists.
function show() {
  if (drawn.address !== changedAddress()) {
    const focused = document.activeElement;
    const { top } = focused.getBoundingClientRect();
    drawn = { address: changedAddress(), scope: new Scope(readFilter()) };
    drawReport(drawn.scope);
    for (const menu of byId("controls").querySelectorAll("select")) menu.selectedIndex = Math.max([...menu.options].findIndex(({ value }) => value === address.get(menu.name)), 0);
    if (byId("search").value.trim() !== drawn.scope.filter.search) byId("search").value = drawn.scope.filter.search;
    if (!focused.isConnected) refocus(focused.name, top);
  }
  showPanel(drawn.scope, readSelection());
}

// All that is typed in one go is one step for Back.
function setUpSearch() {
  const search = byId("search");
  let [timer, typed] = [null, null];
  const apply = () => {
    clearTimeout(timer);
    if (search.value.trim() === readFilter().search) return;
    goTo(changedAddress({ search: search.value.trim() }), { replace: typed === `${address}` });
    typed = `${address}`;
  };
  search.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(apply, TYPING_PAUSE);
  };
  search.onchange = () => {
    apply();
    typed = null;
  };
}

// Choosing a start after the end, or an end before the start, moves the other with it.
function drawPeriodMenus() {
  const periods = periodNames.map((name) => [name, name]);
  const labels = [drawMenu("From", "from", [["", "Start"], ...periods]), drawMenu("To", "to", [["", "End"], ...periods])];
  const [from, to] = labels.map((label) => label.control);
  from.onchange = to.onchange = ({ target }) => {
    if (to.selectedIndex && from.selectedIndex > to.selectedIndex) from.value = to.value = target.value;
    goTo(changedAddress({ from: from.value, to: to.value }));
  };
  return make("div", { className: "periods" }, labels);
}

function setUpFilters() {
  const groupMenus = data.groups.map(({ column, names }, index) => drawMenu(column, groupKey(index), [["", "All"], ...names.map((name) => [name, name])]));
  byId("controls").append(...groupMenus, periodNames.length > 1 ? drawPeriodMenus() : "");
  Object.assign(byId("filters"), { hidden: false, tabIndex: -1 });
  setUpSearch();
}

async function start() {
  document.title += `: ${data.source}`;
  await loadStore();
  byId("summary").replaceChildren(describeSource(), span("on-screen", " Each figure opens its reviews."));
  byId("notes").append(...data.notes.map((text) => make("li", {}, text)));
  document.querySelector("footer").hidden = false;
  setUpFilters();
  setUpPanel();
  followLinks();
  show();
  document.querySelector("main").ariaBusy = "false";
}

start();
