// Asks the server, or in a saved page, looks the answer up. All analysis happens on that side.
/** @import {Answers} from "warptape/answers.js" */

/** @typedef {Record<string, string | number | undefined | null>} Query */

/**
 * Whole numbers that a double cannot hold stay text.
 * @param {string} text
 */
function parse(text) {
  if (!/[:[,]-?\d{16}/.test(text)) return JSON.parse(text);
  /** @type {(key: string, value: unknown, context?: {source?: string}) => unknown} */
  const revive = (_, value, context) =>
    /^-?\d{16,}$/.test(context?.source ?? "") && !Number.isSafeInteger(value)
      ? context?.source
      : value;
  return JSON.parse(text, revive);
}

/** @type {Record<string, unknown> | null} */
const saved = parse(document.getElementById("answers")?.textContent ?? "null");

/** Whether a server stands behind this page. */
export const live = saved === null;

/** @param {Query} query */
const entriesOf = (query) =>
  Object.keys(query)
    .filter((name) => (query[name] ?? "") !== "")
    .sort()
    .map((name) => [name, String(query[name])]);

/** As cli/view_page.cc files an answer. @type {(name: string, query: Query) => string} */
export const keyOf = (name, query) =>
  `${name}?${entriesOf(query)
    .map((entry) => entry.join("="))
    .join("&")}`;

/** @type {(name: keyof Answers, query: Query) => boolean} */
export const canAsk = (name, query) => saved === null || keyOf(name, query) in saved;

/** @type {(name: string, query: Query, signal?: AbortSignal) => Promise<unknown>} */
async function fetched(name, query, signal) {
  const url = `api/${name}?${new URLSearchParams(entriesOf(query))}`;
  const response = await fetch(url, { signal: signal ?? null }).catch(() => null);
  if (!response?.ok) throw new Error("The viewer's server has stopped. Run warptape view again.");
  return parse(await response.text());
}

/**
 * Throws the reason where there is no answer.
 * @template {keyof Answers} K
 * @param {K} name
 * @param {Query} query
 * @param {AbortSignal} [signal]
 * @returns {Promise<Answers[K]>}
 */
export async function ask(name, query, signal) {
  const answer = await (saved ? saved[keyOf(name, query)] : fetched(name, query, signal));
  signal?.throwIfAborted();
  if (!answer) throw new Error("This saved page does not hold that. Use warptape view to see it.");
  if (typeof answer === "object" && "failed" in answer) throw new Error(String(answer.failed));
  return /** @type {Answers[K]} */ (answer);
}

// Long enough that stepping along never starts a full read.
const REFINE_AFTER_MS = 250;
/** Each full read takes every core, so they take turns. @type {Promise<unknown>} */
let reading = Promise.resolve();

/**
 * The answer that no sample stands in for.
 * @template {"heat" | "histogram" | "errors" | "report"} K
 * @param {K} name
 * @param {Query} query
 * @param {AbortSignal} [signal]
 */
export function askInFull(name, query, signal) {
  const full = reading.then(() => ask(name, { ...query, effort: "full" }, signal));
  reading = full.catch(() => {});
  return full;
}

/**
 * Draws a quick answer, and where that came from a sample, then the full one.
 * @template {"heat" | "histogram" | "errors"} K
 * @param {K} name
 * @param {Query} query
 * @param {AbortSignal} signal
 * @param {(answer: Answers[K]) => void} draw
 */
export async function refine(name, query, signal, draw) {
  const quick = await ask(name, query, signal);
  draw({ ...quick, refining: live && quick.sampled });
  if (!live || !quick.sampled) return;
  await new Promise((resolve) => setTimeout(resolve, REFINE_AFTER_MS));
  draw(await askInFull(name, query, signal));
}
