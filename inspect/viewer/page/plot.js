// Error against launch number: where two builds part, and how the difference grows.
/** @import {Answers, ErrorPoint} from "warptape/answers.js" */
/** @import {Context} from "warptape/context.js" */
import { live, refine } from "warptape/api.js";
import { colour, hatching, Surface, seriesColour, ticks } from "warptape/canvas.js";
import { button, card, fill, h, segmented } from "warptape/dom.js";
import { counted, grouped, momentName, short } from "warptape/format.js";
import { sampleNote } from "warptape/heat_map.js";
import { Slot } from "warptape/slot.js";
import { go, toBuffer, toMoment } from "warptape/state.js";

/** @typedef {"absolute" | "relative" | "ulps" | "beyond"} Metric */
/** @type {[Metric, string][]} */
const METRICS = [
  ["absolute", "Absolute"],
  ["relative", "Relative"],
  ["ulps", "ULPs"],
  ["beyond", "Elements"],
];
const MARGIN = { left: 84, right: 24, top: 50, bottom: 84 };
const WORDS = {
  same: "identical",
  tolerated: "within the tolerance",
  unpaired: "only A ran it",
  unknown: "cannot be judged",
  different: "differs",
};

export class ErrorChart {
  #surface = new Surface("Error against launch number");
  #legend = h("div", "legend");
  node = h("div", "chart", this.#surface.node, this.#legend);
  /** @type {Metric} */
  metric = "absolute";
  /** The operation of run A to mark. @type {number | null} */
  cursor = null;
  /** @type {Answers["errors"] | null} */
  #data = null;
  /** @type {{x: number, y: number, point: ErrorPoint}[]} */
  #dots = [];
  /** @type {number[]} */
  #band = [];

  /** @param {boolean} zoomable */
  constructor(zoomable) {
    const surface = this.#surface;
    surface.paint = (pen, width, height) => this.#paint(pen, width, height);
    surface.describe = ({ x, y }) => this.#describe(this.#nearest(x, y));
    surface.click = ({ x, y }) => {
      const point = this.#nearest(x, y);
      if (point) go({ ...toMoment(point), ...toBuffer(""), tape: null, show: "difference" });
    };
    if (!zoomable || !live) return;
    surface.drag = (from, to, done) => {
      this.#band = done ? [] : [from.x, to.x];
      surface.redraw();
      if (!done || !this.#data) return;
      const { first, last } = this.#data;
      const room = surface.node.clientWidth - MARGIN.left - MARGIN.right;
      const ends = [from.x, to.x].map(
        (x) => first - 0.5 + ((x - MARGIN.left) / room) * (last - first + 1),
      );
      go({
        launches: `${Math.max(Math.floor(Math.min(...ends)), 1)},${Math.max(Math.ceil(Math.max(...ends)), 1)}`,
      });
    };
  }

  /** @param {Answers["errors"] | null} data */
  draw(data = this.#data) {
    this.#data = data;
    if (!data) return;
    const kernels = new Map(data.points.map((point) => [point.short_name, point.series]));
    const keys = [...kernels].slice(0, 8).map(([name, series]) => {
      const swatch = h("i", "swatch round");
      swatch.style.background = `var(--series-${series % 8})`;
      return h("span", "", swatch, name);
    });
    /** @type {(kind: ErrorPoint["kind"], swatch: string) => import("warptape/dom.js").Child} */
    const key = (kind, swatch) =>
      data.points.some((point) => point.kind === kind) &&
      h("span", "", h("i", `swatch ${swatch}`), WORDS[kind]);
    fill(
      this.#legend,
      keys,
      key("tolerated", "round hollow"),
      key("unknown", "missing"),
      key("unpaired", "unpaired"),
      sampleNote(data),
    );
    this.#surface.redraw();
  }

  /** @type {(x: number, y: number) => ErrorPoint | undefined} */
  #nearest = (x, y) => {
    let best = { distance: 60, point: /** @type {ErrorPoint | undefined} */ (undefined) };
    for (const dot of this.#dots) {
      const distance = Math.hypot(dot.x - x, (dot.y - y) / 8);
      if (distance < best.distance) best = { distance, point: dot.point };
    }
    this.#surface.canvas.style.cursor = best.point ? "pointer" : "";
    return best.point;
  };

  /** @param {ErrorPoint | undefined} point */
  #describe(point) {
    if (!point) return null;
    const errors = `${short(point.absolute)} absolute, ${short(point.relative)} relative, ${grouped(point.ulps)} ULP`;
    return [
      h("strong", "", point.short_name),
      h("div", "", `launch ${grouped(point.launch)} · ${momentName(point)} · ${WORDS[point.kind]}`),
      point.beyond > 0 && h("div", "", counted(point.beyond, "element")),
      Number(point.ulps) > 0 && h("div", "", errors),
      point.not_finite > 0 &&
        h("div", "", `${grouped(point.not_finite)} NaN or infinite in one run`),
    ];
  }

  /** @type {(pen: CanvasRenderingContext2D, width: number, height: number) => void} */
  #paint = (pen, width, height) => {
    const data = this.#data;
    if (!data) return;
    const { left, top } = MARGIN;
    const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
    const [zeroLine, topLine] = [bottom + 36, top - 24];
    const step = (right - left) / (data.last - data.first + 1);
    const xOf = (/** @type {number} */ launch) => left + (launch - data.first + 0.5) * step;
    const errorOf = (/** @type {ErrorPoint} */ point) => Number(point[this.metric]);
    const logs = data.points.map((point) => Math.log10(errorOf(point))).filter(Number.isFinite);
    const low = logs.length > 0 ? Math.floor(Math.min(...logs)) : 0;
    const high = Math.max(Math.ceil(Math.max(...logs)), low + 1);
    const yOf = (/** @type {number} */ log) =>
      bottom - ((log - low) / (high - low)) * (bottom - top);
    // Differing integers and NaNs have no size of error, and stand above the scale.
    const offScale = (/** @type {ErrorPoint} */ point) =>
      point.kind === "different" &&
      (!Number.isFinite(Math.log10(errorOf(point))) ||
        (point.not_finite > 0 && this.metric !== "beyond"));

