// Holds the figures in each pane against those of the command line.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  cell,
  choose,
  click,
  drawn,
  find,
  json,
  open,
  press,
  record,
  regrind,
  repository,
  rows,
  selected,
  written,
} from "./support.js";

/** @import { Page } from "playwright-core" */
/** @typedef {Record<string, never>} Row A row of the command's JSON, whose values fit any type. */

const profile = record("app", [], ["--cache-sim=yes", "--separate-threads=yes"]);
const url = written("view", profile);

/**
 * Every row in sight has to be one of the report's, and they have to start with the same costs.
 * @param {Page} page
 * @param {string[]} args
 */
async function assertTable(page, ...args) {
  const report = json("report", ...args);
  assert.equal(await page.textContent("#total b"), cell(report.total) || "0");
  const shown = await rows(page, "#functions .rows .row", ".name", ".self .count", ".inclusive .count");
  /** @type {string[][]} */
  const all = report.functions.map((/** @type {Row} */ it) => [it.name, cell(it.self), cell(it.inclusive)]);
  const plain = shown.map((row) => row.map((text) => text.replace(/^~(?=\d)/, "")));
  assert.ok(shown.length >= Math.min(all.length, 10), args.join(" "));
  assert.deepEqual(
    plain.slice(0, 5).map((row) => row[1]),
    all.slice(0, 5).map((row) => row[1]),
  );
  const known = new Set(all.map(String));
  assert.deepEqual(
    plain.filter((row) => !known.has(String(row))),
    [],
    args.join(" "),
  );
}

test("each switch gives the table of its flag", async (t) => {
  const page = await open(t, url);
  await assertTable(page, profile, "--inline-frames");
  await click(page, "#inlined");
  await assertTable(page, profile);
  await click(page, "#mine");
  await assertTable(page, profile, "--mine");
  await click(page, "#inlined");
  await click(page, "#mine");
  for (const event of ["D1mr", "Cycles", "Ir"]) {
    await choose(page, "#event", event);
    await assertTable(page, profile, "--inline-frames", "--event", event);
  }
  await choose(page, "#thread", (await page.locator("#thread option").last().getAttribute("value")) ?? "");
  await assertTable(page, profile, "--inline-frames", "--thread", "2");
});

test("a benchmark has the figures of its part", async (t) => {
  const folder = `${repository}/samples/codspeed`;
  const page = await open(t, written("view", folder));
  await assertTable(page, folder);
  const name = (await page.locator("#benchmark option", { hasText: "::" }).first().getAttribute("value")) ?? "";
  await choose(page, "#benchmark", name);
  await assertTable(page, folder, "--part", name);
});

test("the selection flags apply", async (t) => {
  for (const flags of [
    ["--root", "sort_values"],
    ["--fold", "checksum"],
    ["--object", "app"],
    ["--mine"],
    ["--thread", "1"],
  ]) {
    const args = [profile, "--event", "Dr", "--no-inline-frames", ...flags];
    await assertTable(await open(t, written("view", ...args)), ...args);
  }
});

test("groups have the report's costs, and open to their functions", async (t) => {
  const page = await open(t, url);
  for (const group of ["file", "origin", "object"]) {
    await choose(page, "#group", group);
    const { groups } = json("report", profile, "--inline-frames", "--group-by", group);
    const shown = await rows(page, "#functions .group", ".count", ".place");
    const expected = groups.map((/** @type {Row} */ it) => [cell(it.self), `${it.functions} function`]);
    assert.deepEqual(
      shown.slice(0, 2).map(([cost, size]) => [cost, size.replace(/s$/, "")]),
      expected.slice(0, 2),
    );
  }
  await click(page, "#functions .group");
  assert.deepEqual((await rows(page, "#functions .rows .row", ".name"))[1], [await selected(page)]);
});

test("callers and callees are those of the report, in the lists and in the graph", async (t) => {
  const page = await open(t, `${url}#inlined=false`);
  await find(page, "main");
  const report = json("report", profile, "--focus", "main");
  for (const [list, other] of [
    ["callers", "caller"],
    ["callees", "callee"],
  ]) {
    const expected = report[list].map((/** @type {Row} */ it) => [it[other], cell(it.inclusive), cell(it.calls)]);
    assert.deepEqual(await rows(page, `#${list} .rows .row`, ".name", ".count", ".calls"), expected);
  }
  await click(page, "[data-tab=calls]");
  const node = page.locator(".node", { hasText: "checksum" });
  assert.equal(await node.getAttribute("title"), `checksum\n${cell(report.callees[0].inclusive)}`);
  assert.match((await node.textContent()) ?? "", /20×/);
  await node.click();
  await drawn(page);
  assert.equal(await selected(page), "checksum");
});

