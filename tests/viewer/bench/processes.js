// Times the server, a saved page and the debug adapter, without a browser.
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { Editor } from "../../support/editor.js";
import { peakMegabytes, scratch, warptape } from "../../support/product.js";
import { ask, serve } from "../../support/viewer.js";

const STEPS = 10;
const MS_A_TICK = 10;

/** @param {number[]} numbers */
export const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];

/** Of a process and the children that it has waited for. @param {number | undefined} pid */
function processorTime(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks) * MS_A_TICK, 0);
}

/** Adds to each figure the time since the last lap. */
class Stopwatch {
  /** @type {Record<string, number>} */
  figures = {};
  #now;
  #last;

  /** @param {number | undefined | false} pid The process whose processor time counts, if any. */
  constructor(pid) {
    this.#now = () => (pid ? processorTime(pid) : performance.now());
    this.#last = this.#now();
  }

  /** @type {<T>(name: string, work: T | Promise<T>, repeats?: number) => Promise<T>} */
  lap = async (name, work, repeats = 1) => {
    const result = await work;
    const now = this.#now();
    this.figures[name] = (this.figures[name] ?? 0) + (now - this.#last) / repeats;
    this.#last = now;
    return result;
  };
}

/**
 * Each question of the page, in the order of a visit. Those from "stop" to "history" are the means
 * of steps back from the divergence.
 * @type {(pair: string[], cpu: boolean) => Promise<Record<string, number>>}
 */
export async function timeQueries(pair, cpu) {
  const server = await serve(pair);
  const watch = new Stopwatch(cpu && server.pid);
  /** @type {(name: string, query?: Record<string, string | number>, label?: string, repeats?: number) => ReturnType<typeof ask>} */
  const timed = async (name, query, label = name, repeats = 1) => {
    const answer = await watch.lap(label, ask(server.url, name, query), repeats);
    if (answer.failed) throw new Error(`${name}: ${answer.failed}`);
    return answer;
  };
  for (const name of ["start", "info", "stop"]) await timed(name, {}, "open");
  const report = await timed("report");
  await timed("report", { effort: "full" }, "totals");
  for (const name of ["timeline", "kernels", "errors"]) await timed(name);
  let stop = await timed("stop", { stop: report.first_divergence.stop_a }, "jump");
  await timed("search", { stop: stop.stop, text: "no such name" });
  for (let i = 0; i < STEPS; ++i) {
    const next = stop.moves.previous ?? stop.moves.next;
    stop = await timed("stop", { stop: next.stop }, "stop", STEPS);
    const array = { stop: stop.stop, buffer: stop.default_buffer, index: 0 };
    for (const name of ["heat", "histogram", "table", "history"])
      await timed(name, array, name, STEPS);
    for (const show of ["change", "difference"])
      await timed("heat", { ...array, show }, show, STEPS);
  }
  await timed("heat", { stop: stop.stop, buffer: stop.default_buffer, effort: "full" }, "exact");
  const MB = peakMegabytes(server.pid);
  server.stop();
  return { ...watch.figures, MB };
}

/** @type {(tape: string, cpu: boolean) => Promise<Record<string, number>>} */
export async function timeSavedPage(tape, cpu) {
  const watch = new Stopwatch(cpu && process.pid);
  await watch.lap("info --html", warptape(["info", tape, "--html", "saved.html", "--force"]));
  return { ...watch.figures, kB: statSync(join(scratch, "saved.html")).size / 1000 };
}

/** A step includes what an editor asks for after it. @type {(tape: string, cpu: boolean) => Promise<Record<string, number>>} */
export async function timeEditor(tape, cpu) {
  const editor = new Editor();
  await editor.start();
  const watch = new Stopwatch(cpu && editor.pid);
  await watch.lap("launch", editor.open(tape));
  await watch.lap("continue", editor.move("continue"));
  for (const command of ["stepBack", "next"]) {
    for (let i = 0; i < STEPS; ++i) {
      await editor.move(command);
      await watch.lap(command, editor.scope("Launch arguments"), STEPS);
    }
  }
  await watch.lap("buffers", editor.scope("Buffers"));
  const { arg0 } = await editor.scope("Launch arguments");
  await watch.lap("elements", editor.children(arg0));
  for (let i = 0; i < STEPS; ++i) {
    const part = { memoryReference: arg0.memoryReference, count: 1 << 16 };
    await watch.lap("readMemory", editor.customRequest("readMemory", part), STEPS);
  }
  await watch.lap("reverse", editor.move("reverseContinue"));
  const MB = peakMegabytes(editor.pid);
  await editor.stop();
  return { ...watch.figures, MB };
}