    const [faint, line] = [colour("faint"), colour("line")];
    /** @type {(y: number, label: string) => void} */
    const rule = (y, label) => {
      Object.assign(pen, { fillStyle: line, textAlign: "right" });
      pen.fillRect(left, Math.round(y), right - left, 1);
      pen.fillStyle = faint;
      pen.fillText(label, left - 10, y);
    };
    for (const log of ticks(low, high, (bottom - top) / 30)) rule(yOf(log), short(10 ** log));
    for (let log = low; log < high && (bottom - top) / (high - low) > 70; ++log) {
      for (const times of [2, 5]) rule(yOf(log + Math.log10(times)), short(times * 10 ** log));
    }
    rule(zeroLine, "identical");
    if (data.points.some(offScale)) rule(topLine, "NaN, integer");
    pen.textAlign = "center";
    for (const launch of ticks(data.first, data.last, (right - left) / 80)) {
      pen.fillText(grouped(launch), xOf(launch), zeroLine + 20);
    }
    pen.fillText("launch of any kernel", (left + right) / 2, height - 8);

    this.#dots = data.points.map((point) => {
      const log = Math.log10(errorOf(point));
      const y = offScale(point) ? topLine : Number.isFinite(log) ? yOf(log) : zeroLine;
      return { x: xOf(point.launch), y, point };
    });
    const parting = data.divergence;
    if (parting !== null && parting >= data.first && parting <= data.last) {
      const x = xOf(parting - 0.5);
      Object.assign(pen, { fillStyle: colour("bad"), globalAlpha: 0.06 });
      pen.fillRect(x, 4, right - x, zeroLine - 4);
      pen.globalAlpha = 1;
      pen.fillRect(x - 1, 4, 1.5, zeroLine - 4);
      pen.textAlign = x > right - 200 ? "right" : "left";
      pen.fillText("first divergence", x + (x > right - 200 ? -8 : 8), 12);
    }
    this.#paintDots(pen, Math.max(step, (right - left) / data.points.length), zeroLine);
    if (this.#band.length === 0) return;
    Object.assign(pen, { fillStyle: colour("accent"), globalAlpha: 0.15 });
    pen.fillRect(this.#band[0], 4, this.#band[1] - this.#band[0], zeroLine - 4);
  };

  /** @type {(pen: CanvasRenderingContext2D, step: number, zeroLine: number) => void} */
  #paintDots = (pen, step, zeroLine) => {
    const measured = this.#dots.filter(
      ({ point }) => point.kind !== "unknown" && point.kind !== "unpaired",
    );
    Object.assign(pen, { strokeStyle: colour("faint"), lineWidth: 1.25, globalAlpha: 0.5 });
    pen.beginPath();
    for (const { x, y } of measured) pen.lineTo(x, y);
    pen.stroke();
    pen.globalAlpha = 1;
    const palette = Array.from({ length: 8 }, (_, i) => seriesColour(i));
    const [hatch, warn, ground, text] = [
      hatching(pen),
      colour("warn"),
      colour("panel"),
      colour("text"),
    ];
    const radius = Math.min(Math.max(step / 2.5, 2), 5);
    for (const { x, y, point } of this.#dots) {
      pen.beginPath();
      pen.strokeStyle = pen.fillStyle = palette[point.series % 8];
      if (point.kind === "unknown") {
        pen.fillStyle = hatch;
        pen.fillRect(x - step / 2, 4, step, zeroLine - 4);
      } else if (point.kind === "unpaired") {
        pen.fillStyle = warn;
        pen.fillRect(x - 1.5, y - 6, 3, 12);
      } else {
        if (point.kind === "tolerated") pen.fillStyle = ground;
        pen.arc(x, y, radius, 0, 2 * Math.PI);
        pen.fill();
        pen.stroke();
      }
      if (point.operation !== this.cursor) continue;
      Object.assign(pen, { strokeStyle: text });
      pen.beginPath();
      pen.arc(x, y, radius + 4, 0, 2 * Math.PI);
      pen.stroke();
    }
  };
}

export class Plot {
  #slot = new Slot("grow");
  #chart = new ErrorChart(true);
  #tools = h("div", "tools");
  node = h(
    "div",
    "plot",
    card("Largest error in what each launch changed", this.#tools, this.#slot.node),
  );

  leave() {
    this.#slot.stop();
  }

  /** @param {Context} context */
  update({ state, stop, tape }) {
    const chart = this.#chart;
    chart.metric = METRICS.find(([name]) => name === state.metric)?.[0] ?? "absolute";
    chart.cursor = tape === "a" ? (stop?.operation ?? null) : null;
    chart.draw();
    fill(
      this.#tools,
      state.launches && button("quiet", () => go({ launches: null }), "Show all"),
      segmented("Error", METRICS, chart.metric, (metric) => go({ metric })),
    );
    const query = { launches: state.launches };
    this.#slot.show(query, (signal) =>
      refine("errors", query, signal, (answer) => {
        this.#slot.fill(chart.node);
        chart.draw(answer);
      }),
    );
  }
}
