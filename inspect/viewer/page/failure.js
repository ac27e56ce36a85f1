// The fault, crash or hang with which a run ended, as the overview shows it.
import { ask } from "warptape/api.js";
import { classes, facts, gap, h, pill } from "warptape/dom.js";
import { counted, functionOf, momentName, placeOf, triple } from "warptape/format.js";
import { at, link, toBuffer, toMoment } from "warptape/state.js";
import { coloured } from "warptape/syntax.js";
import { variableList, warpGroups } from "warptape/threads.js";

const AROUND = 4;
/** @type {Record<string, string>} */
const ORIGINS = {
  live: "the debugger, in the program's own run",
  "matching-replay": "a replay that matches the recording",
  "differing-replay": "a replay that differs from the recording",
  "core-dump": "a core dump",
  sanitizer: "a replay under compute-sanitizer",
  attached: "the debugger, attached to the program",
};

/** @type {(lines: string[], line: number) => HTMLElement} */
function excerpt(lines, line) {
  const first = Math.max(line - 1 - AROUND, 0);
  const rows = lines
    .slice(first, line + AROUND - 1)
    .map((text, i) =>
      h(
        "div",
        classes("line", first + i + 1 === line && "current"),
        h("span", "gutter", first + i + 1),
        h("code", "", coloured(text)),
      ),
    );
  return h("div", "excerpt", rows);
}

/**
 * @param {string} tape
 * @param {string | false} name The tape's, where there are two.
 * @param {import("warptape/answers.js").Moment} moment
 * @param {AbortSignal} signal
 */
export async function failureCard(tape, name, moment, signal) {
  const here = at(tape, moment);
  const [stop, halt, thread] = await Promise.all([
    ask("stop", here, signal),
    ask("halt", here, signal),
    ask("thread", here, signal),
  ]);
  const frame = thread.frames.at(thread.own_frame);
  const source = frame?.line
    ? await ask("source", { tape, path: frame.file }, signal).then(
        ({ lines }) => excerpt(lines, frame.line),
        (error) => gap(error.message),
      )
    : gap("There is no source line for it. Build with -lineinfo or -G.");
  signal.throwIfAborted();
  const where = { ...toMoment(moment), tape: tape === "a" ? null : tape };
  const access =
    halt.access &&
    `${halt.access}${halt.access_size ? ` of ${counted(halt.access_size, "byte")}` : ""} at `;
  const verb = { fault: "faults", hang: "hangs", crash: "crashes" }[halt.kind];
  const stack = thread.frames.map((each) =>
    h(
      "div",
      "",
      `${functionOf(each)} at ${placeOf(each)}`,
      each.inlined && h("small", "", " inlined"),
    ),
  );
  return h(
    "section",
    { class: "card answer", "data-kind": "different" },
    h(
      "header",
      "",
      pill(halt.kind),
      h("h2", "", `${name || "The program"} ${verb} at ${momentName(moment)}`),
      halt.kind !== "crash" && h("code", "", stop.name),
    ),
    h(
      "div",
      "finding",
      h(
        "div",
        "",
        facts([
          ["what", halt.location],
          ["message", halt.message],
          ["address", halt.address && [access, h("code", "", halt.address)]],
          [
            "which is",
            halt.relation &&
              (halt.buffer
                ? link({ ...where, ...toBuffer(halt.buffer) }, "", halt.relation)
                : halt.relation),
          ],
          ["thread", thread.name && `${triple(thread.thread)} of block ${triple(thread.block)}`],
          ["frames", stack.slice(0, 6)],
          ["in", stop.ranges.join(" › ")],
          ["from", stop.callers],
          ["seen by", ORIGINS[halt.origin]],
          [
            "warps",
            halt.kind === "hang" && halt.groups.length > 0 && warpGroups(halt, null, where),
          ],
        ]),
        h(
          "div",
          "actions",
          link({ ...where, view: "code" }, "button primary", "Show the thread"),
          link({ ...where, ...toBuffer("") }, "button", "Show the memory"),
        ),
      ),
      h(
        "div",
        "evidence",
        source,
        frame && frame.variables.length > 0 && variableList(frame.variables, where),
      ),
    ),
    [...stop.doubts, ...halt.gaps].map(gap),
  );
}