test("lines and their calls are those of annotate", async (t) => {
  const page = await open(t, url);
  for (const name of ["main", "checksum"]) {
    await find(page, name);
    const shown = await rows(
      page,
      "#source .line:has(.count)",
      ":scope > .number",
      ".self .count",
      ".called .count",
      ".inlined-cost .count",
      ".text",
    );
    /** @type {Row[]} */
    const lines = json("annotate", profile, "--focus", name).files[0].lines;
    // annotate also lists the lines of what was inlined, which the page shows under that function.
    const own = lines.filter((it) => (it.self || it.called || it.inlined) && !String(it.text).includes("2654435761"));
    assert.deepEqual(
      shown,
      own.map((it) => [String(it.line), cell(it.self), cell(it.called), cell(it.inlined), it.text]),
    );
  }
  await find(page, "main");
  assert.deepEqual((await rows(page, "#source .call", ".name", ".times"))[0], ["checksum", "20×"]);
});

test("instructions and branches are those of annotate", async (t) => {
  const page = await open(t, `${url}#code=instructions`);
  await find(page, "checksum");
  const shown = () => rows(page, "#instructions .instruction", ".address", ".text", ".count", ".runs", ".branch");
  const listed = (/** @type {string[]} */ ...flags) =>
    /** @type {Row[]} */ (
      json("annotate", profile, "--binary", "app", "--focus", "checksum", ...flags).functions[0].instructions
    );
  const taken = (/** @type {string} */ text) => /taken ([\d,]+)/.exec(text)?.[1] ?? null;
  assert.deepEqual(
    (await shown()).map(([address, text, cost, runs, branch]) => [`0x${address}`, text, cost, runs, taken(branch)]),
    listed().map((it) => [
      it.address,
      it.text,
      cell(it.self),
      cell(it.count),
      it.taken === null ? null : cell(it.taken) || "0",
    ]),
  );
  assert.ok((await rows(page, "#instructions .from", ".text")).flat().includes("sum = mix(sum + values[place]);"));
  await choose(page, "#event", "Dr");
  assert.deepEqual(
    (await shown()).map((row) => row[2]),
    listed("--event", "Dr").map((it) => cell(it.self)),
  );
});

test("frames are as wide as the folded stacks say, either way up", async (t) => {
  const page = await open(t, url);
  for (const [key, flags, isUnder] of /** @type {const} */ ([
    ["4", [], (/** @type {string[]} */ stack, /** @type {string} */ name) => stack.includes(name)],
    ["i", ["--reverse"], (/** @type {string[]} */ stack, /** @type {string} */ name) => stack[0] === name],
  ])) {
    await press(page, key);
    await find(page, "mix");
    await press(page, "4", ...(key === "i" ? ["ArrowDown", "ArrowUp"] : ["ArrowUp", "ArrowDown"]));
    const folded = regrind("flame", profile, "--format", "folded", ...flags)
      .trim()
      .split("\n");
    const stacks = folded
      .map((line) => /^(.*) (\d+)$/.exec(line) ?? [])
      .filter(([, stack]) => isUnder(stack?.split(";") ?? [], "mix_[i]"));
    assert.equal(await page.textContent("#flame-tip .full-name"), "mix");
    assert.equal(
      await page.textContent("#flame-tip b"),
      cell(stacks.reduce((sum, [, , cost]) => sum + Number(cost), 0)),
    );
    assert.match((await page.textContent("#flame-tip")) ?? "", /inlined/);
  }
});

test("a comparison opens on the causes of diff, at the line of the first", async (t) => {
  const sides = [record("before", [], []), record("after", ["-DROUNDS=30"], [])];
  const page = await open(t, written("diff", ...sides, "--format", "html"));
  const { causes } = json("diff", ...sides);
  const expected = causes.map((/** @type {Row} */ it) => [it.name, `+${cell(it.change)}`, it.reason]);
  assert.deepEqual(await rows(page, "#causes .cause", ".name", ".change", ".reason"), expected);
  assert.equal(await selected(page), causes[0].name);
  assert.equal(await page.textContent("#source [aria-selected=true] > .number"), String(causes[0].line));
  await click(page, "#inlined");
  const [largest] = json("diff", ...sides).functions;
  assert.deepEqual((await rows(page, "#causes .changed", ".name", ".change"))[0], [
    largest.name,
    `+${cell(largest.self_change)}`,
  ]);
  await click(page, "#causes .changed");
  assert.equal(await selected(page), "checksum");
  await press(page, "4", "ArrowUp", "ArrowDown");
  assert.match((await page.textContent("#flame-tip")) ?? "", new RegExp(`self \\+${cell(largest.self_change)}`));
});
