// The side panel of an operation: its shape, arguments and buffers, and what its stop lacks.
/** @import {Answers, ListedBuffer} from "warptape/answers.js" */
/** @import {Child} from "warptape/dom.js" */
import { live } from "warptape/api.js";
import { button, classes, facts, gap, h, icon, pill } from "warptape/dom.js";
import { counted, grouped, size, triple } from "warptape/format.js";
import { go, link, toBuffer, visiting } from "warptape/state.js";

/** @type {(title: Child, ...body: Child[]) => HTMLElement} */
export const section = (title, ...body) => h("section", "", h("h3", "", title), body);

/** @param {boolean} changed */
const dot = (changed) => changed && h("i", { class: "changed", title: "Changed at this stop" });

/** The heading of a list of buffers that has several pages. @param {Answers["stop"]} stop */
function pager({ buffer_count: count, earlier_buffers: earlier, later_buffers: later }) {
  /** @type {(list: number | null, name: "back" | "forward", title: string) => HTMLElement} */
  const turn = (list, name, title) =>
    button(
      { class: "tool", title, "aria-label": title, disabled: list === null },
      () => go({ list }, "replace"),
      icon(name),
    );
  const turns = [turn(earlier, "back", "Earlier buffers"), turn(later, "forward", "Later buffers")];
  const title = live && "Search finds one by its name, number or address";
  return h("span", "pager", h("span", { title }, `${grouped(count)} buffers`), live && turns);
}

/** @type {(stop: Answers["stop"], chosen: string | null) => Child} */
export function launchPanel(stop, chosen) {
  /** @type {(buffer: string | null, ...body: Child[]) => HTMLElement} */
  const row = (buffer, ...body) =>
    buffer === null
      ? h("div", "row", body)
      : link(toBuffer(buffer), classes("row", buffer === chosen && "chosen"), body);
  /** @param {ListedBuffer} each */
  const bufferRow = (each) =>
    row(
      String(each.id),
      h("b", { title: `${each.label} at ${each.address}` }, each.label),
      h("small", "", each.kind === "device" ? "" : each.kind),
      each.recorded ? h("code", "", size(each.size)) : pill("gap", "not recorded"),
      dot(each.changed),
    );
  const { launch } = stop;
  const unlisted = stop.used_count - stop.used_buffers.length;
  const paged = stop.buffer_count > stop.buffers.length;
  const list = section(
    paged ? pager(stop) : "Buffers",
    stop.has_shared_memory && row("shared", h("b", "", "shared memory")),
    stop.buffers.map(bufferRow),
    stop.buffers.length === 0 && h("p", "", "None is live."),
  );
  return [
    stop.doubts.map(gap),
    stop.arguments.length > 0 &&
      section(
        "Arguments",
        stop.arguments.map((each) =>
          row(
            each.is_pointer ? each.name : null,
            h("b", "", each.source_name || each.name),
            h("small", { title: each.type }, each.type),
            h("code", { title: each.value }, each.value),
            dot(each.changed),
          ),
        ),
      ),
    stop.used_count > 0 &&
      section(
        "Buffers used here",
        stop.used_buffers.map(bufferRow),
        unlisted > 0 && h("p", "", `and ${counted(unlisted, "other")}`),
      ),
    !paged && list,
    stop.halts.length > 0 &&
      section(
        "Halts in this launch",
        stop.halts.map((halt) =>
          link(
            visiting(halt, true),
            classes("row", halt.stop === stop.stop && "here"),
            h("b", "", `stop ${halt.stop}`),
            h("small", { title: halt.location }, halt.location),
            pill(halt.kind),
          ),
        ),
      ),
    section(
      launch ? "Launch" : "Operation",
      facts([
        ["what", !launch && stop.name],
        ["grid", launch && triple(launch.grid)],
        ["block", launch && triple(launch.block)],
        ["shared", launch && size(launch.shared_memory)],
        ["registers", launch?.registers],
        ["from", stop.callers],
        ["started", stop.nested.map((name) => h("div", "", name))],
      ]),
      stop.full_name &&
        h("details", "", h("summary", "", "Full name"), h("pre", "name", stop.full_name)),
    ),
    paged && list,
  ];
}
