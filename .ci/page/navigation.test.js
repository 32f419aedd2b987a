// The address, the history, the mouse and the keyboard.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { fixture, makePage, pageTest, saved } from "./explorer.js";

const warehouse = makePage({ path: fixture("warehouse") });

pageTest("the address holds the selection, and Back gives the one before", warehouse, async (explorer, page) => {
  await explorer.column("sales", "total").click();
  await explorer.goTo("customers.email");
  assert.ok(page.url().endsWith("#table=public.customers&column=email"));
  await page.goBack();
  assert.deepEqual(await explorer.lit("selected"), ["sales.total"]);
  const address = page.url();
  await page.goBack();
  assert.ok(await page.locator("#panel").isHidden());
  assert.equal(await explorer.count(".card"), 9);

  await page.goto("about:blank");
  await page.goto(address);
  assert.deepEqual(await explorer.lit("selected"), ["sales.total"]);
  await page.goto(`${warehouse}#table=public.sales&column=gone`);
  assert.match(await page.locator("#status").textContent(), /has no public\.sales\.gone/);
  assert.deepEqual(await explorer.lit("selected"), []);
});

pageTest("a switch and the drawing agree after Back and Forward", warehouse, async (explorer, page) => {
  const assertRows = async (areOn) => {
    assert.equal(await page.getByRole("switch", { name: "Row influences" }).isChecked(), areOn);
    assert.equal((await explorer.count(".column.rows")) > 0, areOn);
  };
  await explorer.toggle("Row influences");
  await page.goBack();
  assert.equal(page.url(), "about:blank");
  await page.goForward();
  await assertRows(true);

  await explorer.goTo("orders.status");
  await explorer.toggle("Row influences");
  await assertRows(false);
  await page.goBack();
  await assertRows(true);
  await page.goForward();
  await assertRows(false);
});

pageTest("a double click does what a click does", warehouse, async (explorer, page) => {
  for (const [table, column] of [
    ["top_customers", "tier"],
    ["sales", "total"],
    ["customers", "fax"],
  ]) {
    await explorer.column(table, column).dblclick();
    assert.deepEqual(await explorer.lit("selected"), [`${table}.${column}`]);
    await page.keyboard.press("Escape");
  }
  await explorer.search("top_customers.tier");
  await page.getByRole("option").first().dblclick();
  assert.deepEqual(await explorer.lit("selected"), ["top_customers.tier"]);
  await page.locator("#panel .sources .link").first().dblclick();
  assert.deepEqual(await explorer.lit("selected"), ["customer_value.revenue"]);
  await page.locator("#panel .site").first().dblclick();
  assert.ok(await page.locator("#sql").isVisible());
});

pageTest("the focus goes to the answer, and Esc takes it back", warehouse, async (explorer, page) => {
  const focused = () => page.locator(":focus").textContent();
  await explorer.goTo("sales.total");
  assert.deepEqual(await explorer.texts("#panel h2:focus"), ["total"]);
  assert.ok(await page.locator("#results").isHidden());
  await page.keyboard.press("Tab");
  await page.keyboard.press("Tab");
  assert.equal(await focused(), "sales");
  await page.keyboard.press("Enter");
  assert.deepEqual(await explorer.texts("#panel h2:focus"), ["public.sales"]);
  await page.keyboard.press("Escape");
  assert.equal(await focused(), "Vsales");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  assert.deepEqual(await explorer.texts("#panel h2:focus"), ["order_id"]);
});

const source = readFileSync(new URL(warehouse), "utf8").replaceAll("&", "&amp;").replaceAll('"', "&quot;");
const framed = saved(`<iframe sandbox="allow-scripts" width="1300" height="700" srcdoc="${source}"></iframe>`, "html");

pageTest("it works in a frame that has no address", `file://${framed}`, async (_, page) => {
  const frame = page.frameLocator("iframe");
  await frame.getByRole("button", { name: "tier", exact: true }).click();
  assert.equal(await frame.locator("#panel h2").textContent(), "tier");
});
