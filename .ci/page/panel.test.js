// What the panel says of columns, tables, routines, fields and tags, and the SQL that it opens.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { fixture, makePage, pageTest, saved } from "./explorer.js";

const warehouse = makePage({ path: fixture("warehouse") });

pageTest("a column says whose rows it decides, though the switch is off", warehouse, async (explorer, page) => {
  await explorer.goTo("orders.status");
  assert.match((await explorer.texts(".reach.downstream"))[0], /It decides rows in 4 tables\.$/);
  const views = ["category_margin", "customer_value", "sales", "top_customers"];
  assert.deepEqual((await explorer.texts("#panel .decided .link")).sort(), views);
  await page.getByRole("button", { name: "Show the row influences" }).click();
  assert.ok((await explorer.lit("downstream")).includes("sales.rows"));
});

pageTest("a table lists its base tables", warehouse, async (explorer) => {
  await explorer.goTo("top_customers");
  assert.deepEqual(await explorer.texts("#panel .upstream .link"), ["customer_value"]);
  assert.deepEqual((await explorer.texts("#panel .bases .link")).sort(), ["customers", "order_lines", "orders"]);
});

const broken = makePage({
  sql: `CREATE TABLE t (a int, b int); CREATE TABLE other (c int);
        CREATE VIEW lost AS SELECT a FROM t WHERE;
        CREATE VIEW top AS SELECT a FROM lost;
        CREATE VIEW unread AS SELECT FROM FROM;`,
});

pageTest("a view whose statement failed is marked, named and warned of", broken, async (explorer, page) => {
  assert.deepEqual(await explorer.texts(".card:has(.gap-mark):has(.icon.unread) .title .name"), ["lost", "unread"]);
  await page.getByRole("button", { name: "2 gaps" }).click();
  assert.deepEqual(await explorer.texts("#panel .gap header .link"), ["lost", "unread"]);

  await explorer.goTo("t.a");
  assert.match((await explorer.texts(".reach.downstream"))[0], /There may be more/);
  assert.deepEqual(await explorer.texts("#panel .gap header .link"), ["lost"]);
  assert.deepEqual(await explorer.texts("#panel .why.downstream .link"), ["t.a"]);
  await explorer.goTo("top");
  assert.deepEqual(await explorer.texts("#panel .why.upstream .link"), ["lost"]);
  assert.deepEqual(await explorer.texts("#panel .bases .link"), []);
  await explorer.goTo("other.c");
  assert.equal(await explorer.count("#panel .gap"), 0);
  assert.match((await explorer.texts(".other-failures"))[0], /^2 unrelated statements failed/);
});

const scores = Array.from({ length: 9 }, (_, at) => `s${at}`);
const scored = makePage({
  sql: `CREATE TABLE t (a int, b int);
        CREATE VIEW parts AS SELECT ${scores.map((name) => `total AS ${name}`).join(", ")}
        FROM (SELECT abs(a) + b AS total FROM t) x;
        CREATE VIEW score AS SELECT ${scores.join(" + ")} AS points FROM parts;`,
});

pageTest("steps come by table, fold, and do not repeat", scored, async (explorer, page) => {
  await explorer.goTo("points");
  assert.deepEqual(await explorer.texts("#panel .steps summary .name"), ["score", "parts"]);
  assert.deepEqual(await explorer.texts("#panel code"), [scores.join(" + ")]);
  await page.locator("#panel summary", { hasText: "parts" }).click();
  await page.locator(".step.repeat").first().waitFor();
  assert.equal(await explorer.count("#panel .hop"), 10);
  assert.deepEqual(await explorer.texts("#panel code"), [scores.join(" + "), "abs(a) + b"]);
  await page.locator("#panel summary", { hasText: "score" }).click();
  assert.deepEqual(await explorer.texts("#panel code:visible"), ["abs(a) + b"]);
});

const withLiterals = `CREATE TABLE t (a text, n int, password text); CREATE TABLE log (a text);
CREATE VIEW v AS /* a remark
  on two lines */
SELECT a || 'first
second' AS joined,

  -- another remark
  n * 4711 AS scaled
FROM t;
CREATE VIEW w AS SELECT upper(a) AS shout FROM t WHERE password = 'hunter2';
CREATE PROCEDURE keep() LANGUAGE sql AS $$
  INSERT INTO log
  SELECT a || 'suffix' FROM t
$$;`;

/** The number and the text of the line at which the first step downstream of `column` opens. */
async function openStep(explorer, page, column, target) {
  await explorer.goTo(column);
  await page.locator(".hop", { hasText: target }).locator(".step .site").first().click();
  const here = page.locator("#sql .here");
  const line = [Number(await here.getAttribute("data-number")), (await here.textContent()).trim()];
  await page.keyboard.press("Escape");
  assert.ok((await page.locator("#sql").isHidden()) && (await page.locator("#panel").isVisible()));
  return line;
}

const shown = makePage({ sql: withLiterals });

