// What the diff found, as the overview shows it.
/** @import {Answers, BufferDifference, Divergence, ElementPair} from "warptape/answers.js" */
/** @import {Child} from "warptape/dom.js" */
import { refine } from "warptape/api.js";
import { facts, gap, h, pill } from "warptape/dom.js";
import { counted, grouped, short } from "warptape/format.js";
import { HeatMap, sampleNote } from "warptape/heat_map.js";
import { Slot } from "warptape/slot.js";
import { link, toBuffer, toElement, toMoment } from "warptape/state.js";

/** @type {(divergence: Divergence, buffer?: BufferDifference, index?: number) => import("warptape/state.js").Change} */
export function toDivergence(
  { moments, buffers },
  buffer = buffers[0],
  index = buffer?.first.index,
) {
  const moment = moments.a ?? moments.b;
  return {
    ...toBuffer(""),
    ...(moment && toMoment(moment)),
    tape: moments.a ? null : "b",
    ...(buffer?.view && { ...buffer.view, ...toElement(index) }),
  };
}

/** @param {unknown} value */
const valueText = (value) =>
  typeof value === "object" ? JSON.stringify(value).replaceAll('"', "") : String(value);

/** @type {(divergence: Divergence, buffer: BufferDifference, slots: Slot[]) => Child} */
function pictures(divergence, buffer, slots) {
  const figures = Object.entries(buffer.pictures ?? {}).map(([title, query]) => {
    const [slot, map] = [new Slot("grow"), new HeatMap(`Heat map of ${title}`, false)];
    slots.push(slot);
    slot.show(query, (signal) =>
      refine("heat", query, signal, (answer) => {
        slot.fill(map.node);
        map.draw(answer);
      }),
    );
    const target = { ...toDivergence(divergence, buffer), show: null, ...query };
    const body = [h("h3", "", title), slot.node];
    return buffer.view ? link(target, "picture", body) : h("div", "picture", body);
  });
  const [row, column, rows, columns] = buffer.view?.zoom?.split(",").map(Number) ?? [];
  const caption =
    rows &&
    `Rows ${row} to ${row + rows - 1} and columns ${column} to ${column + columns - 1}, which hold every difference`;
  const why = buffer.why_no_picture;
  return (
    (figures.length > 0 || why) &&
    h(
      "div",
      "",
      figures.length > 0 && h("div", "pictures", figures),
      caption && h("p", "caption", caption),
      why && gap(why),
    )
  );
}

/** @type {(divergence: Divergence, buffer: BufferDifference, counting: boolean) => Child} */
function bufferFacts(divergence, buffer, counting) {
  /** @param {ElementPair} pair */
  const element = (pair) => {
    const text = [
      h("b", "", pair.place),
      h("del", "", valueText(pair.a)),
      "→",
      h("span", "", valueText(pair.b)),
    ];
    return buffer.view
      ? link(toDivergence(divergence, buffer, pair.index), "wrong", text)
      : h("span", "wrong", text);
  };
  const { error } = buffer;
  const shape = buffer.shape.length > 0 ? buffer.shape.join() : buffer.elements;
  const where = [
    buffer.label,
    " ",
    h("code", "", `${buffer.type}[${shape}]`),
    buffer.inferred && " (type inferred)",
  ];
  if (counting) {
    return facts([
      ["where", where],
      ["differ", `at least ${counted(buffer.count, "element")}`],
      ["first", element(buffer.first)],
    ]);
  }
  return facts([
    ["where", where],
    ["differ", `${counted(buffer.count, "element")}, ${buffer.pattern}`],
    ["first", buffer.first.index !== buffer.worst.index && element(buffer.first)],
    ["worst", element(buffer.worst)],
    [
      "error",
      Number(error.ulps) > 0 &&
        `${short(error.absolute)} absolute, ${short(error.relative)} relative, ${grouped(error.ulps)} ULP`,
    ],
    [
      "NaN",
      error.not_finite > 0 && `${counted(error.not_finite, "value")} not finite in one run only`,
    ],
  ]);
}

/** @type {(report: Answers["report"], first: Divergence, slots: Slot[]) => Child} */
function divergenceBody(report, first, slots) {
  const placed = first.moments.a ?? first.moments.b;
  const [buffer] = first.buffers;
  const { spread } = report;
  const later = `to ${spread.cut_short ? "at least " : ""}${counted(spread.inherited, "later operation")}`;
  return h(
    "div",
    "finding",
    h(
      "div",
      "",
      facts([
        ["cause", first.cause && [pill("cause", first.cause), " ", first.explanation]],
        ["in", first.ranges.join(" › ")],
      ]),
      first.buffers.map((each) => bufferFacts(first, each, report.sampled)),
      !report.sampled &&
        facts([
          ["spread", spread.inherited > 0 && `${later}: ${spread.kernels.slice(0, 5).join(", ")}`],
          [
            "host",
            spread.host_stop !== null && [
              "reads a difference back at ",
              link(
                {
                  ...toMoment({ stop: spread.host_stop, operation: 0 }),
                  ...toBuffer(""),
                  tape: null,
                },
                "",
                `stop ${grouped(spread.host_stop)} of A`,
              ),
            ],
          ],
        ]),
      placed &&
        h(
          "div",
          "actions",
          link(
            toDivergence(first),
            "button primary",
            buffer?.view ? "Show the element" : "Show the stop",
          ),
          first.kernel && link({ ...toDivergence(first), view: "code" }, "button", "Show the code"),
        ),
    ),
    buffer && pictures(first, buffer, slots),
  );
}

/**
 * @param {Answers["report"]} report
 * @param {Slot[]} slots Takes those that it starts.
 */
export function reportCard(report, slots) {
  const first = report.first_divergence;
  const { headline, sampled } = report;
  const split = first?.cause ? headline.indexOf(": ") : -1;
  return h(
    "section",
    { class: "card answer", "data-kind": report.verdict },
    h(
      "header",
      "",
      pill(report.verdict),
      h("h2", "", split < 0 ? headline : headline.slice(0, split)),
      split >= 0 && h("code", "", headline.slice(split + 2)),
      sampleNote({ sampled, refining: true }),
    ),
    first && divergenceBody(report, first, slots),
    report.other_divergences.map((other) =>
      h(
        "p",
        "also",
        "Also, for a reason of its own: ",
        link(toDivergence(other), "", other.what),
        ` (${other.cause}: ${other.explanation})`,
      ),
    ),
    report.doubts.map(gap),
    !sampled &&
      report.lines.length > 1 &&
      h(
        "details",
        { open: !first },
        h("summary", "", "The whole report"),
        h("pre", "", report.lines.join("\n")),
      ),
  );
}
