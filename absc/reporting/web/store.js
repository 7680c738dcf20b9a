// Unpacks the reviews, and counts them. absc/reporting/page_reviews.py describes the format.

const data = JSON.parse(document.getElementById("data").textContent);
const KINDS = ["complaint", "praise", "request"];
const FLAGS = { complaint: 1, praise: 2, request: 4, implicit: 8, verdict: 16 };
const NO_TOPIC = -1;
const NO_GROUP = -1;
const periodNames = data.trends?.periods ?? [];

// `reviews` and `mentions` hold an array for each field. Only the reviews whose text fitted into the page have a record.
const store = { reviews: null, mentions: null, topics: [], phrases: [], records: [], byTopic: new Map(), everyReview: [], searchable: [] };

// Sets of mentions that can be counted and opened as a topic can.
const MENTION_SETS = {
  themed: (topic) => topic !== NO_TOPIC,
  unthemed: (topic, flags) => topic === NO_TOPIC && !(flags & FLAGS.verdict),
  verdict: (topic, flags) => topic === NO_TOPIC && flags & FLAGS.verdict,
  implicit: (topic, flags) => flags & FLAGS.implicit,
};

async function unpack(packed) {
  const binary = atob(packed);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

async function loadStore() {
  const [counts, ...batches] = await Promise.all([data.counts, ...data.texts].map(unpack));
  const { reviews, mentions } = Object.assign(store, counts);
  store.everyReview = reviews.mentions.map((_, review) => review);
  mentions.review = [];
  reviews.firstMention = reviews.mentions.map((count, review) => {
    for (let added = 0; added < count; added++) mentions.review.push(review);
    return mentions.review.length - count;
  });
  const everyMention = mentions.review.map((_, mention) => mention);
  store.byTopic = new Map([[null, everyMention], ...store.topics.map((_, topic) => [topic, []])]);
  for (const mention of everyMention) store.byTopic.get(mentions.topic[mention])?.push(mention);
  for (const topic of Object.keys(MENTION_SETS)) store.byTopic.set(topic, everyMention.filter((mention) => isSelected(mention, { topic })));

  store.records = store.everyReview.map(() => null);
  for (const [texts, copies] of batches.flat()) {
    const content = { texts };
    for (const [review, date, groups, passages] of copies) store.records[review] = { content, date, groups, passages };
  }
  store.searchable = store.everyReview.filter((review) => store.records[review]);
}

// A selection has a `kind` and a `topic`, of which either may be null for any. Its `groups` and `periods` are a filter's.
function isSelected(mention, { kind = null, topic = null }) {
  const [own, flags] = [store.mentions.topic[mention], store.mentions.flags[mention]];
  if (kind !== null && !(flags & FLAGS[kind])) return false;
  return topic === null || (typeof topic === "string" ? Boolean(MENTION_SETS[topic](own, flags)) : own === topic);
}

function narrow(reviews, { groups = [], periods = null }) {
  const { period, group } = store.reviews;
  let kept = periods ? reviews.filter((review) => periods[0] <= period[review] && period[review] <= periods[1]) : reviews;
  for (const [column, wanted] of groups.entries()) if (wanted !== NO_GROUP) kept = kept.filter((review) => group[column][review] === wanted);
  return kept;
}

const inGroup = (column, group) => data.groups.map((_, index) => (index === column ? group : NO_GROUP));

// The reviews that the filters at the top let through.
class Scope {
  constructor(filter) {
    this.filter = filter;
    this.terms = parseSearch(filter.search);
    this.searched = narrow(this.terms.length ? store.searchable : store.everyReview, filter);
    this.reviews = this.terms.length ? this.searched.filter((review) => hasTerms(store.records[review].content, this.terms)) : this.searched;
    this.unsearched = narrow(store.everyReview, filter).length - this.searched.length;
    this.size = this.reviews.length;
    this.has = new Uint8Array(data.reviews);
    for (const review of this.reviews) this.has[review] = 1;
    this.selected = new Map([["null null", this.reviews]]); // the reviews of each kind and topic, once they are asked for
    this.isFiltered = !this.isAtMost([]);
  }

  // Whether nothing is filtered but, at most, these groups. The tests were made for all reviews and for whole groups.
  isAtMost(groups) {
    return !this.terms.length && !this.filter.periods && this.filter.groups.every((group, column) => group === NO_GROUP || group === groups[column]);
  }

  mentionsOf(selection) {
    return store.byTopic.get(selection.topic ?? null).filter((mention) => this.has[store.mentions.review[mention]] && isSelected(mention, selection));
  }

  reviewsOf({ kind = null, topic = null, ...filter }) {
    const key = `${kind} ${topic}`;
    if (!this.selected.has(key)) {
      const reviews = this.mentionsOf({ kind, topic }).map((mention) => store.mentions.review[mention]);
      this.selected.set(key, reviews.filter((review, index) => review !== reviews[index - 1]));
    }
    return narrow(this.selected.get(key), filter);
  }

  // Each topic that is mentioned, with its mentions, its negative mentions, and its reviews of each kind.
  get lines() {
    this.counted ??= store.topics.flatMap((_, topic) => {
      const mentions = this.mentionsOf({ topic });
      if (!mentions.length) return [];
      const negative = mentions.filter((mention) => isSelected(mention, { kind: "complaint" })).length;
      const counts = KINDS.map((kind) => [kind, this.reviewsOf({ kind, topic }).length]);
      return [{ topic, mentions: mentions.length, negative, reviews: this.reviewsOf({ topic }).length, ...Object.fromEntries(counts) }];
    });
    return this.counted;
  }

  // The most common come first. Among all reviews, complaints are in the order of the findings, which goes by their cost.
  ranked(kind) {
    const places = new Map(kind === "complaint" && !this.isFiltered ? data.priorities.map((topic, place) => [topic, place]) : []);
    const placeOf = (line) => places.get(line.topic) ?? places.size;
    return this.lines.filter((line) => line[kind]).sort((a, b) => placeOf(a) - placeOf(b) || b[kind] - a[kind]);
  }
}

// The number of `reviews` that have each value of `field`, which runs from 0 to below `length`.
function countBy(reviews, field, length) {
  const counts = new Array(length).fill(0);
  for (const review of reviews) if (field[review] >= 0) counts[field[review]]++;
  return counts;
}

function meanStars(reviews) {
  const ratings = reviews.map((review) => store.reviews.stars[review]).filter((stars) => stars !== null);
  return ratings.length ? sum(ratings) / ratings.length : null;
}

// Wilson's 95% interval of a share.
function interval(count, total) {
  const [share, z] = [count / total, 1.96];
  const spread = z * Math.sqrt((share * (1 - share)) / total + (z * z) / (4 * total * total));
  const [low, high] = [-spread, spread].map((side) => (share + (z * z) / (2 * total) + side) / (1 + (z * z) / total));
  return [count ? low : 0, high];
}

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const largest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), 0);
const isThin = (reviews) => reviews < data.minReviews;
