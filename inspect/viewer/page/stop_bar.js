// Says which stop is shown, moves to another, and holds the tabs.
/** @import {Answers} from "warptape/answers.js" */
/** @import {Context} from "warptape/context.js" */
import { button, fill, h, icon, pill } from "warptape/dom.js";
import { duration, grouped, momentName } from "warptape/format.js";
import { go, link, visiting } from "warptape/state.js";

/** @typedef {keyof Answers["stop"]["moves"]} Move */

export class StopBar {
  /** @type {Move[]} */
  #waiting = [];
  /** @type {Answers["stop"] | null} */
  #stop = null;
  #views;
  #title = h("div", { class: "stop-title", "aria-live": "polite" });
  #tabs = h("nav", "tabs");
  #buttons = /** @type {const} */ ([
    ["first", "first", "First stop"],
    ["previous", "back", "Previous stop"],
    ["next", "forward", "Next stop"],
    ["last", "last", "Last stop"],
  ]).map(([move, name, title]) => ({
    move,
    node: button({ class: "tool", title, "aria-label": title }, () => this.move(move), icon(name)),
  }));

  /** @param {string[]} views */
  constructor(views) {
    this.#views = views;
    const steps = this.#buttons.map(({ node }) => node);
    this.node = h("div", "stop-bar", h("div", "steps", steps), this.#title, this.#tabs);
  }

  /** @param {Move} move */
  move(move) {
    // Quick presses all count, but a key that is held down must not run on after its release.
    if (this.node.ariaBusy) {
      if (this.#waiting.length < 4) this.#waiting.push(move);
      return;
    }
    const target = this.#stop?.moves[move];
    if (target) go(visiting(target, move.endsWith("halt")), "replace");
    else this.#waiting = [];
  }

  /** @param {number} number */
  openTab(number) {
    if (number < this.#views.length) go({ view: number ? this.#views[number] : null });
  }

  /** @param {Context} context */
  update({ stop, state, trouble }) {
    this.#stop = stop;
    this.node.ariaBusy = null;
    for (const { move, node } of this.#buttons)
      node.toggleAttribute("disabled", !stop?.moves[move]);
    const details = stop && [
      stop.is_launch && `launch ${grouped(stop.ordinal)} of ${grouped(stop.count)}`,
      `stream ${stop.stream}`,
      stop.duration !== null && duration(stop.duration),
      stop.ranges.join(" › "),
    ];
    fill(
      this.#title,
      stop
        ? [
            h("strong", "", momentName(stop)),
            pill(stop.kind),
            stop.kind === "crash" && "on the host, after",
            h("code", { title: stop.name }, stop.name),
            h("span", "details", details?.filter(Boolean).join(" · ")),
          ]
        : h("span", "details", trouble),
    );
    const shown = this.#views.includes(state.view ?? "") ? state.view : "overview";
    fill(
      this.#tabs,
      this.#views.map((view, number) => {
        const tab = link({ view: number ? view : null }, "", view[0].toUpperCase() + view.slice(1));
        tab.ariaCurrent = view === shown ? "page" : null;
        return tab;
      }),
    );
    const next = this.#waiting.shift();
    if (next) queueMicrotask(() => this.move(next));
  }
}
