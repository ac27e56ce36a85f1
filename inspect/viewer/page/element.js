// One element: its value, and every stop that changed it.
/** @import {Answers} from "warptape/answers.js" */
/** @import {Context} from "warptape/context.js" */
import { ask, live } from "warptape/api.js";
import { classes, gap, h } from "warptape/dom.js";
import { grouped, short } from "warptape/format.js";
import { link, toMoment } from "warptape/state.js";

// The rows on each side of the stop. They are laid out again at every step.
const NEAR = 24;

/** @type {(element: Answers["element"], context: Context) => HTMLElement} */
function headline(element, { state }) {
  const [before, after] = state.show === "change" ? ["before", "after"] : ["A", "B"];
  /** @type {(name: string, text: string) => HTMLElement} */
  const value = (name, text) => h("span", "", h("small", "", name), h("b", "", text));
  return h(
    "div",
    "figures element",
    value(`element ${grouped(element.index)}`, element.place),
    element.reference === undefined
      ? value(element.type, element.text)
      : [
          value(before, element.reference),
          value(after, element.text),
          value("difference", short(element.number)),
        ],
  );
}

/** @type {(history: Answers["history"], context: Context) => import("warptape/dom.js").Child} */
function revisions(history, { stop, start, tape }) {
  const reached = (/** @type {{operation: number}} */ each) =>
    each.operation < (stop?.operation ?? 0) + (stop?.is_halt ? 0 : 1);
  const latest = history.revisions.findLast(reached);
  const now = history.revisions.findLastIndex(reached) + 1;
  const [begin, end] = [Math.max(now - NEAR, 0), now + NEAR];
  const earlier = history.earlier || begin > 0;
  const later = history.later || end < history.revisions.length;
  // An argument's name would mean another buffer at another stop.
  const pinned = { ...(live && history.view), view: "memory" };
  const near = history.revisions.slice(begin, end);
  const rows = near.map((each) =>
    h(
      "tr",
      classes(each === latest && "here", !reached(each) && "later"),
      h("td", "", link({ ...toMoment(each), ...pinned }, "", `stop ${each.stop}`)),
      h("td", "value", each.value),
      h(
        "td",
        { class: "what", title: each.what },
        each.short_name,
        h(
          "small",
          "",
          each.is_launch && (each.through || "no pointer to it"),
          each.uncertain && ", or other work",
        ),
      ),
      h(
        "td",
        "source",
        each.is_launch && link({ ...toMoment(each), ...pinned, view: "code" }, "", "source"),
      ),
    ),
  );
  const origin = earlier ? "earlier" : "allocated";
  return [
    h("h3", "", start.compares ? `History in ${tape.toUpperCase()}` : "History"),
    h(
      "table",
      "history",
      h(
        "tr",
        latest ? "" : "here",
        h("td", "", origin),
        h("td", "value", history.revisions[begin - 1]?.value ?? history.initial),
        h("td", ""),
        h("td", "source"),
      ),
      rows,
    ),
    (earlier || later) && h("p", "", "These are the changes near this stop."),
  ];
}

/**
 * @param {import("warptape/slot.js").Slot} slot
 * @param {Context} context
 * @param {import("warptape/api.js").Query} query
 * @param {AbortSignal} signal
 */
export async function elementPanel(slot, context, query, signal) {
  if (query.index === null) {
    return slot.fill(h("p", "empty", "Click an element to see which stops changed it."));
  }
  const head = headline(await ask("element", query, signal), context);
  // The history can take a moment. The last one stays until then, which avoids a flicker.
  slot.fill(
    head,
    [...slot.node.children].slice(1).filter((node) => !node.matches(".gap")),
  );
  const history = await ask("history", { ...query, show: null }, signal).then(
    (answer) => revisions(answer, context),
    (error) => gap(error.message),
  );
  signal.throwIfAborted();
  slot.fill(head, history);
  const here = slot.node.querySelector(".here");
  if (here instanceof HTMLElement) {
    const middle = here.getBoundingClientRect().top - slot.node.getBoundingClientRect().top;
    slot.node.scrollTop += middle - slot.node.clientHeight * 0.6;
  }
}
