// How a buffer's numbers are distributed, with links to the notable ones.
/** @import {Answers, Tally} from "warptape/answers.js" */
import { colour, ramp, Surface } from "warptape/canvas.js";
import { h } from "warptape/dom.js";
import { counted, grouped, short } from "warptape/format.js";
import { sampleNote } from "warptape/heat_map.js";
import { link, toElement } from "warptape/state.js";

/** @param {Answers["histogram"]} data */
function bars(data) {
  const { bins, low, high } = data;
  const edge = (/** @type {number} */ bin) => {
    const value = low * (1 - bin / bins.length) + (high * bin) / bins.length;
    return data.scale === "log" ? `±${short(10 ** value)}` : short(value);
  };
  const surface = new Surface("Histogram");
  surface.paint = (pen, width, height) => {
    const shade = ramp(data.array.is_difference ? "errors" : "values");
    const [step, floor] = [width / bins.length, height - 18];
    // On a linear scale, a few outliers would vanish beside millions of ordinary numbers.
    const tallest = Math.log1p(Math.max(...bins));
    for (const [i, count] of bins.entries()) {
      if (count === 0) continue;
      pen.fillStyle = `rgb(${shade((i + 0.5) / bins.length)})`;
      const tall = Math.max((Math.log1p(count) / tallest) * (floor - 2), 2);
      const wide = Math.min(step - 1, 48);
      pen.fillRect((i + 0.5) * step - wide / 2, floor - tall, wide, tall);
    }
    pen.fillStyle = colour("line");
    pen.fillRect(0, floor, width, 1);
    pen.fillStyle = colour("faint");
    for (const [i, textAlign] of /** @type {const} */ (["left", "center", "right"]).entries()) {
      if (low === high && textAlign !== "center") continue;
      pen.textAlign = textAlign;
      pen.fillText(edge((i * bins.length) / 2), (i * width) / 2, height - 7);
    }
  };
  surface.describe = ({ x }) => {
    const bin = Math.floor((x / surface.node.clientWidth) * bins.length);
    if (!(bin in bins)) return null;
    return [
      h("strong", "", counted(bins[bin], "element")),
      h("div", "", `${edge(bin)} to ${edge(bin + 1)}`),
    ];
  };
  return surface.node;
}

/** @param {Answers["histogram"]} data */
export function histogram(data) {
  const difference = data.array.is_difference;
  /** @type {(name: string, text: string, index?: number, kind?: string) => HTMLElement} */
  const figure = (name, text, index, kind = "") => {
    const body = [h("small", "", name), h("b", "", text)];
    return index === undefined ? h("span", kind, body) : link(toElement(index), kind, body);
  };
  /** @type {(name: string, tally: Tally, kind?: string) => HTMLElement | false} */
  const tally = (name, { count, first }, kind) =>
    count > 0 && figure(name, grouped(count), first, kind);
  const { least, greatest } = data;
  const nothing =
    difference && data.missing.count === 0 && !data.sampled
      ? "All elements are equal."
      : "No finite numbers to draw.";
  return h(
    "div",
    "histogram",
    data.bins.length > 0
      ? bars(data)
      : h(
          "p",
          "empty",
          data.nan.count + data.infinity.count ? "No finite numbers to draw." : nothing,
        ),
    h(
      "div",
      "figures",
      difference && tally("differ", data.nonzero),
      least && figure("min", short(least.value), least.index),
      greatest && figure("max", short(greatest.value), greatest.index),
      !difference && [least && figure("mean", short(data.mean)), tally("zeros", data.zero)],
      tally("NaN", data.nan, "nan"),
      tally("infinite", data.infinity, "infinity"),
      tally("missing", data.missing, "missing"),
      sampleNote(data),
    ),
  );
}
