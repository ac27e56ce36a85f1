// The viewer and the saved pages, used as a person would in headless Chromium.
/** @import {Browser, Page} from "playwright-core" */
/** @import {TestContext} from "node:test" */
import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { pathToFileURL } from "node:url";
import { madeUp, sample, sanitized, scratch, warptape, warptapeJson } from "../support/product.js";
import { browserPath, launch, newPage, serve, settled } from "../support/viewer.js";

const heat = [sample("heat-good"), sample("heat-bad")];
const divergence = warptapeJson(["diff", ...heat], 1).first_divergence;
const [streams, markup] = [madeUp("streams"), madeUp("markup")];

/** @type {Browser} */
let browser;
/** @type {Awaited<ReturnType<typeof newPage>>} */
let tab;

/**
 * The test fails if the page throws, or asks anything of anyone but its server.
 * @param {TestContext} t
 * @param {string[] | string} what Tapes to serve, or a saved page.
 */
async function open(t, what, hash = "", wait = true) {
  const server = typeof what === "string" ? null : await serve(what);
  const url = server?.url ?? pathToFileURL(join(scratch, String(what))).href;
  const { page, seen } = tab;
  t.after(async () => {
    await page.goto("about:blank");
    server?.stop();
    const others = seen.requests
      .splice(0)
      .filter((each) => !each.startsWith(url) && !each.startsWith("data:"));
    assert.deepEqual([...seen.errors.splice(0), ...others], []);
  });
  await page.goto(url + hash);
  if (wait) await settled(page);
  return page;
}

/** Waits until the first such element has that text. @type {(page: Page, selector: string, text: string | RegExp) => Promise<void>} */
async function sees(page, selector, text) {
  try {
    await page.locator(selector).filter({ hasText: text }).first().waitFor();
  } catch {
    assert.fail(`no ${selector} has ${text}: ${await page.locator(selector).allInnerTexts()}`);
  }
}

/** @type {(page: Page, name: string) => Promise<void>} */
const follow = (page, name) => page.getByRole("link", { name, exact: true }).first().click();

/** @type {(page: Page, label: string, text: string) => Promise<void>} */
async function enter(page, label, text) {
  await page.getByLabel(label, { exact: true }).fill(text);
  await page.keyboard.press("Enter");
}

/** Where a canvas has a colour of the theme, as points of the page. @type {(page: Page, label: string, name: string) => Promise<{x: number, y: number}[]>} */
const pixelsOf = (page, label, name) =>
  page.getByRole("img", { name: label, exact: true }).evaluate((node, name) => {
    const canvas = /** @type {HTMLCanvasElement} */ (node);
    const hex = getComputedStyle(canvas).getPropertyValue(`--${name}`);
    const wanted = [1, 3, 5].map((i) => Number.parseInt(hex.slice(i, i + 2), 16));
    const { data = [] } =
      canvas.getContext("2d")?.getImageData(0, 0, canvas.width, canvas.height) ?? {};
    const { x, y } = canvas.getBoundingClientRect();
    const points = [];
    for (let i = 0; i < data.length / 4; ++i) {
      if (data[4 * i + 3] === 255 && wanted.every((value, c) => data[4 * i + c] === value)) {
        points.push({ x: x + (i % canvas.width), y: y + Math.floor(i / canvas.width) });
      }
    }
    return points;
  }, name);

/** @param {Page} page */
async function goesFromTheAnswerToTheElementAndItsLine(page) {
  const { a, b } = divergence.buffers[0].first;
  await sees(page, ".answer h2", `Builds diverge at stop ${divergence.stop_a}`);
  await sees(page, ".answer", "8 elements, every 512th from 511 to 4095");
  await page.locator(".picture canvas").nth(2).waitFor();
  await follow(page, "Show the element");
  await sees(page, ".element", new RegExp(`\\[0,511\\]A${a}B${b}difference${b - a}`));
  await sees(page, "td.chosen.differs", `${a}${b}`);
  assert.equal(await page.locator("td.differs").count(), 8);
  await sees(page, ".history .here", new RegExp(`stop ${divergence.stop_a}.*relax`));
  await page.locator(".history .here").getByRole("link", { name: "source" }).click();
  await sees(page, ".line:has(.writes)", "next[cell] = 0.5f * here");
  await sees(page, ".line:has(.differs)", "leaks");
  assert.equal(await page.locator(".line:has(.writes)", { hasText: "tile[" }).count(), 0);
  const differing = await page.locator(".line:has(.differs)").allInnerTexts();
  assert.deepEqual(
    differing.filter((line) => !/leaks/.test(line)),
    [],
  );
}

