// Moves through the page as a user does, and gives it awkward profiles.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import {
  choose,
  click,
  drawn,
  find,
  open,
  press,
  record,
  repository,
  rows,
  run,
  scratch,
  selected,
  written,
} from "./support.js";

/** @import { Page } from "playwright-core" */

const profile = record("app", [], []);
const url = written("view", profile);

/** @param {string} text */
function pageOf(text) {
  writeFileSync(`${scratch}/made.out`, text);
  return written("view", "made.out");
}

/** @param {Page} page */
function chosenLine(page) {
  return page.textContent("#source [aria-selected=true] .text");
}

/** @param {Page} page */
function picture(page) {
  return page.locator("#flame-canvas").evaluate((canvas) => /** @type {HTMLCanvasElement} */ (canvas).toDataURL());
}

test("a caller opens at its call, and back and forward retrace the way", async (t) => {
  const page = await open(t, url);
  await find(page, "checksum");
  await click(page, "#callers .rows .row");
  assert.equal(await selected(page), "main");
  assert.match((await chosenLine(page)) ?? "", /checksum\(values, 5000\)/);
  await click(page, "#source .call:has-text('pthread_create')");
  assert.match((await selected(page)) ?? "", /pthread_create/);
  for (const [move, name] of /** @type {const} */ ([
    ["goBack", "main"],
    ["goBack", "checksum"],
    ["goForward", "main"],
  ])) {
    await page[move]();
    await drawn(page);
    assert.equal(await selected(page), name);
  }
});

test("a link restores the switches, the line and the zoom, and a broken one opens the page", async (t) => {
  const page = await open(t, url);
  await find(page, "main");
  await press(page, "m", "n", "4", "Enter");
  await click(page, "#source .line:has-text('pthread_join')");
  const linked = await open(t, page.url());
  assert.equal(await selected(linked), "main");
  assert.match((await chosenLine(linked)) ?? "", /pthread_join/);
  assert.equal(await linked.getAttribute("#mine", "aria-pressed"), "true");
  assert.equal(await picture(linked), await picture(page));
  const broken = await open(
    t,
    `${url}#event=x&function=99999&zoom=99999&group=constructor&sort=x&graph=x&code=x&line=-`,
  );
  assert.equal(await selected(broken), "checksum");
});

test("the keys reach every pane", async (t) => {
  const page = await open(t, url);
  await press(page, "/", ..."checks", "Enter", "Escape", "2", "ArrowDown", "Enter");
  assert.equal(await selected(page), "main");
  await press(page, "3", "ArrowDown", "Enter", "5", "Tab", "Enter");
  assert.equal(await selected(page), "main");
  await press(page, "6", "ArrowDown", "Enter");
  assert.equal(await selected(page), "checksum");
  await press(page, "7", "ArrowDown", "ArrowDown");
  assert.match(page.url(), /address=[0-9a-f]+/);
  await press(page, "1", "Home", "ArrowDown");
  assert.equal(await selected(page), "mix");
  await press(page, "?");
  assert.match((await page.locator("#embedded").innerText()) ?? "", /program\.c/);
  await press(page, "Escape");
  assert.ok(await page.isHidden("#help"));
});

test("the source goes from line to line by cost", async (t) => {
  const page = await open(t, url);
  await find(page, "main");
  assert.match((await chosenLine(page)) ?? "", /checksum/);
  await press(page, ".");
  assert.match((await chosenLine(page)) ?? "", /printf|pthread/);
  await click(page, "#source .head button:has-text('Calls')");
  assert.match((await chosenLine(page)) ?? "", /checksum/);
});

test("a branch leads to its target, and a call to its callee", async (t) => {
  const page = await open(t, `${url}#code=instructions`);
  await find(page, "main");
  const branch = "#instructions .instruction:has-text('taken 19 of 20')";
  await click(page, branch);
  await press(page, "Enter");
  assert.ok(
    (await page.textContent(branch))?.includes(
      `0x${await page.textContent("#instructions [aria-selected=true] .address")}`,
    ),
  );
  await click(page, "#instructions .instruction:has-text('<checksum>')");
  await press(page, "Enter");
  assert.equal(await selected(page), "checksum");
  await click(page, "#instructions .from:has-text('2654435761')");
  assert.equal(await selected(page), "mix");
  assert.match((await chosenLine(page)) ?? "", /2654435761/);
});

test("the table sorts by each column, both ways", async (t) => {
  const page = await open(t, `${url}#mine=true&search=program.c`);
  const names = async () => (await rows(page, "#functions .rows .row", ".name")).flat();
  await click(page, "#functions .head .name");
  assert.deepEqual(await names(), ["checksum", "compare", "main", "mix", "sort_values"]);
  await click(page, "#functions .head .name");
  assert.equal((await names())[0], "sort_values");
  await click(page, "#functions .head .calls");
  assert.equal((await names())[0], "compare");
  await click(page, "#functions .head .inclusive");
  assert.equal((await names())[0], "main");
});

