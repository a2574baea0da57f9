// Runs regrind, and opens its pages in Chromium.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** @import { TestContext } from "node:test" */
/** @import { Page } from "playwright-core" */

export const repository = resolve(import.meta.dirname, "../..");
export const scratch = mkdtempSync(join(tmpdir(), "regrind-page-"));
const command = process.env.REGRIND ?? join(repository, "target/debug/regrind");
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? run("sh", "-c", "command -v chromium").trim(),
  args: ["--disable-background-networking"],
});
after(async () => {
  await browser.close();
  rmSync(scratch, { recursive: true });
});

/**
 * @param {string} program
 * @param {string[]} args
 */
export function run(program, ...args) {
  return execFileSync(program, args, { cwd: scratch, encoding: "utf8", stdio: "pipe", maxBuffer: Infinity });
}

/** @param {string[]} args */
export function regrind(...args) {
  return run(command, ...args);
}

/** @param {string[]} args */
export function json(...args) {
  return JSON.parse(regrind(...args, "--format", "json"));
}

let pages = 0;

/**
 * Has regrind write a page, and returns its URL.
 * @param {string[]} args
 */
export function written(...args) {
  const path = join(scratch, `${++pages}.html`);
  regrind(...args, "-o", path);
  return pathToFileURL(path).href;
}

/**
 * Opens a page. The test fails if that throws, breaks its security policy or asks for anything else.
 * @param {TestContext} test
 * @param {string} url
 */
export async function open(test, url, viewport = { width: 1400, height: 1600 }) {
  const page = await browser.newPage({ viewport });
  /** @type {string[]} */
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.stack ?? error.message));
  page.on("console", (message) => problems.push(message.text()));
  page.on("request", (request) => request.url().split("#")[0] !== url.split("#")[0] && problems.push(request.url()));
  test.after(async () => {
    await page.close();
    assert.deepEqual(problems, []);
  });
  await page.goto(url);
  await drawn(page);
  return page;
}

/**
 * Waits until the panes show the latest state.
 * @param {Page} page
 */
export async function drawn(page) {
  await page.waitForSelector("body[aria-busy=false]");
  // Lists and pictures follow a change of size in the next frame.
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
}

/**
 * @param {Page} page
 * @param {string[]} keys
 */
export async function press(page, ...keys) {
  for (const key of keys) {
    await page.keyboard.press(key);
    await drawn(page);
  }
}

/**
 * @param {Page} page
 * @param {string} selector
 */
export async function click(page, selector) {
  await page.locator(selector).first().click();
  await drawn(page);
}

/**
 * @param {Page} page
 * @param {string} selector
 * @param {string} value
 */
export async function choose(page, selector, value) {
  await page.selectOption(selector, value);
  await drawn(page);
}

/**
 * Selects a function through the search box.
 * @param {Page} page
 * @param {string} name
 */
export async function find(page, name) {
  await page.fill("#search", `/^${name}$/`);
  await drawn(page);
  await press(page, "Enter", "Escape");
}

/** @param {Page} page */
export function selected(page) {
  return page.textContent("#selection h2");
}

/**
 * The text of some parts of each row in sight. A function's name is given in full.
 * @param {Page} page
 * @param {string} selector
 * @param {string[]} parts
 */
export function rows(page, selector, ...parts) {
  const read = (/** @type {Element[]} */ found, /** @type {string[]} */ parts) =>
    found.map((row) =>
      parts.map(
        (part) =>
          (part === ".name" ? row.querySelector(part)?.getAttribute("title") : row.querySelector(part)?.textContent) ??
          "",
      ),
    );
  return page.locator(selector).evaluateAll(read, parts);
}

/**
 * A figure as a cell shows it.
 * @param {number | null} figure
 */
export function cell(figure, isEstimate = false) {
  return figure ? (isEstimate ? "~" : "") + figure.toLocaleString("en") : "";
}

/**
 * Builds and records program.c.
 * @param {string} name
 * @param {string[]} compilerFlags
 * @param {string[]} valgrindFlags
 */
export function record(name, compilerFlags, valgrindFlags) {
  run("cp", join(import.meta.dirname, "program.c"), ".");
  run("gcc", "-g", "-O1", "-pthread", ...compilerFlags, "program.c", "-o", name);
  regrind("record", "-o", `${name}.out`, ...valgrindFlags, "--", `./${name}`);
  return `${name}.out`;
}
