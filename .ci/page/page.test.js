// The drawing, the search and the camera.

import assert from "node:assert/strict";
import { fixture, makePage, pageTest } from "./explorer.js";

const warehouse = makePage({ path: fixture("warehouse") });

pageTest("tables are cards from left to right", warehouse, async (explorer, page) => {
  assert.equal(await explorer.count(".card"), 9);
  let right = 0;
  for (const table of ["orders", "sales", "customer_value", "top_customers"]) {
    const box = await explorer.card(table).boundingBox();
    assert.ok(box.x > right, table);
    right = box.x + box.width;
  }
  assert.ok(right < page.viewportSize().width);
  await explorer.assertCardsAreApart();
  assert.ok(await page.locator("#gaps").isHidden());
  const policy = await page.locator("meta[http-equiv=Content-Security-Policy]").getAttribute("content");
  assert.match(policy, /^default-src 'none'/);
});

pageTest("a click lights both sides of a column and shows the SQL", warehouse, async (explorer, page) => {
  await explorer.column("customer_value", "revenue").click();
  assert.deepEqual(await explorer.lit("upstream"), [
    "order_lines.quantity",
    "order_lines.total",
    "order_lines.unit_price",
    "sales.total",
  ]);
  assert.deepEqual(await explorer.lit("downstream"), ["top_customers.revenue", "top_customers.tier"]);
  assert.equal(await explorer.count(".wire.upstream"), 4);
  assert.equal(await explorer.count(".wire.downstream"), 2);
  assert.deepEqual(await explorer.texts("#panel .upstream code"), ["sum(s.total)", "quantity * unit_price"]);
  assert.match((await explorer.texts("#panel .downstream code"))[0], /^CASE WHEN revenue > 1000/);

  await explorer.toggle("Hide unrelated");
  assert.equal(await explorer.count(".card"), 4);
  await page.keyboard.press("Escape");
  assert.equal(await explorer.count(".card"), 9);
  assert.deepEqual(await explorer.lit("upstream"), []);
});

pageTest("search works from the keyboard", warehouse, async (explorer, page) => {
  await explorer.search("EMAIL");
  const owners = await explorer.texts("#results .owner");
  assert.equal(owners.length, 4);
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  assert.deepEqual(await explorer.lit("selected"), [`${owners[1]}.email`]);
  await explorer.goTo("sales");
  assert.deepEqual(await explorer.texts("#panel h2"), ["public.sales"]);
  await explorer.goTo("no such thing");
  assert.deepEqual(await explorer.texts("#results li"), ["Nothing has that name."]);
});

pageTest("row influences can be toggled", warehouse, async (explorer) => {
  await explorer.column("orders", "status").click();
  assert.deepEqual(await explorer.lit("downstream"), []);
  await explorer.toggle("Row influences");
  const lit = await explorer.lit("downstream");
  for (const name of ["sales.rows", "sales.total", "top_customers.tier"]) assert.ok(lit.includes(name), name);
  assert.ok((await explorer.texts("#panel code")).includes("o.status = 'paid'"));
  await explorer.column("top_customers", "tier").click();
  assert.ok((await explorer.lit("upstream")).includes("customers.is_test"));
  await explorer.toggle("Row influences");
  assert.ok(!(await explorer.lit("upstream")).includes("customers.is_test"));
});

pageTest("a drag pans, and the wheel zooms about the pointer", warehouse, async (explorer, page) => {
  const where = () => explorer.card("sales").boundingBox();
  const assertNear = (actual, expected) => assert.ok(Math.abs(actual - expected) < 2, `${actual}`);
  const first = await where();
  await page.mouse.move(first.x + 50, first.y + 50);
  await page.mouse.down();
  await page.mouse.move(first.x + 170, first.y + 90, { steps: 4 });
  await page.mouse.up();
  const panned = await where();
  assertNear(panned.x, first.x + 120);
  assertNear(panned.y, first.y + 40);
  assert.deepEqual(await explorer.lit("selected"), []);

  await page.mouse.move(panned.x, panned.y);
  const transform = await page.locator("#world").evaluate((world) => world.style.transform);
  await page.mouse.wheel(0, -200);
  await page.waitForFunction((old) => document.getElementById("world").style.transform !== old, transform);
  const zoomed = await where();
  assert.ok(zoomed.width > 1.2 * first.width);
  assertNear(zoomed.x, panned.x);
  await page.getByRole("button", { name: "Zoom out" }).click();
  assert.ok((await where()).width < zoomed.width);
  await page.getByRole("button", { name: "Fit", exact: true }).click();
  assertNear((await where()).x, first.x);
});

