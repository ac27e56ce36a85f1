// The strip of NVTX ranges, streams and halts. It stays on the screen in every view.
/** @import {Answers, Divergence, Span} from "warptape/answers.js" */
/** @import {Context} from "warptape/context.js" */
import { ask, canAsk, live } from "warptape/api.js";
import { colour, fitText, hatching, Surface, seriesColour, ticks } from "warptape/canvas.js";
import { fill, h, segmented } from "warptape/dom.js";
import { counted, duration, grouped, momentName } from "warptape/format.js";
import { Slot } from "warptape/slot.js";
import { at, go, visiting } from "warptape/state.js";

const LEFT = 96;
const RIGHT = 16;
const HEIGHTS = { ruler: 26, range: 19, stream: 36, crowded: 24, mark: 20 };

/** @typedef {{kind: "range" | "stream" | "mark", name: string, top: number, height: number, spans: Span[]}} Row */

export class Timeline {
  #slot = new Slot("strip");
  #surface = new Surface("Timeline");
  #tools = h("div", "strip-tools");
  node = h("section", "timeline", this.#slot.node, this.#tools);
  /** @type {Answers["timeline"] | null} */
  #data = null;
  /** @type {Context | null} */
  #context = null;
  /** @type {Row[]} */
  #rows = [];
  /** What is zoomed into, or null for all of it. @type {[number, number] | null} */
  #window = null;
  #settle = 0;
  /** The first divergence in each tape. @type {Divergence["moments"]} */
  #divergence = { a: null, b: null };
  /** That of the tape that is shown. @type {Answers["stop"] | null} */
  #flag = null;

  constructor() {
    const surface = this.#surface;
    surface.paint = (pen, width, height) => this.#paint(pen, width, height);
    surface.describe = (point) => this.#describe(this.#hit(point));
    surface.click = (point) => {
      const found = this.#hit(point);
      if (found?.span.moment) go(visiting(found.span.moment, found.row.kind === "mark"));
    };
    /** @type {[number, number] | null} */
    let held = null;
    surface.drag = (from, to, done) => {
      held ??= this.#span();
      const shift = ((from.x - to.x) * (held[1] - held[0])) / this.#room();
      this.#look(held[0] + shift, held[1] - held[0]);
      if (done) held = null;
    };
    surface.canvas.addEventListener("dblclick", () => this.zoom(Infinity));
    surface.canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(event.deltaY / 300), (event.offsetX - LEFT) / this.#room());
    });
  }

  /** @param {Context} context */
  update(context) {
    const before = this.#context;
    this.#context = context;
    if (before?.tape !== context.tape || before.state.axis !== context.state.axis) {
      this.#window = null;
    }
    if (before?.tape !== context.tape) this.markDivergence(this.#divergence);
    const [from, to] = this.#span();
    const here = context.stop?.stretch[this.#axis()];
    if (this.#window && here && (here[1] <= from || here[0] >= to)) {
      this.#look(here[0] - (to - from) / 2, to - from);
    }
    this.#load();
    this.redraw();
  }

  redraw() {
    this.#surface.redraw();
  }

  /** The other tape's is asked for only when it is shown. @param {Divergence["moments"]} moments */
  async markDivergence(moments) {
    const tape = this.#context?.tape;
    const moment = tape && moments[tape];
    this.#divergence = moments;
    this.#flag = null;
    const flag = moment ? await ask("stop", at(tape, moment)).catch(() => null) : null;
    if (tape !== this.#context?.tape || moments !== this.#divergence) return;
    this.#flag = flag;
    this.redraw();
  }

  /**
   * @param {number} factor
   * @param {number} [anchor] The share of the width that stays put. Without it, the cursor does.
   */
  zoom(factor, anchor) {
    const [from, to] = this.#span();
    const here = this.#context?.stop?.stretch[this.#axis()] ?? [from, to];
    const share = Math.min(
      Math.max(anchor ?? ((here[0] + here[1]) / 2 - from) / (to - from), 0),
      1,
    );
    const least = this.#axis() === "order" ? 4 : 1000;
    const length = Math.min(Math.max((to - from) * factor, least), this.#data?.extent ?? 1);
    this.#look(from + share * (to - from - length), length);
  }

  #axis = () => (this.#context?.state.axis === "time" ? "time" : "order");
  #room = () => this.#surface.node.clientWidth - LEFT - RIGHT;
  /** @returns {[number, number]} */
  #span = () => this.#window ?? [0, Math.max(this.#data?.extent ?? 1, 1)];

  /** @type {(from: number, length: number) => void} */
  #look = (from, length) => {
    const extent = this.#data?.extent ?? 0;
    const start = Math.min(Math.max(from, 0), extent - length);
    this.#window = length >= extent ? null : [start, start + length];
    this.redraw();
    clearTimeout(this.#settle);
    this.#settle = window.setTimeout(() => this.#load(), 40);
  };

  #load() {
    const whole = { tape: this.#context?.tape, axis: this.#axis() };
    const [from, to] = (live && this.#window) || [];
    const query = { ...whole, from: from && Math.floor(from), to: to && Math.ceil(to) };
    this.#slot.show(query, async (signal) => {
      const data = await ask("timeline", query, signal);
      this.#data = data;
      this.#layOut(data);
      this.#slot.fill(this.#surface.node);
      const choose = (/** @type {string} */ axis) => go({ axis: axis === "time" ? axis : null });
      const timed = data.timed && canAsk("timeline", { ...whole, axis: "time" });
      /** @type {[string, string][]} */
      const axes = [
        ["order", "Order"],
        ["time", "Time"],
      ];
      fill(
        this.#tools,
        (timed || whole.axis === "time") && segmented("Axis", axes, whole.axis, choose),
      );
      this.redraw();
    });
  }

  /** @param {Answers["timeline"]} data */
  #layOut(data) {
    let top = HEIGHTS.ruler;
    this.#rows = [];
    /** @type {(kind: Row["kind"], name: string, height: number, spans: Span[]) => void} */
    const add = (kind, name, height, spans) => {
      this.#rows.push({ kind, name, top, height, spans });
      top += height;
    };
    for (const [i, spans] of data.ranges.entries())
      add("range", i ? "" : "NVTX", HEIGHTS.range, spans);
    const height = data.streams.length > 2 ? HEIGHTS.crowded : HEIGHTS.stream;
    for (const stream of data.streams) add("stream", stream.name, height, stream.spans);
    const names = [data.has_halts && "halts", data.gaps.length > 0 && "gaps"].filter(Boolean);
    if (names.length > 0)
      add("mark", names.join(", "), HEIGHTS.mark, [...data.gaps, ...data.halts]);
    this.#surface.node.style.height = `${top + 6}px`;
  }

  /** Its left and right edge on the screen. @type {(stretch: number[], kind?: string) => [number, number]} */
  #edges = ([begin, end], kind) => {
    const [from, to] = this.#span();
    const [left, right] = [begin, end].map((x) => LEFT + ((x - from) / (to - from)) * this.#room());
    if (kind !== "mark") return [left, Math.max(right, left + 2)];
    return [(left + right) / 2 - 6, (left + right) / 2 + 6];
  };

  /** Halts of one launch stand side by side. @type {(row: Row, span: Span) => [number, number]} */
  #place = (row, span) => {
    if (span.kind === "gap") return this.#edges([span.stretch[0], span.stretch[0]], "mark");
    const [begin, end] = span.stretch;
    const x = begin + (end - begin) * (span.share ?? 0.5);
    return this.#edges(row.kind === "mark" ? [x, x] : span.stretch, row.kind);
  };

  /** @param {{x: number, y: number}} point */
  #hit({ x, y }) {
    const row = this.#rows.find((each) => y >= each.top && y < each.top + each.height);
    if (!row || x < LEFT - 6) return null;
    let best = null;
    for (const span of row.spans) {
      const [left, right] = this.#place(row, span);
      const distance = Math.max(left - x, x - right, 0);
      if (distance <= (best?.distance ?? 4)) best = { row, span, distance };
    }
    return best;
  }

  /** @param {{row: Row, span: Span} | null} found */
  #describe(found) {
    this.#surface.canvas.style.cursor = found?.span.moment ? "pointer" : "";
    if (!found) return null;
    const { span, row } = found;
    const time = span.duration === null ? "not timed" : span.duration && duration(span.duration);
    const details = [
      row.kind === "mark" && span.kind,
      span.moment && momentName(span.moment),
      time,
      span.count > 1 && `with ${counted(span.count - 1, "other")}`,
    ];
    return [h("strong", "", span.name), h("div", "", details.filter(Boolean).join(" · "))];
  }

  /** @type {(pen: CanvasRenderingContext2D, width: number, height: number) => void} */
  #paint = (pen, width, height) => {
    pen.fillStyle = colour("muted");
    for (const row of this.#rows) fitText(pen, row.name, 16, row.top + row.height / 2, LEFT - 22);
    pen.fillStyle = colour("faint");
    pen.fillText(this.#axis() === "order" ? "operation" : "GPU time", 16, 14);
    pen.beginPath();
    pen.rect(LEFT - 6, 0, width, height);
    pen.clip();
    this.#paintRuler(pen, height);
    for (const row of this.#rows) {
      if (row.kind === "mark") this.#paintMarks(pen, row);
      else this.#paintSpans(pen, row);
    }
    if (this.#flag) this.#paintFlag(pen, this.#flag, height);
    const stop = this.#context?.stop;
    if (!stop) return;
    const [left, right] = this.#edges(stop.stretch[this.#axis()]);
    const streams = this.#rows.filter((row) => row.kind === "stream");
    const row = streams[Math.min(stop.stream_row, streams.length - 1)];
    if (!row) return;
    pen.strokeStyle = colour("text");
    pen.lineWidth = 2;
    pen.beginPath();
    pen.roundRect(left, row.top + 2, Math.max(right - left - 2, 3), row.height - 4, 5);
    pen.stroke();
  };

  /** @type {(pen: CanvasRenderingContext2D, height: number) => void} */
  #paintRuler = (pen, height) => {
    const [from, to] = this.#span();
    const marks = ticks(from, to, this.#room() / 110);
    const [line, text] = [colour("line"), colour("faint")];
    for (const mark of marks) {
      const [x] = this.#edges([mark, mark]);
      if (x > LEFT + this.#room() - 160) break;
      pen.fillStyle = line;
      pen.fillRect(Math.round(x) - 1, 8, 1, height - 14);
      pen.fillStyle = text;
      const order = this.#axis() === "order";
      pen.fillText(order ? grouped(mark) : duration(mark, 9).replace(/\.?0+ /, " "), x + 4, 14);
    }
  };

  /** @type {(pen: CanvasRenderingContext2D, row: Row) => void} */
  #paintSpans = (pen, row) => {
    const palette = Array.from({ length: 8 }, (_, i) => seriesColour(i));
    const [grey, text, muted, ground] = ["faint", "text", "muted", "panel"].map(colour);
    const longest = Math.max(
      1,
      ...this.#rows.flatMap(({ spans }) => spans.map((span) => span.duration ?? 0)),
    );
    const [top, height] = row.kind === "range" ? [row.top + 1, 17] : [row.top + 3, row.height - 6];
    const hatch = hatching(pen);
    for (const span of row.spans) {
      const [begin, end] = this.#edges(span.stretch);
      const left = Math.max(begin, LEFT - 20);
      const whole = Math.min(end, LEFT + this.#room() + 40) - left;
      if (whole <= 0) continue;
      const width = whole > 6 ? whole - 2 : whole;
      const tint = span.series === undefined ? grey : palette[span.series % 8];
      if (width < 6 && row.kind === "stream" && span.duration) {
        // A long run has thousands of these, so they take the cheapest way.
        const share = this.#axis() === "time" ? 1 : span.duration / longest;
        pen.fillStyle = tint;
        pen.fillRect(left, top + height, Math.max(width - 0.5, 1.5), -Math.max(share * height, 2));
        continue;
      }
      const block = new Path2D();
      block.roundRect(left, top, width, height, width > 8 ? 4 : 0);
      pen.fillStyle = ground;
      pen.fill(block);
      pen.fillStyle = tint;
      pen.globalAlpha = width < 22 && this.#axis() === "time" && row.kind !== "range" ? 0.9 : 0.2;
      pen.fill(block);
      pen.globalAlpha = 1;
      const share = (span.duration ?? 0) / longest;
      if (span.duration === null && span.series !== undefined && this.#data?.timed) {
        pen.fillStyle = hatch;
        pen.fill(block);
      } else if (row.kind === "stream" && width < 22) {
        pen.fillRect(left, top + height, width, -Math.max(share * height, 2));
      } else if (span.duration) {
        const bar = this.#axis() === "time" ? 1 : share;
        pen.fillRect(left + 4, top + height - 5, Math.max(bar * (width - 8), 2), 2.5);
      }
      pen.fillStyle = row.kind === "range" ? muted : text;
      const [x, y] = [
        Math.max(left, LEFT) + 6,
        top + height / 2 - (row.kind === "range" ? -0.5 : 1.5),
      ];
      const label = span.name;
      const time = span.duration ? duration(span.duration) : "";
      const room = left + width - x - 4;
      fitText(pen, label, x, y, room);
      if (room > 60 && pen.measureText(label + time).width + 12 < room) {
        pen.fillStyle = muted;
        pen.fillText(time, left + width - 6 - pen.measureText(time).width, y);
      }
    }
  };

  /** @type {(pen: CanvasRenderingContext2D, row: Row) => void} */
  #paintMarks = (pen, row) => {
    const y = row.top + row.height / 2;
    for (const span of row.spans) {
      const x = this.#place(row, span)[0] + 6;
      if (span.kind === "gap") {
        const [left, right] = this.#edges(span.stretch);
        pen.fillStyle = hatching(pen);
        pen.fillRect(left, y - 5, right - left, 10);
        pen.fillStyle = colour("warn");
        pen.fill(new Path2D(`M${x} ${y - 6}l6 11h-12Z`));
        continue;
      }
      const chosen = span.moment?.stop === this.#context?.stop?.stop;
      const mark = new Path2D();
      mark.arc(x, y, span.kind === "breakpoint" ? 4.5 : 6, 0, 2 * Math.PI);
      pen.fillStyle = colour(span.kind === "breakpoint" ? "accent" : "bad");
      pen.strokeStyle = colour(chosen ? "text" : "panel");
      pen.lineWidth = chosen ? 4 : 2;
      pen.stroke(mark);
      pen.fill(mark);
    }
  };

  /** @type {(pen: CanvasRenderingContext2D, stop: Answers["stop"], height: number) => void} */
  #paintFlag = (pen, stop, height) => {
    const x = Math.round(this.#edges(stop.stretch[this.#axis()])[0]) - 2;
    const label = "first divergence";
    const width = pen.measureText(label).width + 12;
    const flipped = x + width > LEFT + this.#room() - 110;
    const left = flipped ? Math.min(x + 2, LEFT + this.#room() - 110) - width : x;
    pen.fillStyle = colour("bad");
    pen.fillRect(x, flipped ? 22 : 6, 2, height - (flipped ? 28 : 12));
    if (flipped) pen.fillRect(left + width - 4, 21, x - left - width + 6, 2);
    pen.beginPath();
    pen.roundRect(left, 6, width, 17, 3);
    pen.fill();
    pen.fillStyle = colour("panel");
    pen.fillText(label, left + 6, 15);
  };
}
