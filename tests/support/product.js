// The built product and the sample tapes, for the tests that are written in JavaScript.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const root = join(import.meta.dirname, "../..");
export const build = join(root, "build");
export const sanitized = Boolean(process.env.WARPTAPE_SANITIZED);
const variant = sanitized ? "sanitize" : "";
export const program = join(build, variant, "bin/warptape");

/** @param {string} name */
export const sample = (name) => join(root, "samples/tapes", `${name}.wtape`);

/** A folder that goes when the process does. */
export const scratch = mkdtempSync(join(tmpdir(), "warptape-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));

/** @type {(command: string, words: (string | number)[], status: number) => string} */
function run(command, words, status) {
  const result = spawnSync(command, words.map(String), {
    cwd: scratch,
    encoding: "utf8",
    maxBuffer: 1 << 28,
  });
  if (result.status === status) return result.stdout + result.stderr;
  throw new Error(`${command} gave ${result.error ?? result.status}\n${result.stderr}`);
}

/** Checks the exit status, and gives what it printed. @type {(words: (string | number)[], status?: number) => string} */
export const warptape = (words, status = 0) => run(program, words, status);

/** @type {(words: (string | number)[], status?: number) => ReturnType<typeof JSON.parse>} */
export const warptapeJson = (words, status = 0) =>
  JSON.parse(warptape([...words, "--json"], status));

/** The most memory that a process has held so far. @param {number | undefined} pid */
export const peakMegabytes = (pid) =>
  (Number(readFileSync(`/proc/${pid}/status`, "utf8").match(/VmHWM:\s*(\d+)/)?.[1]) * 1024) / 1e6;

/**
 * Writes one of tests/viewer/made_up_tapes.cc, and gives its path.
 * @param {string} name
 * @param {(string | number)[]} more For a shape of large_tapes.h: its size, and perhaps "other".
 */
export function madeUp(name, ...more) {
  const path = join(scratch, `${[name, ...more].join("-")}.wtape`);
  run(join(build, "tests/bin/made_up_tapes"), [name, path, ...more], 0);
  return path;
}
