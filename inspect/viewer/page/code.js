// Source, PTX and SASS side by side, linked line by line, with the warps' positions.
/** @import {Answers, CodeLine, Frame, Place} from "warptape/answers.js" */
/** @import {Context} from "warptape/context.js" */
/** @import {Child} from "warptape/dom.js" */
import { ask, keyOf } from "warptape/api.js";
import { classes, fill, gap, h } from "warptape/dom.js";
import { baseName, counted, grouped } from "warptape/format.js";
import { launchPanel } from "warptape/launch.js";
import { Listing } from "warptape/listing.js";
import { Slot } from "warptape/slot.js";
import { at, go } from "warptape/state.js";
import { coloured } from "warptape/syntax.js";
import { threadPanel } from "warptape/threads.js";

/**
 * @typedef {object} Scene
 * @property {Answers["code"]} code
 * @property {Answers["halt"] | null} halt
 * @property {Frame | undefined} frame
 * @property {Place[]} differing
 * @property {number} file Its place in `code.files`.
 * @property {string} path
 * @property {number} line The chosen one.
 * @property {string[] | string} source Its lines, or why there are none.
 */

/** @type {(label: string, choices: [string, string][], chosen: string, choose: (value: string) => void) => Child} */
function picker(label, choices, chosen, choose) {
  if (choices.length < 2) return null;
  const options = choices.map(([value, text]) =>
    h("option", { value, selected: value === chosen }, text),
  );
  const select = h("select", { "aria-label": label }, options);
  select.addEventListener("change", () => choose(select.value));
  return select;
}

/** @type {(kind: string, gutter: string | number, warps: number | undefined, text: Child, tags?: Child) => HTMLElement} */
const lineNode = (kind, gutter, warps, text, tags) =>
  h(
    "div",
    `line ${kind}`,
    h("span", "gutter", gutter),
    h("code", "", text),
    h(
      "span",
      "tags",
      tags,
      warps !== undefined &&
        h("b", { class: "warps", title: `${counted(warps, "warp")} here` }, grouped(warps)),
    ),
  );

export class Code {
  #side = h("aside", "");
  #slot = new Slot("panes");
  #panes = { source: new Listing("Source"), ptx: new Listing("PTX"), sass: new Listing("SASS") };
  node = h("div", "with-side", this.#side, this.#slot.node);
  /** The last answer of each kind. Choosing a line then asks for nothing. @type {Map<string, [string, unknown]>} */
  #recent = new Map();
  /** The PTX line or instruction that was clicked. @type {{pane: string, line: CodeLine} | null} */
  #clicked = null;
  #sideKey = "";

  leave() {
    this.#slot.stop();
  }

  /** @type {typeof ask} */
  #ask = async (name, query, signal) => {
    const [key, known] = this.#recent.get(name) ?? [];
    const answer = key === keyOf(name, query) ? known : await ask(name, query, signal);
    signal?.throwIfAborted();
    this.#recent.set(name, [keyOf(name, query), answer]);
    return /** @type {Answers[typeof name]} */ (answer);
  };

