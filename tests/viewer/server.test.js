// Who the viewer's server answers, and what it says to bad questions.
import assert from "node:assert/strict";
import { copyFileSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { basename, join } from "node:path";
import { after, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { root, sample, scratch, warptape } from "../support/product.js";
import { ask, serve } from "../support/viewer.js";

const good = sample("heat-good");
const server = await serve([good]);
after(server.stop);
const { origin, port } = new URL(server.url);

/** @type {(url: string, options?: import("node:http").RequestOptions) => Promise<number | undefined>} */
const statusOf = (url, options = {}) =>
  new Promise((resolve, reject) => {
    request(url, { agent: false, ...options }, (response) => resolve(response.resume().statusCode))
      .on("error", reject)
      .end();
  });

test("it listens on loopback only", () => {
  const listening = readFileSync("/proc/net/tcp", "utf8")
    .split("\n")
    .map((line) => line.trim().split(/\s+/))
    .filter(
      ([, local, , state]) =>
        state === "0A" && Number.parseInt(local.split(":")[1], 16) === Number(port),
    );
  assert.deepEqual(
    listening.map(([, local]) => local.split(":")[0]),
    ["0100007F"],
  );
});

test("it needs the whole token, this machine's name, and GET", async () => {
  const wrong = server.url.replace(/.\/$/, (end) => (end === "0/" ? "1/" : "0/"));
  for (const path of ["", "api/start"]) {
    assert.equal(await statusOf(server.url + path), 200);
    assert.equal(await statusOf(server.url + path, { headers: { host: "localhost:9" } }), 200);
    assert.equal(await statusOf(`${origin}/${path}`), 403);
    assert.equal(await statusOf(wrong + path), 403);
    assert.equal(await statusOf(server.url + path, { method: "DELETE" }), 405);
    for (const host of [`site.example:${port}`, "127.0.0.1.example", "localhost.example:80"]) {
      assert.equal(await statusOf(server.url + path, { headers: { host } }), 403);
    }
  }
  assert.equal(await statusOf(`${server.url}main.js`), 404);
});

test("the browser gets an address that works once, and each run a new token", async (t) => {
  const [browser, noted] = [join(scratch, "browser"), join(scratch, "address")];
  writeFileSync(
    browser,
    `#!/bin/sh\necho "$1" > '${noted}.part' && mv '${noted}.part' '${noted}'`,
    { mode: 0o700 },
  );
  const tape = join(scratch, "größe 1.wtape");
  copyFileSync(good, tape);
  const other = await serve([tape, "--open"], { ...process.env, BROWSER: browser });
  t.after(other.stop);
  while (!existsSync(noted)) await setTimeout(10, null, { signal: t.signal });
  const ticket = readFileSync(noted, "utf8").trim();
  assert.equal(ticket.includes(basename(other.url)), false);
  assert.equal((await fetch(ticket)).url, other.url);
  assert.equal(await statusOf(ticket), 403);
  assert.notEqual(basename(other.url), basename(server.url));
  assert.equal((await ask(other.url, "start")).tapes[0].name, tape);
});

test("a port that is taken, or a file that is no tape, is named", () => {
  assert.match(warptape(["view", good, "--port", port], 2), /cannot listen on 127.0.0.1:\d+/);
  assert.match(warptape(["view", good, "--port", 70000], 2), /--port/);
  assert.match(warptape(["view", join(root, "README.md")], 2), /README.md/);
});

test("a bad question gets its reason, and no file but the tape is read", async () => {
  const array = { stop: "0", buffer: "arg0" };
  /** @type {[string, Record<string, string>, RegExp][]} */
  const cases = [
    ["stop", { stop: "9999" }, /has no stop 9999/],
    ["stop", { op: "-1" }, /whole numbers/],
    ["stop", { tape: "b" }, /only one tape/],
    ["report", {}, /only one tape/],
    ["heat", { ...array, shape: "0" }, /at least one element/],
    ["heat", { ...array, shape: "0,4" }, /no whole element/],
    ["heat", { ...array, as: "f33" }, /not a type/],
    ["history", { ...array, index: "262144" }, /no element 262144/],
    ["source", { path: join(root, "README.md") }, /the tape lacks/],
    ["nothing", {}, /no question/],
  ];
  for (const [name, query, reason] of cases)
    assert.match((await ask(server.url, name, query)).failed, reason);
  const most = "9223372036854775807";
  assert.equal(
    (await ask(server.url, "heat", { ...array, zoom: Array(4).fill(most).join() })).width,
    512,
  );
  assert.equal(
    (await ask(server.url, "table", { ...array, at: most })).rows[8][5].index,
    512 * 512 - 1,
  );
  assert.deepEqual(
    (await ask(server.url, "timeline", { from: most, to: "0" })).streams[0].spans,
    [],
  );
});

test("a kernel has one colour in both tapes, and a crash of the host is no fault", async (t) => {
  const pair = await serve(["a", "b"].map((side) => sample(`pairs/extra_kernel.${side}`)));
  t.after(pair.stop);
  const [a, b] = await Promise.all(["a", "b"].map((tape) => ask(pair.url, "kernels", { tape })));
  assert.equal(b.kernels.length, a.kernels.length + 1);
  for (const { name, series } of a.kernels) {
    for (const other of b.kernels) assert.equal(other.series === series, other.name === name);
  }
  const crash = await serve([sample("halts/crash")]);
  t.after(crash.stop);
  const { stop } = (await ask(crash.url, "start")).tapes[0].failure;
  assert.equal((await ask(crash.url, "stop", { stop })).kind, "crash");
});

test("on every recorded pair, the page shows the element that the diff names", async () => {
  const names = readdirSync(join(root, "samples/tapes/pairs")).filter((name) =>
    name.endsWith(".a.wtape"),
  );
  let shown = 0;
  for (const name of names.map((each) => each.split(".")[0])) {
    const { url, stop } = await serve([sample(`pairs/${name}.a`), sample(`pairs/${name}.b`)]);
    try {
      assert.equal((await ask(url, "errors")).failed, undefined, name);
      for (const { view, pictures, first } of (await ask(url, "report")).first_divergence
        ?.buffers ?? []) {
        if (!pictures || typeof first.a === "object") continue;
        const element = await ask(url, "element", { ...view, index: first.index });
        const same = (/** @type {string} */ text, /** @type {unknown} */ value) =>
          text === value || Number(text) === Number(value);
        assert.ok(
          same(element.reference, first.a) && same(element.text, first.b),
          `${name}: ${JSON.stringify([element, first])}`,
        );
        assert.equal(
          (await ask(url, "element", { ...pictures.B, index: first.index })).text,
          element.text,
          name,
        );
        ++shown;
      }
    } finally {
      stop();
    }
  }
  assert.ok(shown >= 15, String(shown));
});
