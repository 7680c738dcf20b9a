// Whole reviews, with their passages marked: in the panel that every figure opens, and under the search.

const REVIEWS_AT_ONCE = 200;
const MATCHES_SHOWN = 3;
const LONG_MATCH = 500; // characters, beyond which a review would push the figures off the screen

function listPassages(review) {
  const first = store.reviews.firstMention[review];
  return store.records[review].passages.map(([text, start, end], index) => ({ mention: first + index, text, start, end }));
}

// Offsets count code points, as a spread string does. An index into the string would count an emoji twice.
function passageOf(mention) {
  const review = store.mentions.review[mention];
  const { text, start, end } = listPassages(review).find((passage) => passage.mention === mention);
  return withoutDirectionMarks([...store.records[review].content.texts[text][1]].slice(start, end).join(""));
}

// Return the stretches of `values` that are equal, each with its start and its end.
function listRuns(values, start = 0, end = values.length) {
  const runs = [];
  for (let place = start; place < end; place++) {
    if (place === start || values[place] !== values[place - 1]) runs.push({ value: values[place], start: place });
    runs.at(-1).end = place + 1;
  }
  return runs;
}

function drawText(text, passages, terms) {
  const characters = [...text];
  const kinds = characters.map(() => null);
  for (const { kind, start, end } of passages) kinds.fill(kind, start, end);
  const found = findTerms(characters, terms);
  const isFound = characters.map((_, place) => found.has(place));
  const parts = listRuns(kinds).map(({ value: kind, start, end }) => {
    const words = listRuns(isFound, start, end).map((run) => {
      const part = withoutDirectionMarks(characters.slice(run.start, run.end).join(""));
      return run.value ? make("b", {}, part) : part;
    });
    return kind === null ? words : make("mark", { className: kind }, words);
  });
  return make("p", { className: "text", dir: "auto" }, ...parts);
}

// A selection of whole groups or periods has no passages to mark.
function drawReview(review, selection, terms) {
  const { content, date, groups } = store.records[review];
  const stars = store.reviews.stars[review];
  const isMarked = selection.kind || (selection.topic ?? null) !== null;
  const passages = listPassages(review)
    .filter(({ mention }) => isMarked && isSelected(mention, selection))
    .map((passage) => ({ ...passage, kind: selection.kind ?? KINDS.find((kind) => isSelected(passage.mention, { kind })) ?? "neutral" }));
  const facts = make(
    "p",
    { className: "facts" },
    stars !== null && span("stars", `${+stars.toFixed(1)} \u2605`),
    date !== null && make("time", {}, date),
    groups.map((name, column) => span("group", `${isolated(data.groups[column].column)}: ${isolated(name)}`)),
  );
  const texts = content.texts.flatMap(([column, text], index) => [
    data.textColumns.length > 1 && make("p", { className: "column" }, isolated(data.textColumns[column])),
    drawText(text, passages.filter((passage) => passage.text === index), terms),
  ]);
  return make("li", { className: "review" }, facts, texts);
}

// Return those of `reviews` whose text is in the page, with the newest first.
function readable(reviews) {
  const dateOf = (review) => store.records[review].date ?? "";
  return reviews.filter((review) => store.records[review]).sort((a, b) => (dateOf(a) < dateOf(b)) - (dateOf(a) > dateOf(b)));
}

function drawMatches(scope) {
  if (!scope.terms.length) return false;
  const isLong = (review) => store.records[review].content.folded.length > LONG_MATCH;
  const first = readable(scope.reviews).sort((a, b) => isLong(a) - isLong(b)).slice(0, MATCHES_SHOWN).map((review) => drawReview(review, {}, scope.terms));
  return section("matches", "Matching reviews", make("ol", { className: "reviews" }, first), scope.size > MATCHES_SHOWN && make("p", {}, readLink({}, scope.size)));
}

function describeUnsearched({ searched, unsearched }) {
  return `The search covers the ${counted(searched.length, "review")} whose text fits into this page, and not the other ${number(unsearched)}.`;
}

function describeOpened(scope, selection, reviews) {
  const total = narrow(scope.reviews, selection).length;
  const groups = selection.groups.map((group, column) => (group === NO_GROUP ? scope.filter.groups[column] : group));
  const conditions = describeFilter({ search: scope.filter.search, groups, periods: selection.periods ?? scope.filter.periods }).map((words) => ` ${words}`).join(",");
  const among = conditions ? `the ${number(total)}${conditions}` : `all ${number(total)}`;
  const isShare = total > 0 && (selection.kind !== null || selection.topic !== null);
  const stars = meanStars(reviews);
  const column = groups.findIndex((group) => group !== NO_GROUP);
  const isCompared = column >= 0 && selection.kind && Number.isInteger(selection.topic) && !selection.periods;
  const verdict = isCompared && verdictOf(scope, selection, column, groups[column]);
  return [
    isShare ? `${counted(reviews.length, "review")}, or ${percent(reviews.length / total)} of ${among}` : `${counted(reviews.length, "review")}${conditions}.`,
    isShare && `(95% interval: ${interval(reviews.length, total).map(percent).join(" to ")}).`,
    verdict && (verdict === "untested" ? "It was not compared with the other groups." : `That is ${VERDICT_WORDS[verdict]}.`),
    stars !== null && `Their mean rating is ${describeStars(stars)}.`,
  ].filter(Boolean).join(" ");
}

function showPanel(scope, selection) {
  const panel = byId("panel");
  if (!selection) return panel.close();
  const reviews = scope.reviewsOf(selection);
  const shown = readable(reviews);
  const spellings = store.topics[selection.topic]?.spellings ?? [];
  const list = make("ol", { className: "reviews" });
  const more = drawInSteps(list, shown, (review) => drawReview(review, selection, scope.terms), { first: REVIEWS_AT_ONCE, step: REVIEWS_AT_ONCE, noun: "review" });
  const head = make(
    "div",
    { className: "opened" },
    make("p", { id: "panel-count" }, describeOpened(scope, selection, reviews)),
    shown.length < reviews.length && make("p", { id: "panel-cut" }, `The page has room for the text of ${number(shown.length)} of ${number(reviews.length)}. The file of predictions has them all.`),
    scope.unsearched > 0 && note(describeUnsearched(scope)),
    spellings.length > 1 && note(`Written as: ${spellings.map(isolated).join(", ")}`),
  );
  byId("panel-title").textContent = describeSelection(selection);
  byId("panel-body").replaceChildren(head, list, more);
  if (!panel.open) panel.showModal();
  byId("panel-body").scrollTop = 0;
}

function setUpPanel() {
  const panel = byId("panel");
  const close = () => goTo(changedAddress());
  byId("close").onclick = panel.oncancel = close;
  panel.onclick = (event) => {
    if (event.target === panel && getSelection().isCollapsed) close(); // on the backdrop, and not at the end of selecting text
  };
}