pageTest("a switch draws refresh classes, with labels", warehouse, async (explorer, page) => {
  assert.equal(await explorer.count(".label"), 0);
  await explorer.toggle("Refresh classes");
  const looks = await page.locator(".wire:is(.append, .merge, .grow, .recompute)").evaluateAll((wires) =>
    wires.map((wire) => {
      const { stroke, strokeWidth } = getComputedStyle(wire.firstChild);
      const [red, green] = stroke.match(/\d+/g).map(Number);
      return { name: wire.classList[1], isRed: red > green, isThick: parseFloat(strokeWidth) >= 3 };
    }),
  );
  for (const { name, isRed, isThick } of looks) {
    assert.deepEqual([isRed, isThick], [name === "recompute", name === "merge" || name === "grow"], name);
  }
  const labels = await explorer.texts(".label text");
  assert.deepEqual(labels.sort(), looks.map((look) => look.name).sort());
  assert.ok(labels.includes("append") && labels.includes("recompute"));

  await explorer.goTo("category_margin");
  const classOf = (input) => page.locator("#panel .item", { hasText: input }).locator(".tag").textContent();
  assert.equal(await classOf(/^Vsales/), "recompute");
  assert.notEqual(await classOf(/^Tproducts/), "recompute");
  await explorer.toggle("Refresh classes");
  assert.equal(await explorer.count(".label"), 0);
});

const hostileNames = [
  "</script>",
  '"]',
  "<!--<script>",
  "<img src=x onerror=alert(1)>",
  "/*DATA*/",
  "__proto__",
  "&amp;\\",
];
const quoted = hostileNames.map((name) => `"${name.replaceAll('"', '""')}"`);
const hostile = makePage({
  sql: `CREATE TABLE "<b>t</b>" (${quoted.map((name) => `${name} text`).join(", ")});
        CREATE VIEW v AS SELECT ${quoted.map((name) => `${name} || '<u>' AS ${name}`).join(", ")}
        FROM "<b>t</b>";
        CREATE VIEW w AS SELECT "<u>missing</u>" FROM v;`,
});

pageTest("hostile names stay text", hostile, async (explorer, page) => {
  assert.deepEqual(await explorer.card("v").locator(".column").allTextContents(), hostileNames);
  for (const name of hostileNames) {
    await explorer.goTo(`v.${name}`);
    assert.deepEqual(await explorer.lit("upstream"), [`<b>t</b>.${name}`]);
    assert.deepEqual(await explorer.texts("#panel h2"), [name]);
    assert.match((await explorer.texts("#panel code"))[0], /'<u>'$/);
    assert.equal(await explorer.count("img, b, u"), 0);
  }
  await page.reload();
  assert.deepEqual(await explorer.texts("#panel h2"), [hostileNames.at(-1)]);
  await page.locator(".step .site").first().click();
  assert.match(await page.locator("#sql").textContent(), /"<img src=x onerror=alert\(1\)>" \|\| '<u>'/);
  await page.keyboard.press("Escape");
  await page.goto(`${hostile}#table=<b>gone</b>`);
  assert.match(await page.locator("#status").textContent(), /has no <b>gone<\/b>/);
  await page.locator("#gaps").click();
  assert.match(await page.locator("#panel").textContent(), /<u>missing<\/u>/);
  assert.equal(await explorer.count("img, b, u"), 0);
  assert.equal(await explorer.count("script"), 2);
});

