import type { Answers } from "warptape/answers.js";
import type { State } from "warptape/state.js";

/** What every view is drawn from. */
export interface Context {
  state: State;
  start: Answers["start"];
  tape: "a" | "b";
  /** Null where the address names no moment that can be shown; `trouble` then says why. */
  stop: Answers["stop"] | null;
  trouble: string;
}

/** The diff, as soon as it knows where the runs part, and when it is done. */
export type Reports = [first: Promise<Answers["report"]>, whole: Promise<Answers["report"]>];

export interface View {
  node: HTMLElement;
  update(context: Context): void;
  /** Called when another view takes its place. */
  leave(): void;
}