pageTest("a step opens its statement at its own line", shown, async (explorer, page) => {
  assert.deepEqual(await openStep(explorer, page, "t.n", "scaled"), [8, "n * 4711 AS scaled"]);
  assert.equal((await explorer.texts("#sql .line")).at(-1), "FROM t");
  assert.deepEqual(await openStep(explorer, page, "t.a", "log."), [13, "SELECT a || 'suffix' FROM t"]);
  assert.match((await openStep(explorer, page, "t.a", "shout"))[1], /password = '\*\*\*'$/);
  assert.doesNotMatch(readFileSync(new URL(shown), "utf8"), /hunter2|remark/);
});

const masked = makePage({ sql: withLiterals, options: ["--literals", "mask"] });

pageTest("masked literals are nowhere in the page", masked, async (explorer, page) => {
  assert.doesNotMatch(await page.locator("#data").textContent(), /first|second|4711|hunter2|suffix|remark/);
  assert.deepEqual(await openStep(explorer, page, "t.n", "scaled"), [8, "n * ? AS scaled"]);
  await explorer.goTo("log.a");
  assert.ok((await explorer.texts("#panel code")).includes("a || ?"));
});

const routines = makePage({
  sql: `CREATE TABLE t (a int, b int); CREATE TABLE copy (a int); CREATE TABLE audit (a int);
        CREATE PROCEDURE fill() LANGUAGE sql AS $$ INSERT INTO copy SELECT a FROM t $$;
        CREATE PROCEDURE nightly() LANGUAGE sql AS $$ CALL fill() $$;
        CREATE FUNCTION most() RETURNS int LANGUAGE sql AS $$ SELECT max(b) FROM t $$;
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$
          BEGIN INSERT INTO audit VALUES (NEW.a); RETURN NEW; END $$;
        CREATE TRIGGER noted AFTER INSERT ON copy FOR EACH ROW EXECUTE FUNCTION note();`,
});

pageTest("a routine shows what it reads and fills, and what runs it", routines, async (explorer, page) => {
  await page.getByRole("button", { name: "5 routines" }).click();
  await page.locator("#panel").getByRole("button", { name: "fill()" }).click();
  assert.deepEqual(await explorer.lit("upstream"), ["t.a"]);
  assert.ok((await explorer.lit("downstream")).includes("copy.a"));
  assert.deepEqual(await explorer.texts("#panel .callers .link:not(.site)"), ["nightly()"]);
  await page.reload();
  assert.deepEqual(await explorer.texts(".card.selected .name"), ["fill()"]);

  await explorer.goTo("copy");
  assert.deepEqual(await explorer.texts("#panel .triggers .link"), ["noted()"]);
  assert.ok((await explorer.texts("#panel .writers .link")).includes("fill()"));
  await explorer.goTo("t.b");
  assert.deepEqual(await explorer.texts("#panel .readers .link:not(.site)"), ["most()"]);
});

const packed = makePage({
  sql: `CREATE TABLE people (email text, city text, phone text);
        COMMENT ON COLUMN people.email IS '@pii';
        CREATE VIEW docs AS SELECT jsonb_build_object('mail', email, 'town', city) AS doc, phone FROM people;
        CREATE VIEW picked AS SELECT doc ->> 'mail' AS mail, doc ->> 'town' AS town FROM docs;`,
  options: ["--config", saved('[tags]\ncontact = ["people.phone"]\n', "toml")],
});

pageTest("a field goes only where it is taken out", packed, async (explorer, page) => {
  await explorer.goTo("people.email");
  assert.deepEqual(await explorer.lit("downstream"), ["docs.doc.mail", "picked.mail"]);
  await explorer.goTo("docs.doc");
  assert.deepEqual(await explorer.texts("#panel .fields .link"), ["doc.mail", "doc.town"]);
  await explorer.goTo("doc.town");
  await page.reload();
  assert.deepEqual(
    [await explorer.lit("upstream"), await explorer.lit("downstream")],
    [["people.city"], ["picked.town"]],
  );
});

pageTest("tags are marked, listed and found", packed, async (explorer, page) => {
  assert.deepEqual(await explorer.texts(".column:has(.tag-mark.own)"), ["email", "phone"]);
  assert.deepEqual(await explorer.texts(".column:has(.tag-mark:not(.own))"), ["doc", "phone", "mail"]);
  await explorer.goTo("@pii picked");
  assert.deepEqual(await explorer.texts("#panel .tags .tag"), ["holds values of @pii"]);
  await page.getByRole("button", { name: "2 tags" }).click();
  await page.locator("#panel summary", { hasText: "@contact" }).click();
  await page.getByRole("button", { name: "docs.phone" }).click();
  assert.deepEqual(await explorer.lit("upstream"), ["people.phone"]);
});

pageTest("a dbt project has dbt's names", makePage({ path: fixture("dbt") }), async (explorer) => {
  const labels = await explorer.texts(".title .name");
  for (const name of ["fines.v1", "fines.v2", "no_negative_fines"]) assert.ok(labels.includes(name), `${labels}`);
  assert.equal(new Set(labels).size, labels.length);
  await explorer.goTo("fines.v2");
  assert.match((await explorer.texts("#panel .dbt"))[0], /^in dbt, model\.\w+\.fines\.v2$/);
  assert.deepEqual(await explorer.texts("#panel .bases .link"), ["desk.loan", "plans", "desk.readers"]);
});
