// All that the page shows is named in its address, so every view has a link and Back works.
import { h } from "warptape/dom.js";

/**
 * @typedef {"view" | "tape" | "stop" | "op" | "buffer" | "show" | "as" | "shape" | "offset" | "count"
 *   | "field" | "scale" | "zoom" | "index" | "at" | "thread" | "warp" | "frame" | "file" | "line"
 *   | "function" | "of" | "axis" | "metric" | "launches" | "list"} Key
 * @typedef {{[key in Key]?: string}} State
 * @typedef {{[key in Key]?: string | number | null | undefined}} Change
 * @typedef {import("warptape/answers.js").Moment} Moment
 */

/** @returns {State} */
export const current = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** @param {Change} change */
function addressOf(change) {
  const entries = Object.entries({ ...current(), ...change })
    .filter(([, value]) => (value ?? "") !== "")
    .map(([name, value]) => [name, String(value)]);
  return `#${String(new URLSearchParams(entries)).replace(/%2C|%3A/g, decodeURIComponent)}`;
}

/**
 * @param {Change} change
 * @param {"push" | "replace"} how A small move replaces the last, so that Back skips it.
 */
export function go(change, how = "push") {
  history[`${how}State`](null, "", addressOf(change));
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/** @type {(change: Change, classes: string, ...children: import("warptape/dom.js").Child[]) => HTMLElement} */
export function link(change, classes, ...children) {
  const node = h("a", { href: addressOf(change), class: classes || null }, children);
  // The rest of the address may have changed since the link was made.
  for (const event of ["pointerdown", "focus", "click"]) {
    node.addEventListener(event, () => node.setAttribute("href", addressOf(change)));
  }
  return node;
}

/** What belongs to one stop is dropped. @type {(moment: Moment) => Change} */
export const toMoment = ({ stop, operation }) => ({
  stop,
  op: stop === null ? operation : null,
  ...{ thread: null, warp: null, frame: null, function: null, file: null, line: null },
});

/** The overview shows no stop, so a move leaves it. @type {(moment: Moment, halt?: boolean) => Change} */
export const visiting = (moment, halt = false) => ({
  ...toMoment(moment),
  view: halt ? "code" : (current().view ?? "memory"),
});

/** How the last buffer was read is dropped. @type {(buffer: string) => Change} */
export const toBuffer = (buffer) => ({
  ...{ view: "memory", buffer, as: null, shape: null, offset: null, count: null, field: null },
  ...{ of: null, zoom: null, index: null, at: null },
});

/** Selects an element, and brings the table to it. @type {(index: number) => Change} */
export const toElement = (index) => ({ index, at: index });

/** The part of a query that names a moment. @type {(tape: string, moment: Moment) => {tape: string, stop?: number, op?: number}} */
export const at = (tape, { stop, operation }) =>
  stop === null ? { tape, op: operation } : { tape, stop };
