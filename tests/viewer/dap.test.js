// `warptape dap`, used as an editor would.
/** @import {TestContext} from "node:test" */
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { Editor, manifest } from "../support/editor.js";
import {
  madeUp,
  peakMegabytes,
  program,
  sample,
  sanitized,
  warptape,
  warptapeJson,
} from "../support/product.js";

const good = sample("heat-good");
/** In the order of stepping. @type {{stop: number, operation: number, kind: string}[]} */
const stops = warptapeJson(["list", good]).stops;
stops.sort(
  (a, b) =>
    a.operation - b.operation || Number(b.kind === "breakpoint") - Number(a.kind === "breakpoint"),
);
const halts = stops.filter(({ kind }) => kind === "breakpoint").map(({ stop }) => stop);
const shown = warptapeJson(["show", good, "--stop", halts[0]]);

/** @param {TestContext} t */
async function editor(t) {
  const client = new Editor();
  await client.start();
  t.after(() => client.stop());
  return client;
}

test("the manifest has the product's version", () => {
  assert.equal(warptape(["--version"]).trim(), `warptape ${manifest.version}`);
});

test("a tape opens at its first breakpoint, with source, variables and registers", async (t) => {
  const client = await editor(t);
  assert.match(
    (await client.open(good)).description,
    new RegExp(`^stop ${halts[0]}: breakpoint in relax`),
  );
  assert.equal(
    (await client.threadsRequest()).body.threads[0].name,
    "block (0,0,0) thread (0,0,0)",
  );
  const frames = await client.frames();
  assert.deepEqual([frames[0].source?.name, frames[0].line], ["heat.cu", shown.line]);
  assert.equal(frames.at(-1)?.name, "main (host)");
  const { content } = (
    await client.sourceRequest({ sourceReference: frames[0].source?.sourceReference ?? 0 })
  ).body;
  assert.match(content.split("\n")[shown.line - 1], /next\[cell\] =/);

  const locals = await client.scope("Locals");
  for (const name of ["here", "around", "row"])
    assert.equal(locals[name].value, shown.variables[name]);
  assert.match(locals.plate.value, /f32\[262144\]$/);
  assert.equal(await client.value("plate[x]"), shown.variables.here);
  assert.equal(Number((await client.scope("Registers")).R1.value), shown.registers[1]);
  assert.equal(Number(await client.value("$R1")), shown.registers[1]);
  const { shared } = await client.scope("Shared and local memory");
  const bytes = (
    await client.customRequest("readMemory", {
      memoryReference: shared.memoryReference,
      count: 1 << 20,
    })
  ).body;
  const expected = warptapeJson(["show", good, "--stop", halts[0], "shared", "--as", "u8"]).values;
  assert.deepEqual([...Buffer.from(bytes.data, "base64")], expected);
  await assert.rejects(client.value("nothing"), /no variable, register or buffer 'nothing'/);
});

test("steps meet every stop, forwards and backwards, and stay at either end", async (t) => {
  const client = await editor(t);
  await client.open(good, { stop: 0 });
  const order = stops.map(({ stop }) => stop);
  for (const [command, expected] of Object.entries({ next: order, stepBack: order.toReversed() })) {
    for (const stop of [...expected.slice(1), expected.at(-1)])
      assert.equal(await client.move(command), stop);
  }
  assert.equal(await client.move("stepIn"), halts[0]);
  assert.equal(
    await client.move("stepOut"),
    stops.find(({ kind }, i) => i > 0 && kind === "launch")?.stop,
  );
  assert.equal(await client.move("evaluate", { expression: "stop 5", context: "repl" }), 5);
});

test("continue and its reverse follow the editor's breakpoints", async (t) => {
  const client = await editor(t);
  await client.open(good);
  assert.equal(await client.move("continue"), halts[1]);

  const source = { path: String.raw`C:\Users\ünï code\heat\heat.cu` };
  const set = await client.setBreakpointsRequest({
    source,
    breakpoints: [{ line: shown.line }, { line: 3 }],
  });
  assert.deepEqual(
    set.body.breakpoints.map(({ verified }) => verified),
    [true, false],
  );
  assert.match(set.body.breakpoints[1].message ?? "", /--break heat.cu:3/);
  assert.equal(await client.move("reverseContinue"), halts[0]);

  await client.setBreakpointsRequest({ source, breakpoints: [] });
  const named = await client.setFunctionBreakpointsRequest({
    breakpoints: [{ name: "sum_*" }, { name: "absent" }],
  });
  assert.deepEqual(
    named.body.breakpoints.map(({ verified }) => verified),
    [true, false],
  );
  assert.equal(await client.move("continue"), stops.at(-2)?.stop);
  assert.match((await client.frames())[0].name, /after sum_rows/);
  assert.equal(await client.move("reverseContinue"), 0);
});

test("buffers come in pages and as memory, and what lies past one is unreadable", async (t) => {
  const client = await editor(t);
  await client.open(good, { stop: 0 });
  const { plate } = await client.scope("Launch arguments");
  assert.equal(plate.indexedVariables, 512 * 512);
  const { values } = warptapeJson([
    "show",
    good,
    "--stop",
    0,
    "arg0",
    "--offset",
    510,
    "--count",
    3,
  ]);
  const page = await client.children(plate, { filter: "indexed", start: 510, count: 3 });
  assert.deepEqual(
    [510, 511, 512].map((i) => Number(page[`[${i}]`].value)),
    values,
  );
  /** @param {number} offset */
  const read = async (offset) =>
    (
      await client.customRequest("readMemory", {
        memoryReference: plate.memoryReference,
        offset,
        count: 12,
      })
    ).body;
  assert.equal(Buffer.from((await read(510 * 4)).data, "base64").readFloatLE(8), values[2]);
  assert.equal((await read(512 * 512 * 4 - 4)).unreadableBytes, 8);
});

