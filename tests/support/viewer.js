// Starts `warptape view` and a headless Chromium.
/** @import {Browser, Page} from "playwright-core" */
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";
import { program } from "./product.js";

/** $CHROMIUM, or one on the PATH. */
export const browserPath =
  process.env.CHROMIUM ??
  (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => ["chromium", "google-chrome"].map((name) => join(folder, name)))
    .find(existsSync);

export const launch = () =>
  chromium.launch({ executablePath: browserPath, args: ["--disable-gpu", "--disable-quic"] });

/**
 * @param {string[]} words What follows `warptape view`.
 * @param {NodeJS.ProcessEnv} [env]
 */
export async function serve(words, env) {
  const child = spawn(program, ["view", ...words], { env, stdio: ["ignore", "pipe", "inherit"] });
  for await (const url of createInterface(child.stdout)) {
    return { url, pid: child.pid, stop: () => void child.kill() };
  }
  throw new Error("warptape view printed no address");
}

/** One answer of the server at `url`. @type {(url: string, name: string, query?: Record<string, string | number>) => Promise<ReturnType<typeof JSON.parse>>} */
export async function ask(url, name, query = {}) {
  const entries = Object.entries(query).map(([key, value]) => [key, String(value)]);
  return (await fetch(`${url}api/${name}?${new URLSearchParams(entries)}`)).json();
}

/**
 * A page that notes its script errors, whatever its policy blocked, and every request.
 * @param {Browser} browser
 * @param {"light" | "dark"} colorScheme
 */
export async function newPage(browser, colorScheme = "light") {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, colorScheme });
  const seen = { errors: /** @type {string[]} */ ([]), requests: /** @type {string[]} */ ([]) };
  page.on("pageerror", (error) => seen.errors.push(error.stack ?? error.message));
  page.on("console", (message) => message.type() === "error" && seen.errors.push(message.text()));
  page.on("request", (request) => seen.requests.push(request.url()));
  return { page, seen };
}

/** Waits until every part of the page has loaded. @param {Page} page */
export const settled = (page) =>
  page.waitForFunction(
    () => document.querySelector("main > *") && !document.querySelector("[aria-busy]"),
  );
