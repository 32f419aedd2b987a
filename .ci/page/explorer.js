// Makes pages with the lineage binary, and works them as a person would.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const folder = mkdtempSync(join(tmpdir(), "lineage-page-"));
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: ["--disable-background-networking", "--disable-component-update", "--disable-sync"],
});
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

let fileCount = 0;

export function fixture(path) {
  return fileURLToPath(new URL(`../../fixtures/${path}`, import.meta.url));
}

/** The path of a new file that holds `text`. */
export function saved(text, extension) {
  const file = join(folder, `${fileCount++}.${extension}`);
  writeFileSync(file, text);
  return file;
}

/** What the command prints for a project at a `path`, or given as `sql`. */
export function runLineage(command, { path = "-", sql, dialect = "postgres", options = [] }) {
  const words = [...command, path, "-d", dialect, ...options];
  const run = spawnSync(process.env.LINEAGE, words, { input: sql, maxBuffer: Infinity, encoding: "utf8" });
  assert.ok(run.status === 0 || run.status === 1, `lineage failed: ${run.error ?? run.stderr}`);
  return run.stdout;
}

/** The address of the page for a project. */
export function makePage(project) {
  return pathToFileURL(saved(runLineage(["analyze", "--format", "html"], project), "html")).href;
}

/** A test that also fails on any page error, dialog or request for something else than the page. */
export function pageTest(name, url, body) {
  test(name, async () => {
    const page = await browser.newPage({ viewport: { width: 1400, height: 800 }, offline: true });
    const problems = [];
    page.setDefaultTimeout(15_000);
    page.on("pageerror", (error) => problems.push(error.stack));
    page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
    page.on("request", (request) => request.url().split("#")[0] !== url && problems.push(request.url()));
    page.on("dialog", (dialog) => {
      problems.push(`dialog: ${dialog.message()}`);
      return dialog.dismiss();
    });
    try {
      await page.goto(url);
      await body(new Explorer(page), page);
    } finally {
      await page.close();
      assert.deepEqual(problems, []);
    }
  });
}

class Explorer {
  constructor(page) {
    this.page = page;
  }

  card(table) {
    return this.page.getByRole("region", { name: `public.${table}`, exact: true });
  }

  column(table, name) {
    return this.card(table).getByRole("button", { name, exact: true });
  }

  toggle(name) {
    return this.page.getByRole("switch", { name }).click();
  }

  async search(text) {
    await this.page.keyboard.press("/");
    await this.page.keyboard.type(text);
  }

  async goTo(text) {
    await this.search(text);
    await this.page.keyboard.press("Enter");
  }

  /** The columns that have a light, as sorted `table.column`. */
  lit(light) {
    const names = (columns) =>
      columns.map((each) => `${each.parentElement.querySelector(".name").textContent}.${each.textContent}`);
    return this.page
      .locator(`.column.${light}`)
      .evaluateAll(names)
      .then((found) => found.sort());
  }

  texts(selector) {
    return this.page.locator(selector).allTextContents();
  }

  count(selector) {
    return this.page.locator(selector).count();
  }

  async assertCardsAreApart() {
    const measure = (cards) => cards.map((card) => card.getBoundingClientRect().toJSON());
    const boxes = await this.page.locator(".card").evaluateAll(measure);
    const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    assert.ok(boxes.every((box, at) => box.width > 0 && !boxes.slice(at + 1).some((b) => overlap(box, b))));
  }
}