const gaps = makePage({
  sql: `CREATE TABLE a (x int);
        CREATE TABLE b AS SELECT x, nope FROM a;
        SELEC 1;
        CREATE VIEW c AS SELECT x FROM b;
        CREATE VIEW guess AS SELECT z FROM unknown_1, unknown_2;`,
});

pageTest("gaps are marked and listed", gaps, async (explorer, page) => {
  assert.deepEqual((await explorer.texts(".card:has(.gap-mark) .title .name")).sort(), ["b", "guess"]);
  assert.equal(await explorer.count(".wire.uncertain"), 2);
  await page.getByRole("button", { name: "3 gaps" }).click();
  assert.deepEqual((await explorer.texts("#panel .gap .tag")).sort(), ["failed", "partial", "partial"]);
  await explorer.column("c", "x").click();
  assert.match((await explorer.texts("#panel .gap")).join(), /nope/);
});

const tangled = makePage({
  sql: `CREATE TABLE a (x int);
        CREATE TABLE b (x int);
        INSERT INTO a SELECT x FROM b;
        INSERT INTO b SELECT x FROM a;
        UPDATE a SET x = x + 1;
        CREATE VIEW everything AS SELECT * FROM unknown;
        CREATE VIEW picked AS SELECT k, other FROM everything;
        CREATE VIEW direct AS SELECT k FROM unknown;
        CREATE TABLE wide (${Array.from({ length: 200 }, (_, at) => `c${at} int`).join(", ")});`,
});

pageTest("cycles end, and wildcards connect columns of the same name", tangled, async (explorer) => {
  await explorer.assertCardsAreApart();
  await explorer.goTo("a.x");
  assert.deepEqual(await explorer.lit("upstream"), ["b.x"]);
  await explorer.goTo("unknown.k");
  assert.deepEqual(await explorer.lit("downstream"), ["direct.k", "everything.k", "picked.k"]);
});

pageTest("a wide table shows only the columns that matter", tangled, async (explorer) => {
  const columns = explorer.card("wide").locator(".column");
  assert.equal(await columns.count(), 0);
  await explorer.goTo("c150");
  assert.deepEqual(await columns.allTextContents(), ["c150"]);
  await explorer.card("wide").getByRole("button", { name: "199 more columns" }).click();
  assert.equal(await columns.count(), 200);
});

pageTest("an empty graph says so", makePage({ sql: "" }), async (explorer, page) => {
  assert.ok(await page.locator("#empty").isVisible());
  assert.ok(await page.getByText("Refresh classes").isHidden());
  await explorer.toggle("Row influences");
  await explorer.goTo("anything");
});

/** Twenty layers of a hundred tables, where each reads two of the layer before. */
function largeProject() {
  const define = (_, at) => {
    if (at < 100) return `CREATE TABLE t${at} (id int, amount int);`;
    const [left, right] = [at - 100, at - 100 - (at % 100) + ((7 * at + 3) % 100)];
    return `CREATE TABLE t${at} AS SELECT l.id, l.amount + r.amount AS amount
            FROM t${left} l JOIN t${right} r ON l.id = r.id;`;
  };
  return Array.from({ length: 2000 }, define).join("\n");
}

pageTest("2,000 tables show a neighbourhood", makePage({ sql: largeProject() }), async (explorer, page) => {
  const assertIsNeighbourhood = async () => {
    const count = await explorer.count(".card");
    assert.ok(count > 5 && count <= 100, `${count} cards`);
    await explorer.assertCardsAreApart();
    return count;
  };
  await assertIsNeighbourhood();
  assert.match(await page.locator("#status").textContent(), /of 2,000 tables/);

  await explorer.goTo("t1050.amount");
  assert.ok((await explorer.lit("upstream")).includes("t950.amount"));
  assert.ok((await explorer.lit("downstream")).includes("t1150.amount"));
  assert.match(await page.locator("#status").textContent(), /^The nearest/);
  await explorer.column("t1150", "amount").click();
  await explorer.toggle("Row influences");
  const count = await assertIsNeighbourhood();

  await page.getByRole("button", { name: "Fit", exact: true }).click();
  await page.locator(".more").last().click();
  assert.ok((await explorer.count(".card")) > count);
});