  /** @param {Context} context */
  update(context) {
    this.#slot.show([context.state, Boolean(context.stop), this.#clicked], async (signal) => {
      const { state, stop, tape } = context;
      if (!stop) return this.#slot.fill(gap(context.trouble));
      const here = at(tape, stop);
      const chosen = { ...here, thread: state.thread, warp: state.warp };
      const [halt, thread] = stop.is_halt
        ? await Promise.all([
            this.#ask("halt", here, signal),
            this.#ask("thread", chosen, signal).catch((error) => String(error.message)),
          ])
        : [null, ""];
      signal.throwIfAborted();
      const frames = typeof thread === "string" ? [] : thread.frames;
      const depth = Number(state.frame ?? (typeof thread === "string" ? 0 : thread.own_frame));
      const sideKey = JSON.stringify([chosen, depth, state.list]);
      if (this.#sideKey !== sideKey) {
        this.#sideKey = sideKey;
        fill(
          this.#side,
          halt ? threadPanel(context, halt, thread, depth) : launchPanel(stop, null),
        );
      }
      await this.#showCode(context, halt, frames[depth], signal);
    });
  }

  /** @type {(context: Context, halt: Answers["halt"] | null, frame: Frame | undefined, signal: AbortSignal) => Promise<void>} */
  #showCode = async ({ state, stop, tape, start }, halt, frame, signal) => {
    if (!stop || (!stop.launch && !frame)) throw new Error("This operation runs no kernel.");
    const symbol = state.function ?? frame?.symbol;
    const function_ = symbol === stop.launch?.symbol ? null : symbol;
    const why = "The program halted on the host.";
    /** @type {Answers["code"]} */
    const none = {
      ...{ symbol: "", functions: [], files: [], edited_files: [], stores: [], ptx: [], sass: [] },
      ...{
        why_no_source: "This frame has no line information.",
        why_no_ptx: why,
        why_no_sass: why,
      },
    };
    const onHost = halt?.threads === 0 && halt.groups.length === 0 && frame;
    const query = { tape, kernel: stop.launch?.kernel, function: function_ };
    const code = stop.launch && !onHost ? await this.#ask("code", query, signal) : none;
    const path =
      state.file ?? ((!state.function && frame?.line && frame.file) || code.files[0] || "");
    const source = path
      ? await this.#ask("source", { tape, path }, signal).then(
          ({ lines }) => lines,
          (error) => String(error.message),
        )
      : (code.why_no_source ?? "");
    signal.throwIfAborted();
    const file = code.files.indexOf(path);
    /** @param {Place[]} differing */
    const draw = (differing) => {
      // Without a halt, the line to look at is one that the builds disagree on, or one that writes.
      const likely = [
        ...differing,
        ...code.stores.toReversed(),
        ...code.sass.flatMap((each) => each[2]),
      ];
      const line =
        state.line ??
        (frame?.file === path ? frame.line : likely.find((each) => each[0] === file)?.[1]);
      this.#draw({ code, halt, frame, differing, file, path, line: Number(line ?? 0), source });
    };
    const changes = { ...at(tape, stop), function: function_ };
    if (this.#recent.get("changed_lines")?.[0] !== keyOf("changed_lines", changes)) draw([]);
    if (!start.compares || code === none) return;
    const differing = await this.#ask("changed_lines", changes, signal).catch(() => null);
    if (differing) draw(differing.lines);
  };

  /** @param {Scene} scene */
  #draw(scene) {
    const panes = this.#panes;
    if (!panes.source.node.parentNode)
      this.#slot.fill(Object.values(panes).map((pane) => pane.node));
    const { code, halt, frame, path } = scene;
    const isChosen = (/** @type {CodeLine} */ each) =>
      each[2].some(([file, line]) => file === scene.file && line === scene.line);
    const lists = { ptx: code.ptx, sass: code.sass };
    const clicked = this.#clicked;
    const stillClicked =
      clicked &&
      (clicked.pane === "ptx" ? code.ptx : code.sass).includes(clicked.line) &&
      isChosen(clicked.line);
    const exact = stillClicked ? clicked : null;
    const current =
      frame?.symbol === code.symbol
        ? code.sass.find(([offset]) => offset === frame.offset)
        : undefined;

    /** @type {Record<"ptx" | "sass", Map<number, number>>} */
    const warps = { ptx: new Map(), sass: new Map() };
    for (const [symbol, offset, count] of halt?.warps_at_instructions ?? []) {
      if (symbol === code.symbol) warps.sass.set(offset, count);
    }
    for (const [offset, , , ptx] of warps.sass.size > 0 ? code.sass : []) {
      const count = warps.sass.get(offset);
      if (count) warps.ptx.set(ptx, (warps.ptx.get(ptx) ?? 0) + count);
    }
    for (const name of /** @type {const} */ (["ptx", "sass"])) {
      const lines = name === "sass" && code.why_no_sass ? [] : lists[name];
      /** @type {(each: CodeLine, other: CodeLine | undefined, own: boolean) => boolean} */
      const matches = (each, other, own) =>
        each === other || (!own && each[3] !== 0 && each[3] === other?.[3]);
      const isExact = (/** @type {CodeLine} */ each) =>
        matches(each, exact?.line, exact?.pane === name);
      const isCurrent = (/** @type {CodeLine} */ each) => matches(each, current, name === "sass");
      const render = (/** @type {number} */ i) => {
        const each = lines[i];
        const own = each[2].find(([file]) => file === scene.file);
        return lineNode(
          classes(
            own && `band-${own[1] % 4}`,
            isChosen(each) && "linked",
            isExact(each) && "exact",
            isCurrent(each) && "current",
          ),
          name === "sass" ? each[0].toString(16).padStart(4, "0") : each[0],
          warps[name].get(each[0]),
          coloured(each[1].trim().replace(/\s+/g, " "), true),
        );
      };
      panes[name].show(lines.length, render, code[`why_no_${name}`]);
      panes[name].choose = (i) => {
        this.#clicked = { pane: name, line: lines[i] };
        const place = lines[i][2].find(([file]) => file === scene.file) ?? lines[i][2][0];
        if (place) go({ file: code.files[place[0]], line: place[1] }, "replace");
      };
      const tests = [
        isExact,
        (/** @type {CodeLine} */ each) => isCurrent(each) && isChosen(each),
        isChosen,
        isCurrent,
      ];
      panes[name].reveal(tests.map((test) => lines.findIndex(test)).find((i) => i >= 0) ?? -1);
    }
    fill(
      panes.sass.tools,
      picker("Function", code.functions, code.symbol, (symbol) =>
        go({ function: symbol, file: null, line: null }),
      ),
    );
    /** @type {[string, string][]} */
    const files = [...new Set([...code.files, path])].map((each) => [each, baseName(each)]);
    const choose = (/** @type {string} */ file) => go({ file, line: null });
    fill(
      panes.source.tools,
      picker("File", files, path, choose) ?? h("small", { title: path }, baseName(path)),
    );
    this.#drawSource(scene);
  }

  /** @param {Scene} scene */
  #drawSource({ code, halt, frame, differing, file, path, line: chosen, source }) {
    const numbers = (/** @type {Place[]} */ places) =>
      new Set(places.filter((each) => each[0] === file).map((each) => each[1]));
    const compiled = numbers([...code.sass, ...code.ptx].flatMap((each) => each[2]));
    const [stores, differs] = [numbers(code.stores), numbers(differing)];
    const warps = new Map(
      halt?.warps_at_lines.filter((each) => each[0] === path).map((each) => [each[1], each[2]]),
    );
    const lines = typeof source === "string" ? [] : source;
    const render = (/** @type {number} */ i) =>
      lineNode(
        classes(
          compiled.has(i + 1) && `band-${(i + 1) % 4}`,
          i + 1 === chosen && "linked",
          frame?.file === path && frame.line === i + 1 && "current",
        ),
        i + 1,
        warps.get(i + 1),
        coloured(lines[i]),
        [
          differs.has(i + 1) &&
            h(
              "b",
              { class: "differs", title: "The other build compiles this line to other operations" },
              "differs",
            ),
          stores.has(i + 1) &&
            h("b", { class: "writes", title: "This line may write to global memory" }, "writes"),
        ],
      );
    const edited =
      code.edited_files.includes(path) &&
      "This file was edited after the build, so its lines may not match.";
    const pane = this.#panes.source;
    pane.show(lines.length, render, typeof source === "string" ? source : edited);
    pane.choose = (i) => {
      this.#clicked = null;
      go({ file: path, line: i + 1 }, "replace");
    };
    pane.reveal(chosen - 1);
  }
}
