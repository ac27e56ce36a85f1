// Times the viewer and the debug adapter on large tapes, each at a usual size and at ten times that:
//
//   ./dev bench viewer [--only PART,...] [--runs N] [--cpu] [--tapes FOLDER] [CASE...]
//
// The parts are queries, saved, editor and page. A CASE is the start of a name, such as "buffers" or
// "buffers-10000-". Times are in milliseconds, and the tapes are in the page cache. --cpu counts the
// product's processor time instead, for a busy machine; the page is always timed by the clock.
// --tapes keeps the tapes for the next run. The largest pair takes 7 GB.
import { execFile } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { parseArgs, promisify } from "node:util";
import { build, scratch } from "../../support/product.js";
import { launch } from "../../support/viewer.js";
import { timePage } from "./page.js";
import { median, timeEditor, timeQueries, timeSavedPage } from "./processes.js";

// As in tests/support/large_tapes.h. The last is one buffer of that many MiB, all differing.
const USUAL_SIZES = {
  sparse: 1000,
  dense: 16,
  buffers: 10_000,
  churn: 10_000,
  empty: 6,
  names: 500,
  launches: 100_000,
  array: 410,
};

const { values: options, positionals: cases } = parseArgs({
  allowPositionals: true,
  options: {
    only: { type: "string", default: "queries,saved,editor,page" },
    runs: { type: "string", default: "1" },
    cpu: { type: "boolean", default: false },
    tapes: { type: "string", default: scratch },
  },
});
const parts = options.only.split(",");

/** Both runs, written at once. @type {(shape: string, size: number) => Promise<string[]>} */
const pairOf = (shape, size) =>
  Promise.all(
    [[], ["other"]].map(async (other) => {
      const path = join(options.tapes, `${[shape, size, ...other].join("-")}.wtape`);
      const words = [shape, path, String(size), ...other];
      if (!existsSync(path))
        await promisify(execFile)(join(build, "tests/bin/made_up_tapes"), words);
      return path;
    }),
  );

/** By part, then by case. @type {Record<string, Record<string, Record<string, number>>>} */
const tables = Object.fromEntries(parts.map((part) => [part, {}]));

/** @type {(part: string, row: string, measure: () => Promise<Record<string, number>>) => Promise<void>} */
async function note(part, row, measure) {
  if (!parts.includes(part)) return;
  /** @type {Record<string, number>[]} */
  const runs = [];
  while (runs.length < Number(options.runs)) runs.push(await measure());
  tables[part][row] = Object.fromEntries(
    Object.keys(runs[0]).map((key) => [key, Math.round(median(runs.map((run) => run[key])))]),
  );
}

const browser = parts.includes("page") ? await launch() : null;
const page = await browser?.newPage({ viewport: { width: 1440, height: 900 } });
page?.setDefaultTimeout(300_000);
for (const [shape, usual] of Object.entries(USUAL_SIZES)) {
  for (const size of [usual, 10 * usual]) {
    const name = `${shape}-${size}`;
    if (cases.length > 0 && !cases.some((each) => `${name}-`.startsWith(each))) continue;
    const pair = await pairOf(shape, size);
    await note("queries", name, () => timeQueries(pair, options.cpu));
    await note("saved", name, async () => timeSavedPage(pair[0], options.cpu));
    await note("editor", name, () => timeEditor(pair[0], options.cpu));
    if (page && size > usual) {
      await note("page", name, () => timePage(page, pair.slice(0, 1)));
      await note("page", `${name}, two tapes`, () => timePage(page, pair));
    }
    if (options.tapes === scratch) for (const tape of pair) rmSync(tape);
  }
}
await browser?.close();
for (const [part, table] of Object.entries(tables)) {
  console.log(part);
  console.table(table);
}
