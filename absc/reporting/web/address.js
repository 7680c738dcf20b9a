// Keeps the filters and the opened reviews in the address, as in #search=refund&by.shop=North&open=complaint&topic=3.

const OPENED = "open."; // begins the parameters that narrow the opened reviews, and not the page
const hasAddress = location.protocol !== "about:"; // a notebook's frame has none, so its state lasts only until a reload
let address = new URLSearchParams(hasAddress ? location.hash.slice(1) : "");

const groupKey = (column) => `by.${data.groups[column].column}`;

// Names that the report does not have are ignored.
function readFilter(prefix = "") {
  const groups = data.groups.map(({ names }, column) => names.indexOf(address.get(prefix + groupKey(column))));
  const [first, last] = ["from", "to"].map((key) => periodNames.indexOf(address.get(prefix + key)));
  const periods = first < 0 && last < 0 ? null : [Math.max(first, 0), last < 0 ? periodNames.length - 1 : last];
  return { search: address.get(`${prefix}search`) ?? "", groups, periods };
}

function readSelection() {
  if (!address.has("open")) return null;
  const named = address.get("topic");
  const topic = /^\d+$/.test(named) ? Number(named) : named;
  return store.byTopic.has(topic) ? { ...readFilter(OPENED), kind: KINDS.find((kind) => kind === address.get("open")) ?? null, topic } : null;
}

// Return the present address with no reviews open, and with `changes`. An empty value removes its parameter.
function changedAddress(changes = {}) {
  const changed = new URLSearchParams([...address].filter(([key]) => !["open", "topic"].includes(key) && !key.startsWith(OPENED)));
  for (const [key, value] of Object.entries(changes)) {
    if ((value ?? "") === "") changed.delete(key);
    else changed.set(key, value);
  }
  return `#${changed}`;
}

function addressOf({ kind, topic, groups = [], periods }) {
  const within = groups.map((group, column) => [OPENED + groupKey(column), data.groups[column].names[group]]);
  const [from, to] = (periods ?? []).map((period) => periodNames[period]);
  return changedAddress({ open: kind ?? "all", topic, ...Object.fromEntries(within), [`${OPENED}from`]: from, [`${OPENED}to`]: to });
}

function goTo(hash, { replace = false } = {}) {
  const wanted = new URLSearchParams(hash.slice(1));
  if (`${wanted}` === `${address}`) return;
  address = wanted;
  if (hasAddress) history[replace ? "replaceState" : "pushState"](null, "", hash);
  show();
}

function followLinks() {
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a");
    if (!link || (hasAddress && (event.ctrlKey || event.metaKey || event.shiftKey))) return;
    event.preventDefault();
    goTo(link.getAttribute("href"));
  });
  window.onpopstate = () => {
    address = new URLSearchParams(location.hash.slice(1));
    show();
  };
}
