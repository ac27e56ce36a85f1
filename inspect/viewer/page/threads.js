// The side panel of a halt: pick a warp and a lane, and see its frames, variables and registers.
/** @import {Answers, Frame, Variable} from "warptape/answers.js" */
/** @import {Context} from "warptape/context.js" */
/** @import {Child} from "warptape/dom.js" */
import { ask, live } from "warptape/api.js";
import { classes, gap, h, pill } from "warptape/dom.js";
import { counted, functionOf, grouped, placeOf, triple } from "warptape/format.js";
import { HeatMap } from "warptape/heat_map.js";
import { section } from "warptape/launch.js";
import { Slot } from "warptape/slot.js";
import { at, go, link, toBuffer } from "warptape/state.js";

const FRESH = {
  view: "code",
  thread: null,
  warp: null,
  frame: null,
  function: null,
  file: null,
  line: null,
};

/** @type {(variables: Variable[], where?: import("warptape/state.js").Change) => HTMLElement} */
export function variableList(variables, where = {}) {
  const rows = variables.map(({ name, type, value, trust, members, buffer, as }) => {
    const known = !["optimised-out", "unreadable"].includes(trust);
    const text = h("code", classes(!known && "absent"), value);
    const row = [
      h("b", { title: type }, name),
      buffer ? link({ ...where, ...toBuffer(buffer), as, show: null }, "", text) : text,
      known && trust !== "exact" && pill("gap", trust),
    ];
    return members.length > 0
      ? h("details", "", h("summary", "variable", row), variableList(members, where))
      : h("div", "variable", row);
  });
  return h("div", "variables", rows);
}

/** @type {(halt: Answers["halt"], chosen: number | null, where?: import("warptape/state.js").Change) => Child} */
export function warpGroups(halt, chosen, where = {}) {
  const groups = halt.groups.map((group) => {
    const [frame] = group.frames;
    const notes = [
      group.at_barrier && "at a barrier",
      group.diverged > 0 && `${grouped(group.diverged)} diverged`,
    ];
    const squares = group.warps.map(([warp, name]) => {
      const square = link(
        { ...where, ...FRESH, warp },
        classes("warp", warp === chosen && "chosen"),
      );
      Object.assign(square, { title: name, ariaLabel: name });
      return square;
    });
    return h(
      "div",
      classes("group", group.at_barrier && "waits"),
      h(
        "p",
        "",
        h("b", "", counted(group.count, "warp")),
        frame ? ` in ${functionOf(frame)} at ${placeOf(frame)}` : " somewhere",
        notes.filter(Boolean).map((note) => `, ${note}`),
      ),
      h(
        "div",
        "squares",
        squares,
        group.count > squares.length && h("small", "", `+${grouped(group.count - squares.length)}`),
      ),
    );
  });
  return [
    groups,
    halt.more_groups > 0 && h("p", "", `and ${counted(halt.more_groups, "other place")}`),
  ];
}

/** @param {Answers["thread"] | null} thread */
function lanePicker(thread) {
  const input = h("input", {
    placeholder: "block:thread",
    "aria-label": "Thread",
    spellcheck: "false",
  });
  input.value = thread?.name ?? "";
  input.addEventListener("change", () => go({ ...FRESH, thread: input.value.trim() }));
  const lanes = thread?.lanes.map(({ thread: name, state }, lane) => {
    const kind = classes("lane", state, name !== null && name === thread.name && "chosen");
    const node =
      name === null ? h("span", kind, lane) : link({ ...FRESH, thread: name }, kind, lane);
    node.title = `Lane ${lane}${state === "unknown" ? "" : `, ${state}`}${name === null && state !== "exited" ? ": not recorded" : ""}`;
    return node;
  });
  return [
    h(
      "div",
      "thread-name",
      h("b", "", thread?.name ? `${triple(thread.thread)} of block ${triple(thread.block)}` : ""),
      live && input,
    ),
    h("div", "lanes", lanes),
  ];
}

