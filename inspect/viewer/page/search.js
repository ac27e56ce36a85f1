// Finds kernels, ranges, halts and buffers by name, and stops by number.
/** @import {Context} from "warptape/context.js" */
import { ask } from "warptape/api.js";
import { h, icon, pill } from "warptape/dom.js";
import { grouped, momentName } from "warptape/format.js";
import { Slot } from "warptape/slot.js";
import { at, link, toBuffer, visiting } from "warptape/state.js";

export class SearchBox {
  /** @type {Context | null} */
  context = null;
  input = h("input", {
    placeholder: "Kernel, range, buffer or stop",
    "aria-label": "Search",
    spellcheck: "false",
  });
  #results = new Slot("results");
  #found = Promise.resolve();
  node = h("div", "search", icon("search"), this.input, h("kbd", "", "/"), this.#results.node);

  constructor() {
    for (const event of ["input", "focus"]) this.input.addEventListener(event, () => this.#find());
    this.input.addEventListener("keydown", (event) => this.#key(event));
    // The box must keep the focus, or the list would close before the click lands.
    this.#results.node.addEventListener("mousedown", (event) => event.preventDefault());
    this.#results.node.addEventListener("click", () => this.input.blur());
  }

  #find() {
    const text = this.input.value.trim();
    if (!this.context?.stop) return;
    const query = { ...at(this.context.tape, this.context.stop), text };
    this.#found = this.#results.show(query, async (signal) => {
      if (!text) return this.#results.fill();
      const rows = (await ask("search", query, signal)).matches.map((match) =>
        link(
          match.buffer
            ? { ...toBuffer(match.buffer), list: match.buffer }
            : visiting(match.moment, match.kind === "halt"),
          "",
          pill(match.kind),
          h("span", { class: "name", title: match.name }, match.name),
          h(
            "small",
            "",
            match.count > 1 && `${grouped(match.count)}× · `,
            momentName(match.moment),
          ),
        ),
      );
      rows[0]?.classList.add("chosen");
      this.#results.fill(rows.length > 0 ? rows : h("p", "", "Nothing matches."));
    });
  }

  /** @param {KeyboardEvent} event */
  async #key(event) {
    if (event.key === "Escape") this.input.blur();
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    await this.#found;
    const rows = [...this.#results.node.querySelectorAll("a")];
    const now = rows.findIndex((row) => row.classList.contains("chosen"));
    const next = rows.at((now + step) % rows.length);
    for (const row of rows) row.classList.toggle("chosen", row === next);
    next?.scrollIntoView({ block: "nearest" });
    if (step === 0) next?.click();
  }
}
