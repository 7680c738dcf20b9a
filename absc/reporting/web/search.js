// Finds whole words in the reviews, whatever their case and accents.

// These scripts put no space between words, or attach particles to them, so their words are found anywhere.
const UNSPACED = "[\\p{scx=Han}\\p{scx=Hiragana}\\p{scx=Katakana}\\p{sc=Hangul}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}]";
const LETTER = `(?!${UNSPACED})[\\p{L}\\p{N}\\p{M}]`;
const IS_LETTER = new RegExp(LETTER, "u");

function fold(text) {
  if (!/[^\0-\x7f]/.test(text)) return text.toLowerCase();
  return text
    .toLowerCase()
    .normalize("NFD")
    .replace(/[\u0300-\u036f\p{Default_Ignorable_Code_Point}]/gu, "")
    .replace(/[\u2018\u2019]/g, "'")
    .replaceAll("\u03c2", "\u03c3"); // Greek has a sigma of its own for the end of a word
}

// Return a pattern for each word, and for each phrase in double quotes.
function parseSearch(search) {
  const parts = [...fold(search).matchAll(/["\u201c]([^"\u201d]+)["\u201d]|[^\s,;]+/g)];
  const terms = parts.map(([word, phrase]) => phrase?.trim() ?? (word.replace(/^["'\u201c(]+|["'\u201d).:!?]+$/g, "") || word));
  return terms.filter(Boolean).map((term) => {
    const characters = [...term];
    const before = IS_LETTER.test(characters[0]) ? `(?<!${LETTER})` : "";
    const after = IS_LETTER.test(characters.at(-1)) ? `(?!${LETTER})` : "";
    const words = term.split(/\s+/);
    const escaped = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
    return { firstWord: words[0], pattern: new RegExp(before + escaped.join("\\s+") + after, "gu") };
  });
}

function hasTerms(content, terms) {
  content.folded ??= fold(content.texts.map(([, text]) => text).join("\0"));
  return terms.every(({ firstWord, pattern }) => content.folded.includes(firstWord) && content.folded.search(pattern) >= 0);
}

// Return the places among a text's `characters` that belong to a match.
function findTerms(characters, terms) {
  const folded = terms.length ? characters.map(fold) : [];
  const places = folded.flatMap((part, place) => new Array(part.length).fill(place));
  const matches = terms.flatMap(({ pattern }) => [...folded.join("").matchAll(pattern)]);
  return new Set(matches.flatMap((match) => places.slice(match.index, match.index + match[0].length)));
}
