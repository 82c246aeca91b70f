// Fits long names, such as those of an experiment's runs, into little room.

import { html } from "./dom.js";

const LONGEST_WHOLE = 12;
const wordsOf = (name) => name.split(/(?<=[_/,=\s-])/);

/** A long name without the first words that it shares with another, so that what differs shows. */
function shortened(name, names) {
  const words = wordsOf(name);
  const shared = names.map((other) => words.findIndex((word, at) => word !== wordsOf(other)[at]));
  const cut = name.length > LONGEST_WHOLE ? Math.max(0, ...shared) : 0;
  return cut ? `…${words.slice(cut).join("")}` : name;
}

/** One of `names`, left whole if two of them would else read the same. */
export function shortName(name, names) {
  const distinct = (all) => new Set(all).size;
  const isSafe = distinct(names.map((one) => shortened(one, names))) === distinct(names);
  return isSafe ? shortened(name, names) : name;
}

/** The short name on two lines at most, and the whole one under the pointer. */
export const nameTag = (name, names) =>
  html("span", { class: "name", title: name }, shortName(name, names));
