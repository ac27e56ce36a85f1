// Numbers in words, as the command line spells them.

const GROUPS = new Intl.NumberFormat("en-US");

/** @param {number | string} number */
export const grouped = (number) => GROUPS.format(BigInt(number));

/** @type {(number: number, noun: string) => string} */
export const counted = (number, noun) =>
  `${grouped(number)} ${noun}${number === 1 ? "" : noun.endsWith("ch") ? "es" : "s"}`;

/** To three digits. NaN and the infinities arrive as text. @param {number | string} number */
export function short(number) {
  if (typeof number === "string") return number;
  const size = Math.abs(number);
  if (Number.isInteger(number) && size < 1e7) return grouped(number);
  if (size >= 1e-3 && size < 1e5)
    return size >= 1000 ? grouped(Math.round(number)) : String(Number(number.toPrecision(3)));
  return number.toExponential(2).replace(/\.?0*e\+?/, "e");
}

/** @param {number} bytes */
export function size(bytes) {
  const unit = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  const name = ["B", "KiB", "MiB", "GiB", "TiB"][unit];
  return `${Number((bytes / 1024 ** unit).toFixed(1))} ${name}`;
}

/** @param {number} nanoseconds */
export function duration(nanoseconds, digits = 1) {
  const unit = nanoseconds < 1e6 ? 1 : nanoseconds < 1e9 ? 2 : 3;
  return `${(nanoseconds / 1000 ** unit).toFixed(digits)} ${["", "µs", "ms", "s"][unit]}`;
}

/** @param {string} path */
export const baseName = (path) => path.replace(/^.*[\\/](?=.)/s, "");

/** In a narrow list, the namespace would hide the name. @param {{function: string}} frame */
export const functionOf = (frame) =>
  frame.function.replaceAll("(anonymous namespace)::", "") || "??";

/** @param {number[]} place */
export const triple = (place) => `(${place.join(",")})`;

/** @type {(frame: {file: string, line: number, address: string}) => string} */
export const placeOf = (frame) =>
  frame.line ? `${baseName(frame.file)}:${frame.line}` : frame.address;

/** @param {import("warptape/answers.js").Moment} moment */
export const momentName = (moment) =>
  moment.stop === null ? `operation ${grouped(moment.operation)}` : `stop ${grouped(moment.stop)}`;
