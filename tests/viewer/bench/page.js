// Times the viewer as a person sees it, in headless Chromium.
/** @import {Page} from "playwright-core" */
import { peakMegabytes } from "../../support/product.js";
import { serve } from "../../support/viewer.js";
import { median } from "./processes.js";

const STEPS = 20;

/**
 * Milliseconds from an act in the page to the first frame in which nothing is awaited but refinement.
 * @type {(page: Page, key: string) => Promise<number>}
 */
const press = (page, key) =>
  page.evaluate(async (key) => {
    const start = performance.now();
    dispatchEvent(new KeyboardEvent("keydown", { key }));
    const waiting = () =>
      [...document.querySelectorAll("[aria-busy]")].some(
        (node) => !node.hasAttribute("data-drawn"),
      );
    do await new Promise(requestAnimationFrame);
    while (waiting());
    return performance.now() - start;
  }, key);

/** The first three count from the server's start. @type {(page: Page, tapes: string[]) => Promise<Record<string, number>>} */
export async function timePage(page, tapes) {
  const start = performance.now();
  const server = await serve(tapes);
  /** @param {string} selector */
  const until = async (selector) => {
    await page.waitForFunction((selector) => document.querySelector(selector), selector);
    return performance.now() - start;
  };
  await page.goto(server.url, { waitUntil: "commit" });
  const [first, answer] = await Promise.all([
    until("body:has(.timeline canvas) .stop-title strong"),
    until(tapes.length > 1 ? ".answer[data-kind]" : ".runs .facts"),
  ]);
  const totals = await until("body:not(:has(.answer > header .sample)) .card:last-child .kernels");
  const heat = await press(page, "2");
  const opened = performance.now();
  await page.waitForFunction(() => !document.querySelector(".heat .sample"));
  const refined = heat + performance.now() - opened;
  const steps = [];
  for (let i = 0; i < STEPS; ++i)
    steps.push(await press(page, i % 6 < 3 ? "ArrowRight" : "ArrowLeft"));
  const MB = peakMegabytes(server.pid);
  await page.goto("about:blank");
  server.stop();
  return {
    "first screen": first,
    answer,
    totals,
    "first heat map": heat,
    "exact heat map": refined,
    step: median(steps),
    "slowest step": Math.max(...steps),
    MB,
  };
}