test("thousands of buffers come in pages, and a name of 4 kB is abridged", async (t) => {
  const client = await editor(t);
  await client.open(madeUp("buffers", 3000), { stop: -1 });
  const { scopes } = (await client.scopesRequest({ frameId: (await client.frames())[0].id })).body;
  const all = scopes[scopes.length - 1];
  assert.equal(all.indexedVariables, 3000);
  const page = await client.children(all, { filter: "indexed", start: 2998, count: 100 });
  assert.deepEqual(Object.keys(page), ["buffer 2999", "buffer 2998"]);
  assert.equal((await client.children(page["buffer 2999"]))["[0]"].value, "3000");
  assert.ok("more" in (await client.children(all)));

  const { description } = await (await editor(t)).open(madeUp("names", 8));
  assert.match(description, /^stop 0: after void lib::Kernel<.{20,160}\(float\*, long\)$/);
});

const plain = { skip: sanitized && "ASan keeps what is freed" };
test("hovering over a buffer of 16 GiB takes no more memory each time", plain, async (t) => {
  const client = await editor(t);
  await client.open(madeUp("empty", 16));
  await client.value("arg0");
  const before = peakMegabytes(client.pid);
  // Its fingerprints take 4 MB.
  for (let i = 0; i < 30; ++i) assert.equal(await client.value("arg0[0]"), "1");
  assert.ok(peakMegabytes(client.pid) < before + 40);
});

test("disassembly surrounds the thread's instruction, with its lines", async (t) => {
  const client = await editor(t);
  await client.open(good);
  const [{ instructionPointerReference: memoryReference = "" }] = await client.frames();
  const { body } = await client.disassembleRequest({
    memoryReference,
    instructionOffset: -2000,
    instructionCount: 2100,
  });
  const all = body?.instructions ?? [];
  assert.equal(all.length, 2100);
  assert.equal(all[0].presentationHint, "invalid");
  assert.deepEqual([all[2000].address, all[2000].line], [memoryReference, shown.line]);
  assert.ok(all.slice(0, 2000).some(({ instruction }) => instruction.includes("BAR.SYNC")));
});

test("a fault opens as an exception in its thread, and one can go back before it", async (t) => {
  const client = await editor(t);
  assert.equal((await client.open(sample("halts/illegal"))).reason, "exception");
  const { description = "" } = (await client.exceptionInfoRequest({ threadId: 1 })).body;
  assert.match(description, /past the end of buffer \d+ \(arg1/);
  assert.equal(
    (await client.threadsRequest()).body.threads[0].name,
    "block (2,0,0) thread (37,0,0)",
  );
  assert.equal(await client.value("i"), "165");
  const fault = await client.move("evaluate", { expression: "thread 2:38", context: "repl" });
  assert.equal(
    (await client.threadsRequest()).body.threads[0].name,
    "block (2,0,0) thread (38,0,0)",
  );
  assert.equal(await client.move("reverseContinue"), 0);
  assert.equal(await client.move("continue"), fault);
});

test("a crash of the host comes after the last launch's stop", async (t) => {
  const client = await editor(t);
  await client.open(sample("halts/crash"));
  assert.equal((await client.threadsRequest()).body.threads[0].name, "host");
  assert.match((await client.frames())[0].name, /Crash/);
  assert.equal(await client.move("stepBack"), 1);
  assert.equal(await client.move("next"), 2);
});

test("a hang lists its warps, and members and missing values show as such", async (t) => {
  const client = await editor(t);
  assert.equal((await client.open(madeUp("markup"))).reason, "exception");
  const { threads } = (await client.threadsRequest()).body;
  assert.equal(threads[1].name, "block (0,0,0) warp 1, at a barrier");
  assert.equal((await client.frames(threads[1].id))[0].line, 3);
  assert.equal((await client.scope("Locals")).gone.value, "<optimized out>");
  assert.equal(await client.value("point.x"), "4");
});

test("memory that a tape lacks is unreadable, never zeros", async (t) => {
  const client = await editor(t);
  await client.open(madeUp("fingerprint"));
  const { arg0 } = await client.scope("Launch arguments");
  await assert.rejects(client.children(arg0), /--level full/);
  const { body } = await client.customRequest("readMemory", {
    memoryReference: arg0.memoryReference,
    count: 8,
  });
  assert.deepEqual([body.data, body.unreadableBytes], ["", 8]);
});

test("a bad request fails alone, and bad framing ends the adapter", async (t) => {
  const client = await editor(t);
  await assert.rejects(client.threadsRequest(), /no tape is open/);
  await assert.rejects(client.launch({}), /needs "tape"/);
  await assert.rejects(client.launch({ tape: "absent.wtape" }), /absent.wtape/);
  await assert.rejects(client.launch({ tape: good, stop: 999 }), /no stop 999/);
  await client.open(good);
  await assert.rejects(client.frames(9999), /no thread/);
  await assert.rejects(client.children({ variablesReference: -1 }), /earlier stop/);
  await assert.rejects(client.customRequest("setVariable"), /cannot do/);
  const deep = `Content-Length: 100000\r\n\r\n${"[".repeat(100000)}`;
  for (const input of [
    "hello\n",
    "Content-Length: 99999999999\r\n\r\n",
    "Content-Length: 9\r\n\r\n{}",
    deep,
  ]) {
    assert.equal(spawnSync(program, ["dap"], { input }).status, 2);
  }
});