test("the flamegraph follows the pointer, the search and its switches", async (t) => {
  const page = await open(t, pageOf("events: Ir\nfn=a\n1 60\nfn=b\n1 40\n"));
  const second = { position: { x: 700, y: 28 } };
  await page.click("#flame-canvas", second);
  await drawn(page);
  assert.equal(await selected(page), "b");
  const pictures = new Set([await picture(page)]);
  for (const step of [
    () => click(page, "#hot"),
    () => page.fill("#search", "a"),
    () => page.dblclick("#flame-canvas", second),
  ]) {
    await step();
    await drawn(page);
    pictures.add(await picture(page));
  }
  assert.equal(pictures.size, 4);
  await page.hover("#flame-canvas", { position: { x: 5, y: 28 } });
  assert.equal(await page.textContent("#flame-tip"), "b40 · 40.00%");
  await click(page, "#unzoom");
  await page.hover("#flame-canvas", { position: { x: 6, y: 28 } });
  assert.equal(await page.textContent("#flame-tip"), "a60 · 60.00%");
});

test("it fits 1024 pixels in light and in dark", async (t) => {
  const page = await open(t, written("view", `${repository}/samples/codspeed`), { width: 1024, height: 700 });
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await background(), light);
  await press(page, "t", "%");
  assert.equal(await background(), light);
  const size = await page.evaluate(() => [document.documentElement.scrollWidth, document.documentElement.scrollHeight]);
  assert.deepEqual(size, [1024, 700]);
  await press(page, "6", "f");
  assert.equal((await page.locator("#source").boundingBox())?.width, 1024);
});

test("a pane without data says how to get it", async (t) => {
  const page = await open(t, pageOf("creator: callgrind-3.19.0\nevents: Ir\nfn=main\n0 5\ntotals: 5\n"));
  assert.match(await page.innerText("#source"), /Compile it with -g/);
  await press(page, "7");
  assert.match(await page.innerText("#instructions"), /--dump-instr=yes/);
  assert.match(await (await open(t, written("view", profile, "--no-source"))).innerText("#source"), /--no-source/);
  assert.match(await (await open(t, pageOf("events: Ir\n"))).innerText("#functions"), /Nothing has a cost/);
});

test("instructions come only from the build that ran", async (t) => {
  const moved = record("moved", [], []);
  run("mv", "moved", "copy");
  run("gcc", "-O0", "-pthread", "program.c", "-o", "moved");
  const page = await open(t, `${written("view", moved)}#code=instructions`);
  assert.match(await page.innerText("#instructions"), /--binary/);
  assert.throws(() => written("view", moved, "--binary", "moved"), /another build/);
  assert.match(
    await (await open(t, `${written("view", moved, "--binary", "copy")}#code=instructions`)).innerText("#instructions"),
    /imul/,
  );
});

test("names and source stay text, and the policy stops any other script", async (t) => {
  const name = "</script><img src=x onerror=alert(1)>";
  const page = await open(t, pageOf(`cmd: ${name}\nevents: <i>\nob=${name}\nfl=program.c\nfn=${name}\n37 5\n`));
  assert.equal(await selected(page), name);
  assert.equal(await page.textContent("h1"), name);
  assert.match((await chosenLine(page)) ?? "", /<b>%u<\/b><\/script>/);
  await press(page, "5", "?", "?");
  await choose(page, "#group", "object");
  assert.equal(await page.locator("img, #source b, #total i").count(), 0);
  const policy = (await page.getAttribute("meta[http-equiv]", "content")) ?? "";
  assert.match(policy, /^default-src 'none'; script-src 'sha256-[^']+'; style-src 'sha256-[^']+';/);
});

test("costs beyond 2^53 and below zero keep their digits", async (t) => {
  const page = await open(t, pageOf("events: Ir\nfn=a\n1 9007199254740993\nfn=b\n1 9007199254740997\nfn=c\n1 -3\n"));
  assert.equal(await page.textContent("#total b"), "18,014,398,509,481,987");
  const costs = (await rows(page, "#functions .rows .row", ".self .count")).flat();
  assert.deepEqual(costs, ["9,007,199,254,740,997", "9,007,199,254,740,993", "-3"]);
});

test("a pruned page says what it left out", async (t) => {
  const events = Array.from({ length: 200 }, (_, event) => event);
  const costs = (/** @type {number} */ seed) =>
    events.map((event) => 1 + (((seed + 1) * (event + 7) * 2654435761) % 1e9));
  const functions = Array.from({ length: 300 }, (_, place) => `fn=f${place}\n1 ${costs(place).join(" ")}\n`);
  const page = await open(t, pageOf(`events: ${events.map((event) => `E${event}`).join(" ")}\n${functions.join("")}`));
  await press(page, "e");
  assert.equal(
    await page.textContent("#total b"),
    functions.reduce((sum, _, place) => sum + costs(place)[1], 0).toLocaleString("en"),
  );
  await click(page, "#pruned");
  assert.match(
    await page.innerText("#omitted"),
    /\d+ functions with the least inclusive cost[\s\S]* of the 400 settings/,
  );
});