/** @type {(frames: Frame[], depth: number) => Child} */
const frameList = (frames, depth) =>
  frames.map((frame, i) =>
    link(
      { frame: i, function: null, file: null, line: null },
      classes("row", i === depth && "chosen"),
      h("b", { title: frame.function }, functionOf(frame)),
      h("small", "", frame.inlined && "inlined"),
      h("code", { title: frame.file }, placeOf(frame)),
    ),
  );

/** @param {Answers["thread"]} thread */
function registerGrid(thread) {
  const bits = new DataView(new ArrayBuffer(4));
  /** @type {(prefix: string, values: number[]) => Child} */
  const words = (prefix, values) =>
    values.map((value, i) => {
      bits.setUint32(0, value);
      const title = `${bits.getInt32(0)} as i32, ${bits.getFloat32(0).toPrecision(7)} as f32`;
      return h(
        "span",
        { title, class: value === 0 && "nil" },
        h("small", "", prefix, i),
        value.toString(16).padStart(8, "0"),
      );
    });
  /** @type {(prefix: string, values: boolean[]) => Child} */
  const flags = (prefix, values) =>
    values.length > 0 &&
    h(
      "div",
      "flags",
      values.map((value, i) =>
        h("span", { class: !value && "nil" }, `${prefix}${i}=${Number(value)}`),
      ),
    );
  if (thread.registers.length === 0) return gap("The stop holds no registers of this thread.");
  return [
    h("div", "registers", words("R", thread.registers)),
    flags("P", thread.predicates),
    thread.uniform_registers.length > 0 &&
      h(
        "details",
        "",
        h("summary", "", "Uniform"),
        h("div", "registers", words("UR", thread.uniform_registers)),
        flags("UP", thread.uniform_predicates),
      ),
  ];
}

/** @type {(context: Context, buffer: string, of: string) => Child} */
function memoryPicture({ tape, stop }, buffer, of) {
  if (!stop) return null;
  const query = { ...at(tape, stop), buffer, of };
  const [slot, map] = [new Slot("grow"), new HeatMap(`Heat map of ${buffer} memory`, false)];
  slot.show(query, async (signal) => {
    map.draw(await ask("heat", query, signal));
    slot.fill(map.node);
  });
  return link({ ...toBuffer(buffer), of, show: null }, "picture", slot.node);
}

/**
 * @param {Context} context
 * @param {Answers["halt"]} halt
 * @param {Answers["thread"] | string} found The thread, or why there is none.
 * @param {number} depth
 */
export function threadPanel(context, halt, found, depth) {
  const thread = typeof found === "string" ? null : found;
  const variables = thread?.frames[depth]?.variables ?? [];
  const onGpu = halt.threads > 0 || halt.groups.length > 0;
  return [
    [...(context.stop?.doubts ?? []), ...halt.gaps].map(gap),
    halt.groups.length > 0 && section("Warps", warpGroups(halt, thread?.warp ?? null)),
    onGpu && section("Thread", lanePicker(thread)),
    typeof found === "string" && gap(found),
    thread && [
      section(
        "Frames",
        thread.frames.length > 0
          ? frameList(thread.frames, depth)
          : gap("The stop holds no frames."),
      ),
      section(
        "Variables",
        variables.length > 0
          ? variableList(variables)
          : gap(
              onGpu
                ? "The stop holds none of this frame. They need a build with -G, and are read for some threads only."
                : "The stop holds none of this frame.",
            ),
      ),
    ],
    halt.outputs.length > 0 && section("Expressions", variableList(halt.outputs)),
    thread?.name && section("Registers", registerGrid(thread)),
    thread?.memories.map((name) =>
      section(`${name} memory`, memoryPicture(context, name, thread.owner)),
    ),
    onGpu &&
      halt.host_stacks.some(Boolean) &&
      section(
        "Host threads",
        halt.host_stacks.map((text) => text && h("p", "", text)),
      ),
  ];
}
