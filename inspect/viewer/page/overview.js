// The first screen: the fault, the first divergence, and what each tape holds and lacks.
/** @import {Answers} from "warptape/answers.js" */
/** @import {Reports} from "warptape/context.js" */
import { ask, refine } from "warptape/api.js";
import { card, facts, gap, h, pill } from "warptape/dom.js";
import { failureCard } from "warptape/failure.js";
import { baseName, counted, duration, grouped, size } from "warptape/format.js";
import { ErrorChart } from "warptape/plot.js";
import { reportCard } from "warptape/report.js";
import { Slot } from "warptape/slot.js";
import { link, toMoment } from "warptape/state.js";

/** @param {Answers["info"]} info */
function runFacts(info) {
  const lines = (/** @type {string[]} */ texts) => texts.map((text) => h("div", "", text));
  const ended =
    info.ended &&
    `with ${info.ended}${info.duration_ns ? `, after ${duration(info.duration_ns)}` : ""}`;
  return [
    facts([
      [info.imported ? "from" : "ran", h("code", "", info.command_line)],
      ["where", info.host && `${info.host}:${info.folder}`],
      ["when", info.started_ms > 0 && new Date(info.started_ms).toLocaleString()],
      ["rank", info.rank !== null && String(info.rank)],
      ["only", lines(info.selection)],
      ["env", lines(info.environment)],
      [
        "gpu",
        lines(
          info.contexts.map(
            (each) => `${each.gpu || "unknown"} (sm_${each.architecture}), CUDA ${each.driver}`,
          ),
        ),
      ],
      ["ended", !info.imported && ended],
      [
        "holds",
        `${counted(info.stops, "stop")}, ${counted(info.launches, "launch")}, level ${info.level}, ${size(info.size)}`,
      ],
      ["gaps", info.gaps.length === 0 && "none"],
    ]),
    info.gaps.map(({ subject, reason }) => gap([h("b", "", subject), ": ", reason])),
    info.output_tail &&
      h("details", "", h("summary", "", "The end of its output"), h("pre", "", info.output_tail)),
  ];
}

/** @type {(tape: string, answer: Answers["kernels"]) => import("warptape/dom.js").Child} */
function kernelTable(tape, { kernels, more, distortions }) {
  if (kernels.length === 0) return null;
  const longest = Math.max(1, ...kernels.map((each) => each.total));
  const rows = kernels.map((each) => {
    const bar = h("i", "bar");
    Object.assign(bar.style, {
      width: `${(100 * each.total) / longest}%`,
      background: `var(--series-${each.series % 8})`,
    });
    const target = { ...toMoment(each.first), tape: tape === "a" ? null : tape, view: "memory" };
    return h(
      "tr",
      "",
      h("td", { title: each.name }, link(target, "", each.name)),
      h("td", "", grouped(each.launches)),
      [each.median, each.total].map((time) =>
        h("td", "", each.timed ? duration(time) : "not timed"),
      ),
      h("td", "", each.timed > 0 && bar),
    );
  });
  const heads = ["Kernel", "Launches", "Median", "Total", ""].map((name) => h("th", "", name));
  return [
    h("table", "kernels", h("tr", "", heads), rows),
    more > 0 && h("p", "", `and ${counted(more, "other kernel")}`),
    distortions.map((text) => h("p", "", `Times are distorted: ${text}.`)),
  ];
}

/** @param {Slot[]} slots */
function stopAll(slots) {
  for (const slot of slots) slot.stop();
}

export class Overview {
  node = h("div", "overview");
  /** @type {Slot[]} */
  #slots = [];
  #started = false;
  #start;
  #reports;

  /**
   * @param {Answers["start"]} start
   * @param {Reports | null} reports
   */
  constructor(start, reports) {
    this.#start = start;
    this.#reports = reports;
  }

  leave() {
    // What is withdrawn has to be asked for again.
    if (this.node.querySelector("[aria-busy]")) this.#started = false;
    stopAll(this.#slots);
  }

  update() {
    if (this.#started) return;
    this.#started = true;
    this.#slots = [];
    const { tapes, compares, has_stops: whole } = this.#start;
    const failures = tapes.map(
      ({ failure, name }, side) =>
        failure &&
        this.#part(async (slot, signal) =>
          slot.fill(await failureCard("ab"[side], compares && baseName(name), failure, signal)),
        ),
    );
    const reports = this.#reports;
    const verdict =
      reports &&
      this.#part(async (slot, signal) => {
        slot.fill(
          h("section", "card answer waiting", h("header", "", h("h2", "", "Comparing the runs…"))),
        );
        /** @type {Slot[]} */
        const pictures = [];
        signal.addEventListener("abort", () => stopAll(pictures));
        for (const report of reports) {
          const answer = await report;
          signal.throwIfAborted();
          stopAll(pictures.splice(0));
          slot.fill(reportCard(answer, pictures));
          if (!answer.sampled) break;
        }
        this.#slots.push(...pictures);
      });
    const curve =
      reports &&
      whole &&
      this.#part(async (slot, signal) => {
        await reports[0];
        const chart = new ErrorChart(false);
        await refine("errors", {}, signal, (answer) => {
          slot.fill(
            answer.points.length > 1 &&
              card("Absolute error by launch", link({ view: "errors" }, "", "Open"), chart.node),
          );
          chart.draw(answer);
        });
      });
    const runs = whole ? tapes.map((_, side) => this.#tapeCard(side)) : [];
    this.node.replaceChildren(h("div", "", failures, verdict, curve, h("div", "runs", runs)));
  }

  /** @param {(slot: Slot, signal: AbortSignal) => Promise<void>} load */
  #part(load) {
    const slot = new Slot();
    this.#slots.push(slot);
    slot.show("once", (signal) => load(slot, signal));
    return slot.node;
  }

  /** @param {number} side */
  #tapeCard(side) {
    const tape = "ab"[side];
    const { name, complete } = this.#start.tapes[side];
    return card(
      [this.#start.compares && h("b", "side", tape.toUpperCase()), name],
      complete ? pill("same", "complete") : pill("gap", "incomplete"),
      this.#part(async (slot, signal) => slot.fill(runFacts(await ask("info", { tape }, signal)))),
      this.#part(async (slot, signal) => {
        // This reads all of tape B once more, so the answer comes first.
        if (side > 0) await this.#reports?.[0].catch(() => {});
        slot.fill(kernelTable(tape, await ask("kernels", { tape }, signal)));
      }),
    );
  }
}
