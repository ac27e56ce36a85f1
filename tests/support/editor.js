// `warptape dap`, driven by Microsoft's test client and started as the extension's manifest says.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { DebugClient } from "@vscode/debugadapter-testsupport";
import { program, root } from "./product.js";

export const manifest = JSON.parse(
  readFileSync(join(root, "inspect/dap/vscode/package.json"), "utf8"),
);
const [adapter] = manifest.contributes.debuggers;

export class Editor extends DebugClient {
  constructor() {
    const env = { ...process.env, PATH: `${dirname(program)}:${process.env.PATH}` };
    super(adapter.runtime, adapter.runtimeArgs[0], adapter.type, { env }, true);
    this.defaultTimeout = 60_000;
  }

  /** The client keeps its process private. @returns {number} */
  get pid() {
    return Reflect.get(this, "_adapterProcess").pid;
  }

  /** @type {(tape: string, more?: object) => Promise<{reason: string, description: string}>} */
  open = async (tape, more) => {
    const stopped = this.waitForEvent("stopped");
    await Promise.all([this.configurationSequence(), this.launch({ tape, ...more })]);
    return (await stopped).body;
  };

  /** Gives the number of the stop that it comes to. @type {(command: string, more?: object) => Promise<number>} */
  move = async (command, more) => {
    const [{ body }] = await Promise.all([
      this.waitForEvent("stopped"),
      this.customRequest(command, { threadId: 1, ...more }),
    ]);
    return Number(body.description.match(/\d+/)[0]);
  };

  frames = async (threadId = 1) => (await this.stackTraceRequest({ threadId })).body.stackFrames;

  /** @type {(parent: {variablesReference: number}, more?: object) => Promise<Record<string, import("@vscode/debugprotocol").DebugProtocol.Variable>>} */
  children = async ({ variablesReference }, more) => {
    const { variables } = (await this.variablesRequest({ variablesReference, ...more })).body;
    return Object.fromEntries(variables.toReversed().map((each) => [each.name, each]));
  };

  /** @param {string} name */
  scope = async (name, threadId = 1) => {
    const { scopes } = (await this.scopesRequest({ frameId: (await this.frames(threadId))[0].id }))
      .body;
    return this.children(
      scopes.find((each) => each.name === name) ?? assert.fail(`no scope ${name}`),
    );
  };

  /** @param {string} expression */
  value = async (expression) =>
    (await this.evaluateRequest({ expression, frameId: (await this.frames())[0].id })).body.result;
}
