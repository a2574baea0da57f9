// Colours a source line. Excerpts have gaps, so each line is read by itself, by rules that most languages share.

import { element } from "./dom.js";

const KEYWORDS = `as async auto await bool break case catch char class const constexpr continue def default defer delete do
  double elif else enum extern false float fn for foreach func function goto if impl import in inline int let long loop
  match mod move mut namespace new nullptr private protected pub public return self Self short signed sizeof static struct
  switch template this throw trait true try type typedef typename union unsafe unsigned use using var virtual void where
  while yield`;

const TOKENS = new RegExp(
  [
    String.raw`(?<comment>//.*|/\*.*?(?:\*/|$)|^\s*\*+(?:/|\s.*[^;]$|$)|(?<!\S)#\s.*)`,
    String.raw`(?<string>"(?:\\.|[^"\\])*"|(?<![&<\w])b?'(?:\\.|[^'\\])*'(?!\w))`,
    String.raw`(?<number>\b\d[\w.]*)`,
    String.raw`(?<keyword>\b(?:${KEYWORDS.split(/\s+/).join("|")})\b)`,
  ].join("|"),
  "g",
);

/** @param {string} line */
export function highlighted(line) {
  const text = element("span", "text");
  let end = 0;
  for (const token of line.matchAll(TOKENS)) {
    const kind = Object.entries(token.groups ?? {}).find(([, found]) => found !== undefined)?.[0];
    text.append(line.slice(end, token.index), element("span", kind ?? "", token[0]));
    end = token.index + token[0].length;
  }
  text.append(line.slice(end));
  return text;
}
