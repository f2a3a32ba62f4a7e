// Edits to a marking, which has the fields of the stored format. Each returns a new one.
// A mark is { kind, at }, where `at` is its distance along the line.

import { clamp, lengthOf, nearest, pointAt, rounded } from "./line.js";

export const KINDS = {
  annulus: { field: "annuli", check: "annuli" },
  edge: { field: "edge", check: "edge" },
  marine: { field: "first_marine", check: "annuli" },
  circulus: { field: "circuli", check: "circuli" },
};

export const placesOf = (marking, kind) => [marking[KINDS[kind].field] ?? []].flat();

const union = (first, second) => [...new Set([...first, ...second])];

export function withCheck(marking, check, on) {
  const others = marking.checked.filter((each) => each !== check);
  return { ...marking, checked: on ? [...others, check] : others };
}

/** `scored` holds [at, score]. Two marks cannot share a place. */
function withCirculi(marking, scored) {
  const sorted = [...new Map(scored)].sort((a, b) => a[0] - b[0]);
  return {
    ...marking,
    circuli: sorted.map((each) => each[0]),
    scores: sorted.map((each) => each[1]),
  };
}

const scoredCirculi = (marking) => marking.circuli.map((at, index) => [at, marking.scores[index]]);

/** The age follows the count, unless the reader has made it differ. */
function withAnnuli(marking, places) {
  const annuli = [...new Set(places)].sort((a, b) => a - b);
  const follows = marking.age === null || marking.age === marking.annuli.length;
  return { ...marking, annuli, age: follows ? annuli.length : marking.age };
}

export const onLine = (marking, at) => rounded(clamp(at, 1, lengthOf(marking.line)));

/** Add a mark (`from` is null), move it, or delete it (`to` is null). */
export function withMark(marking, kind, from, to) {
  const edited = withCheck({ ...marking, finished: false }, KINDS[kind].check, true);
  const added = to === null ? [] : [to];
  if (kind === "annulus") {
    return withAnnuli(edited, [...marking.annuli.filter((at) => at !== from), ...added]);
  }
  if (kind === "marine") return { ...edited, first_marine: to };
  const circuli = scoredCirculi(marking);
  if (kind === "edge") {
    // A model's marks beyond the edge are the texture of the mount.
    return withCirculi(
      { ...edited, edge: to },
      circuli.filter(([at]) => at <= (to ?? Infinity)),
    );
  }
  return withCirculi(edited, [
    ...circuli.filter(([at]) => at !== from),
    ...added.map((at) => [at, 1]),
  ]);
}

/** Each mark goes to the nearest place on the changed line, or is dropped if that is an end. */
export function withLine(marking, line) {
  const length = lengthOf(line);
  const moved = (at) => {
    const place = at === null ? 0 : nearest(line, pointAt(marking.line, at)).at;
    return place > 0 && place < length ? rounded(place) : null;
  };
  const circuli = scoredCirculi(marking).map(([at, score]) => [moved(at), score]);
  const annuli = marking.annuli.map(moved).filter((at) => at !== null);
  const changed = {
    ...withCirculi(
      marking,
      circuli.filter(([at]) => at !== null),
    ),
    line,
    edge: moved(marking.edge),
    first_marine: moved(marking.first_marine),
    finished: false,
  };
  if (annuli.length) return withAnnuli(changed, annuli);
  return { ...changed, annuli, age: marking.annuli.length ? null : marking.age };
}

export function withNewLine(marking, line) {
  const none = { circuli: [], scores: [], annuli: [], first_marine: null, edge: null };
  return {
    ...marking,
    ...none,
    line,
    age: marking.annuli.length ? null : marking.age,
    finished: false,
  };
}

/** With a model's marks, but for the kinds (`checks`) that the reader has placed. */
export function withSuggestions(marking, suggested, checks) {
  const { circuli, scores, annuli, first_marine, age, edge } = suggested;
  const result = {
    ...marking,
    ...(checks.has("annuli") ? {} : { annuli, first_marine, age }),
    ...(checks.has("edge") && marking.edge !== null ? {} : { edge }),
    model: suggested.model ?? marking.model,
    suggested: union(
      marking.suggested,
      suggested.suggested.filter((check) => !checks.has(check)),
    ),
    finished: false,
  };
  const within = scoredCirculi({ circuli, scores }).filter(
    ([at]) => at <= (result.edge ?? Infinity),
  );
  return withCirculi(result, within);
}

const has = ({ age, edge, circuli }, check) =>
  ({ annuli: age !== null, edge: edge !== null, circuli: circuli.length > 0 })[check];

/** Why the reading cannot be accepted yet, or null. */
export function objection(marking) {
  const outermost = Math.max(marking.first_marine ?? 0, ...marking.annuli, ...marking.circuli);
  if (outermost > (marking.edge ?? Infinity)) {
    return "A mark lies beyond the edge. Move the edge, or delete the mark.";
  }
  if (marking.readability === "AQ3" || marking.checked.some((check) => has(marking, check)))
    return null;
  return "There is nothing to accept. Mark the annuli, type the age (G), tick what you checked, or grade it AQ3.";
}

/**
 * A tick on marks that are not there is dropped: no annuli and no age is not the age 0. But a
 * reader may have deleted a model's edge, and then says that none can be seen.
 */
export function accepted(marking) {
  const kept = (check) =>
    has(marking, check) || (check === "edge" && marking.suggested.includes(check));
  return { ...marking, checked: marking.checked.filter(kept), finished: true };
}

/** For a consensus: one reader's marks. On the same line, what they did not check stays. */
export function withReaders(marking, theirs) {
  const result = {
    ...theirs,
    note: marking.note,
    mm_per_pixel: marking.mm_per_pixel,
    finished: false,
  };
  if (`${theirs.line}` !== `${marking.line}`) return result;
  for (const [check, fields] of [
    ["edge", ["edge"]],
    ["circuli", ["circuli", "scores"]],
  ]) {
    if (theirs.checked.includes(check) && has(theirs, check)) continue;
    for (const field of fields) result[field] = marking[field];
    result.checked = withCheck(result, check, marking.checked.includes(check)).checked;
    result.model ??= marking.model;
    result.suggested = union(
      result.suggested,
      marking.suggested.filter((each) => each === check),
    );
  }
  return result;
}