describe("in a browser", { skip: !browserPath && "there is no Chromium" }, () => {
  before(async () => {
    browser = await launch();
    tab = await newPage(browser);
  });
  after(() => browser.close());

  test("two heat tapes lead to the wrong element and its source line", async (t) => {
    const page = await open(t, heat);
    await goesFromTheAnswerToTheElementAndItsLine(page);
    await page.keyboard.press("x");
    await sees(page, '.tape[aria-pressed="true"]', "heat-bad");
    await sees(page, ".line:has(.differs)", "leaks ? 0.0f");
  });

  test("a fault tape leads to the faulting thread's variables", async (t) => {
    const tape = sample("halts/illegal");
    const { variables } = warptapeJson(["show", tape, "--stop", -1]);
    const page = await open(t, [tape]);
    await sees(page, ".answer h2", "The program faults");
    await sees(page, ".answer", "(37,0,0) of block (2,0,0)");
    await sees(page, ".answer", /past the end of buffer \d+ \(arg1/);
    await sees(page, ".excerpt .current", "table[index]");
    await follow(page, "Show the thread");
    await sees(page, "aside .variable", /^i165$/);
    await sees(page, "aside .variable", `index${variables.index}`);
    await sees(page, '[aria-label="SASS"] .current', /LD/);

    await sees(page, ".lane.chosen", /^5$/);
    await page.locator("a.lane", { hasText: /^6$/ }).click();
    await sees(page, ".thread-name", "(38,0,0) of block (2,0,0)");
    await enter(page, "Thread", "9:9");
    await sees(page, "aside .gap", "does not hold thread 9,0,0:9,0,0");
    await enter(page, "Thread", "2:37");
    await page
      .locator("aside .variable", { hasText: /^table/ })
      .getByRole("link")
      .click();
    await page.locator(".elements td").first().waitFor();
  });

  test("diff --html does the same from one small file", async (t) => {
    warptape(["diff", ...heat, "--html", "diff.html"], 1);
    assert.ok(statSync(join(scratch, "diff.html")).size < 1.1e6);
    const page = await open(t, "diff.html");
    await goesFromTheAnswerToTheElementAndItsLine(page);
    await follow(page, "Errors");
    await sees(page, ".legend", "sum_rows");
    await page.keyboard.press("End");
    await follow(page, "Memory");
    await sees(page, ".gap", "This saved page does not hold that");
    assert.match(warptape(["diff", ...heat, "--html", "diff.html"], 2), /--force/);
  });

  test("diff --html draws two arrays too", async (t) => {
    const choice = ["--stop", divergence.stop_a, "--buffer", "arg0", "--shape", "512,512"];
    warptape(["diff", ...heat, ...choice, "--html", "arrays.html"], 1);
    const page = await open(t, "arrays.html");
    await sees(page, ".wrong", "[0,511]");
    await page.locator(".picture canvas").nth(2).waitFor();
  });

  test("a breakpoint links source, PTX and SASS, and shows the thread", async (t) => {
    const page = await open(t, [heat[0]]);
    await page.keyboard.press("]");
    await sees(page, ".stop-title", "breakpoint");
    const number = new URLSearchParams(page.url().split("#")[1]).get("stop") ?? "";
    const halt = warptapeJson(["show", heat[0], "--stop", number]);
    await sees(page, ".line.current", "next[cell] =");
    await sees(page, ".variable", `around${halt.variables.around}`);
    await sees(page, ".registers span", `R1${halt.registers[1].toString(16).padStart(8, "0")}`);

    await page.locator(".line", { hasText: "__syncthreads" }).click();
    await sees(page, '[aria-label="PTX"] .linked', /bar(rier)?\.sync/);
    await sees(page, '[aria-label="SASS"] .linked', "BAR.SYNC");
    await page.locator('[aria-label="SASS"] .line:not(.linked)').nth(30).click();
    await page.locator('[aria-label="SASS"] .exact').waitFor();
    await page.locator(".linked", { hasText: "__syncthreads" }).waitFor({ state: "detached" });

    await page.getByRole("img", { name: "Heat map of shared memory" }).click();
    await sees(page, ".row.chosen", "shared memory");
    await page.locator(".elements td").first().waitFor();
  });

  test("keys step both ways, search finds, and a link brings the view back", async (t) => {
    const page = await open(t, [streams]);
    await sees(page, ".kernels tr", /ripple\(float\*, int\)12/);
    /** @type {[string, RegExp][]} */
    const presses = [
      ["ArrowRight", /stop 1launchtally/],
      ["Shift+ArrowRight", /stop 4.*launch 2 of 12.*solve › round 1/],
      ["ArrowLeft", /stop 3launchripple.*43\.0 µs/],
      ["End", /stop 35copy.*stream 3/],
      ["Home", /stop 0/],
    ];
    for (const [key, title] of presses) {
      await page.keyboard.press(key);
      await sees(page, ".stop-title", title);
    }
    await enter(page, "Search", "ROUND 7");
    await sees(page, ".stop-title", "stop 21");
    await enter(page, "Search", "counts");
    await sees(page, ".row.chosen", "counts");
    await enter(page, "Type", "i64");
    await sees(page, ".elements td", "9223372036854775806");
    await page.reload();
    await sees(page, ".stop-title", "stop 21");
    await sees(page, ".elements td", "9223372036854775806");
    await page.goBack();
    await page.goBack();
    await sees(page, ".row.chosen", "arg0");
    await page.getByRole("button", { name: "Change at this stop" }).click();
    await sees(page, ".figures a", "differ65,535");
  });

  test("a NaN is marked, and a click on it gives its history", async (t) => {
    const page = await open(t, [streams], "#view=memory&stop=18");
    await sees(page, ".figures .nan", "NaN1");
    const marked = await pixelsOf(page, "Heat map", "nan");
    const middle = (/** @type {"x" | "y"} */ axis) =>
      marked.reduce((sum, each) => sum + each[axis], 0) / marked.length;
    await page.mouse.click(middle("x"), middle("y"));
    await sees(page, ".element", "[100,37]f32nan");
    await sees(page, ".history .here", /stop 15nanripple/);
    const { history } = warptapeJson([
      "show",
      streams,
      "--stop",
      18,
      "--history",
      `arg0[${100 * 256 + 37}]`,
    ]);
    assert.equal(await page.locator(".history tr").count(), history.length + 1);

    await enter(page, "Shape", "128x512");
    await page.locator(".figures .nan").click();
    await sees(page, ".element", "[50,37]");
    await enter(page, "Shape", "");
    await enter(page, "Type", "{even:f32,odd:f32}");
    await page.locator(".figures .nan").waitFor({ state: "detached" });
    await page.getByLabel("Field").selectOption("odd");
    await sees(page, ".figures .nan", "NaN1");
    await enter(page, "Type", "");
    await enter(page, "Shape", "9,9999999");
    await sees(page, ".gap", "arg0 has only 65,536 elements");
  });

  test("a click on the timeline or on the plot goes to that launch", async (t) => {
    const page = await open(t, heat, "#view=errors");
    await sees(page, ".legend", "sum_rows");
    const { x, y } = (await pixelsOf(page, "Error against launch number", "series-0"))[0];
    await page.mouse.click(x, y);
    await sees(page, ".stop-title", "prepare");
    await sees(page, ".histogram", "All elements are equal");
    const bar = (await pixelsOf(page, "Timeline", "series-3"))[0];
    await page.mouse.click(bar.x, bar.y);
    await sees(page, ".stop-title", "sum_rows");
  });

  const plain = { skip: sanitized && "it takes minutes there" };
  test("large buffers give the divergence and a sample first, and then all", plain, async (t) => {
    const gate = new EventEmitter();
    const released = once(gate, "open");
    await tab.page.route(/effort=full/, (route) => released.then(() => route.continue()));
    t.after(() => tab.page.unrouteAll({ behavior: "ignoreErrors" }));
    const page = await open(t, [madeUp("array", 40), madeUp("array", 40, "other")], "", false);
    await sees(page, ".answer > header", /Builds diverge at stop 0.*refining/);
    await sees(page, ".answer", /at least 8,388,\d+ elements/);
    await sees(page, ".picture .sample", "refining");
    gate.emit("open");
    await sees(page, ".answer .facts", /differ10,485,\d+ elements/);
    await follow(page, "Show the element");
    await page.locator(".memory .heat canvas").waitFor();
    await settled(page);
    assert.equal(await page.locator(".sample").count(), 0);
    assert.ok(tab.seen.requests.some((url) => /histogram\?.*effort=full/.test(url)));
  });

  test("thousands of buffers come in pages, below those that the launch used", async (t) => {
    const page = await open(t, [madeUp("buffers", 3000)], "#view=memory&stop=2500");
    await sees(page, "aside section", /used herebuffer 2500256 Bbuffer 1250256 B$/);
    await sees(page, ".pager", "3,000 buffers");
    assert.ok((await page.locator("aside .row").count()) < 50);
    await page.getByRole("button", { name: "Later buffers" }).click();
    await sees(page, "aside .row", "buffer 79");
    await enter(page, "Search", "Buffer 2999");
    await sees(page, ".row.chosen", "buffer 2999");
    assert.ok(await page.getByRole("button", { name: "Later buffers" }).isDisabled());
    await page.getByRole("button", { name: "Earlier buffers" }).click();
    await sees(page, "aside .row", "buffer 2920");
  });

  test("a name of 4 kB is abridged, and the launch has all of it", async (t) => {
    const page = await open(t, [madeUp("names", 8), madeUp("names", 8, "other")]);
    await sees(page, ".answer > header code", /^void lib::Kernel<.*<…>.*\(float\*, long\), launch/);
    assert.doesNotMatch(await page.locator("body").innerText(), /.{400}/);
    await follow(page, "Memory");
    await page.getByText("Full name").click();
    await sees(page, "pre.name", "lib::Tag<6>");
  });

  test("each gap stands where its data would be", async (t) => {
    const page = await open(t, [madeUp("fingerprint")], "#view=memory");
    await sees(page, ".heat .gap", "Record with --level full");
    assert.equal(await page.locator(".elements td:not(.missing)").count(), 0);
    await page.locator("td.missing").first().waitFor();
    await follow(page, "Code");
    await sees(page, ".pane .gap", "does not hold its module");
  });

  test("a trace steps through its operations", async (t) => {
    const page = await open(t, [madeUp("trace")]);
    await page.keyboard.press("ArrowRight");
    await sees(page, ".stop-title", "operation 1");
    await sees(page, ".memory .gap", "--level trace");
  });

  test("a hang shows its warps, and text from a tape stays text", async (t) => {
    warptape(["info", markup, "--html", "info.html"]);
    assert.equal(readFileSync(join(scratch, "info.html"), "utf8").includes("<img"), false);
    for (const what of [[markup], "info.html"]) {
      await t.test(String(what), async (t) => {
        const page = await open(t, what);
        await sees(page, ".answer h2", "hangs at stop 0");
        await sees(page, ".answer .group", /39 warps.*at a barrier/);
        await follow(page, "Show the thread");
        await sees(page, ".line", "<img src=x onerror=");
        await sees(page, ".line:has(.warps)", /wait\(\);39/);
        await sees(page, ".variable", "gone<optimized out>");
        if (typeof what !== "string") {
          await follow(page, "warp 1 of block (3,0,0)");
          await sees(page, ".line.current", "wait();");
          await enter(page, "Search", "script");
          await follow(page, "Memory");
        }
        await settled(page);
        assert.equal(await page.locator("img").count(), 0);
        assert.match(await page.title(), /markup\.wtape/);
      });
    }
  });

  test("a long history shows the changes near the stop, after the value before them", async (t) => {
    const tape = madeUp("names", "100");
    const { history } = warptapeJson(["show", tape, "--stop", 50, "--history", "arg0[0]"]);
    const page = await open(t, [tape], "#view=memory&stop=50&buffer=arg0&index=0");
    await sees(page, ".history .here", "stop 50");
    const names = await page.locator(".history td:first-child").allInnerTexts();
    assert.deepEqual(names, ["earlier", ...Array.from({ length: 48 }, (_, i) => `stop ${27 + i}`)]);
    assert.equal(
      Number(await page.locator(".history .value").first().innerText()),
      history[26].value,
    );
  });

  test("the theme follows the system until it is chosen", async (t) => {
    const page = await open(t, [madeUp("empty")]);
    await sees(page, ".stop-title", "holds no operation");
    const ground = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await ground();
    await page.emulateMedia({ colorScheme: "dark" });
    await page.locator('html[data-theme="dark"]').waitFor();
    assert.notEqual(await ground(), light);
    await page.keyboard.press("t");
    await page.reload();
    await settled(page);
    assert.equal(await ground(), light);
  });
});
