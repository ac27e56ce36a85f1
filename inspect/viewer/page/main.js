// Puts the page together, and draws it again whenever its address changes.
/** @import {Answers} from "warptape/answers.js" */
/** @import {Context, Reports, View} from "warptape/context.js" */
import { ask, askInFull } from "warptape/api.js";
import { Code } from "warptape/code.js";
import { fill, gap, h } from "warptape/dom.js";
import { baseName } from "warptape/format.js";
import { Header } from "warptape/header.js";
import { listenToKeys } from "warptape/keys.js";
import { Memory } from "warptape/memory.js";
import { Overview } from "warptape/overview.js";
import { Plot } from "warptape/plot.js";
import { toDivergence } from "warptape/report.js";
import { current, go, toMoment } from "warptape/state.js";
import { StopBar } from "warptape/stop_bar.js";
import { Timeline } from "warptape/timeline.js";

/** @returns {Reports} */
function compare() {
  const quick = ask("report", {});
  const whole = quick.then((report) => (report.sampled ? askInFull("report", {}) : report));
  return [quick.then((report) => (report.first_divergence ? report : whole)), whole];
}

/** @param {Answers["start"]} start */
function run(start) {
  document.title = `${start.tapes.map((tape) => baseName(tape.name)).join(" vs ")} · warptape`;
  const reports = start.compares ? compare() : null;
  /** @type {Record<string, View>} */
  const views = { overview: new Overview(start, reports) };
  if (start.has_stops) Object.assign(views, { memory: new Memory(), code: new Code() });
  if (start.has_stops && reports) views.errors = new Plot();
  const header = new Header(start);
  const timeline = new Timeline();
  const bar = new StopBar(Object.keys(views));
  const main = h("main", "");
  document.body.append(header.node, ...(start.has_stops ? [timeline.node, bar.node] : []), main);
  listenToKeys(header, bar, timeline);

  /** @type {View | null} */
  let shown = null;
  /** @type {(context: Context, view: View) => void} */
  function show(context, view) {
    if (view !== shown) {
      shown?.leave();
      shown = view;
      fill(main, view.node);
    }
    view.update(context);
  }

  let latest = new AbortController();
  let last = { key: "", stop: /** @type {Answers["stop"] | null} */ (null), trouble: "" };
  async function draw() {
    latest.abort();
    latest = new AbortController();
    const { signal } = latest;
    const state = current();
    const tape = state.tape === "b" && start.tapes.length > 1 ? "b" : "a";
    const view = Object.hasOwn(views, state.view ?? "") ? views[state.view ?? ""] : views.overview;
    const query = { tape, stop: state.stop, op: state.op, list: state.list };
    if (start.has_stops && JSON.stringify(query) !== last.key) {
      bar.node.ariaBusy = "true";
      // A long tape takes a moment to load, and the overview needs none of that.
      if (view === views.overview && !shown)
        show({ state, start, tape, stop: null, trouble: "" }, view);
      const found = await ask("stop", query, signal).catch((error) => String(error.message));
      if (signal.aborted) return;
      const [stop, trouble] = typeof found === "string" ? [null, found] : [found, ""];
      last = { key: JSON.stringify(query), stop, trouble };
    }
    /** @type {Context} */
    const context = { state, start, tape, stop: last.stop, trouble: last.trouble };
    show(context, view);
    for (const part of [header, ...(start.has_stops ? [timeline, bar] : [])]) {
      part.update(context);
    }
  }

  // The page opens on the answer, unless its address names something else.
  const opening = () => current().stop === undefined && current().op === undefined;
  const failed = start.tapes.findIndex((tape) => tape.failure);
  const failure = start.tapes[failed]?.failure;
  if (failure && opening()) go({ tape: failed ? "b" : null, ...toMoment(failure) }, "replace");
  addEventListener("hashchange", draw);
  draw();
  /** @param {Answers["report"]} report */
  function mark({ first_divergence: first }) {
    if (!first || !start.has_stops) return;
    if (opening()) go({ ...toDivergence(first), view: current().view }, "replace");
    timeline.markDivergence(first.moments);
  }
  // The overview says what went wrong.
  for (const report of reports ?? []) report.then(mark, () => {});
}

ask("start", {}).then(run, (error) => document.body.append(gap(error.message)));