const partitioned = makePage({
  sql: `CREATE TABLE p (m text) PARTITION BY LIST (m);
    CREATE TABLE p1 PARTITION OF p FOR VALUES IN ('1'); CREATE TABLE p2 PARTITION OF p DEFAULT;
    CREATE PROCEDURE fill() LANGUAGE sql AS $$ INSERT INTO p1 SELECT a FROM t $$;`,
});

pageTest("a step names its routine, and nothing passes between partitions", partitioned, async (explorer) => {
  await explorer.goTo("t.a");
  assert.deepEqual(await explorer.lit("downstream"), ["p.m", "p1.m"]);
  assert.equal(await explorer.count(".wire.downstream"), 2);
  assert.equal((await explorer.texts("#panel .downstream code"))[0], "fill()");
  assert.match((await explorer.texts("#panel .downstream .step .site"))[0], /:3$/);
});

const longNames = ["daily_history", "daily_history_of_every_field_that_changed", "daily_metrics"].map(
  (end) => `int_support__ticket_${end}`,
);
const longNamed = makePage({ sql: longNames.map((name) => `CREATE TABLE ${name} (${name}_x int);`).join("\n") });

pageTest("no name is cut short", longNamed, async (explorer, page) => {
  assert.deepEqual(await explorer.texts(".title .name"), longNames);
  await explorer.search("ticket");
  const overflowing = await page
    .locator(".card .name, #results .name")
    .evaluateAll((names) =>
      names.filter(
        (name) => name.scrollWidth > name.clientWidth || name.offsetHeight > name.parentElement.offsetHeight,
      ),
    );
  assert.equal(overflowing.length, 0);
  await explorer.assertCardsAreApart();
});

const sums = Array.from({ length: 30 }, (_, at) => `x + ${at} AS c${at}`).join(", ");
const fanned = makePage({
  sql: `CREATE TABLE t (x int, y int); CREATE VIEW v AS SELECT ${sums}, y, 1 AS one FROM t WHERE y > 0`,
});

pageTest("a card says how many of its folded columns are reached", fanned, async (explorer) => {
  await explorer.goTo("t.x");
  assert.equal((await explorer.lit("downstream")).length, 14);
  assert.deepEqual(await explorer.texts(".folded"), ["18 more columns, 16 reached"]);
  await explorer.goTo("t.y");
  assert.deepEqual(await explorer.texts(".folded"), ["31 more columns"]);
  await explorer.toggle("Row influences");
  assert.deepEqual(await explorer.texts(".folded"), ["31 more columns, 31 reached"]);
});

pageTest("the legend explains each colour and class at any width", warehouse, async (explorer, page) => {
  await explorer.column("sales", "total").click();
  const looksOf = (selector, property) =>
    page.locator(selector).evaluateAll((all, name) => all.map((each) => getComputedStyle(each)[name]), property);
  for (const width of [1400, 800, 360]) {
    await page.setViewportSize({ width, height: 800 });
    await page.reload();
    if (width < 760) await page.getByText("Legend").click();
    for (const _ of ["lineage", "refresh classes"]) {
      const lines = await looksOf("#legend i:visible", "color");
      for (const colour of await looksOf(".wire:not(.hovered)", "color")) assert.ok(lines.includes(colour), colour);
      const icons = await looksOf("#legend .icon:visible", "backgroundColor");
      for (const colour of await looksOf(".card .icon", "backgroundColor")) assert.ok(icons.includes(colour), colour);
      for (const entry of await page.locator("#legend li:visible").all()) {
        const box = await entry.boundingBox();
        assert.ok(box.x >= 0 && box.x + box.width <= width, await entry.textContent());
      }
      await explorer.toggle("Refresh classes");
    }
  }
  await explorer.toggle("Refresh classes");
  for (const name of ["append", "merge", "grow", "recompute"]) {
    assert.ok(
      await page
        .locator("#legend")
        .getByText(new RegExp(`^${name}: \\w+`))
        .isVisible(),
      name,
    );
  }
});
