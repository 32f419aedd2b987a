// The page must give the answers of `lineage impact` and `lineage origin`, for all that can be selected.

import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import { fixture, makePage, pageTest, runLineage } from "./explorer.js";

const COMMANDS = { downstream: "impact", upstream: "origin" };

/** Runs in the page. Selects each table, routine, column and field, and gives its name with what is shown for it. */
function readAnswers(quote) {
  const nameOf = (node) => `${node.relation.name}/${node.name ?? ""}`;
  const names = ({ reached }) =>
    [...reached.keys()]
      .filter((node) => !node.isRows)
      .map(nameOf)
      .sort();
  const textOf = (selector) => document.querySelector(selector)?.textContent;
  const answers = [];
  for (const relation of [...graph.relations.filter(isStored), ...graph.routines]) {
    const nodes = relation.columns
      .filter((column) => column.name !== WILDCARD)
      .flatMap((each) => [each, ...each.fields]);
    for (const node of [null, ...nodes.filter((each) => each.start !== undefined)]) {
      const parts = [...relation.parts, ...(node ? [node.name] : [])];
      // The command takes an argument with a slash for a path.
      if (`${parts}${node?.path}`.includes("/")) continue;
      change({ selection: { relation, node }, showRows: true, hideUnrelated: true });
      const cards = [...buildScene(graph, state, lineage).cards.values()];
      for (let more; (more = document.querySelector("#panel .gaps .show-more"));) more.click();
      const readSide = (side) => {
        const { values, columns, all } = lineage[side];
        const warnings = [...document.querySelectorAll(`#panel .why.${side}`)].map((why) => {
          const [message, place] = [why.parentElement.querySelector("p"), why.parentElement.querySelector(".site")];
          return `${place.textContent.split(":").at(-1)} ${message.textContent} ${why.children.length > 0}`;
        });
        const rows = [...all.reached.keys()]
          .filter((each) => each.isRows)
          .map(nameOf)
          .sort();
        return { values: names(values), columns: names(columns), all: names(all), rows, warnings: warnings.sort() };
      };
      const isLit = (line) => !line.node.isRows && /stream/.test(line.light);
      answers.push({
        name:
          parts.map((part) => quote + part.replaceAll(quote, quote + quote) + quote).join(".") +
          (relation.kind === "routine" ? "()" : (node?.path.replaceAll('"', quote) ?? "")),
        upstream: readSide("upstream"),
        downstream: readSide("downstream"),
        failures: parseInt(textOf(".other-failures") ?? 0),
        uses: node && [".readers", ".named-by"].map((list) => Number(textOf(`#panel ${list} .count`) ?? 0)),
        litCount: isWholeTable(state.selection)
          ? null
          : cards.reduce((sum, card) => sum + card.lines.filter(isLit).length + card.folded.reachedCount, 0),
      });
    }
  }
  return answers;
}

function nameOf(node) {
  return `${node.relation.join(".")}/${node.column ?? ""}`;
}

/** What the page is to show of an answer of the command. */
function expectedSide({ columns, rows, caveats }) {
  const names = (reached) => [...new Set(reached.map(nameOf))].sort();
  return {
    values: names(columns.filter((column) => column.carries !== "influence")),
    columns: names(columns.filter((column) => column.through === "value")),
    all: names(columns),
    rows: names(rows),
    warnings: caveats
      .filter((caveat) => caveat.status !== "failed" || caveat.mentions)
      .map((caveat) => `${caveat.span.line} ${caveat.message} ${Boolean(caveat.mentions)}`)
      .sort(),
  };
}

function agreementTest(name, project) {
  pageTest(`the page and the command agree on ${name}`, makePage(project), async (_, page) => {
    const shown = await page.evaluate(readAnswers, (project.dialect ?? "postgres") === "postgres" ? '"' : "`");
    assert.ok(shown.length > 5);
    const ask = (side) => {
      const command = [COMMANDS[side], "--format", "json", ...shown.map((answer) => answer.name)];
      return JSON.parse(runLineage(command, project)).answers;
    };
    const [upstream, downstream] = [ask("upstream"), ask("downstream")];
    assert.equal(downstream.length, shown.length);
    shown.forEach((answer, at) => {
      const both = [upstream[at], downstream[at]];
      const expected = { upstream: expectedSide(both[0]), downstream: expectedSide(both[1]) };
      const reached = new Set([...expected.upstream.all, ...expected.downstream.all]);
      reached.delete(nameOf(both[0].start));
      const isUnrelated = (side, index) => !side.caveats.filter((caveat) => caveat.status === "failed")[index].mentions;
      const failed = both[0].caveats.filter((caveat) => caveat.status === "failed");
      const { readers = [], named_by: namers = [] } = both[1];
      const isOnlyNamer = (namer) => !readers.some((reader) => isDeepStrictEqual(reader.span, namer.span));
      assert.deepEqual(answer, {
        name: answer.name,
        ...expected,
        failures: failed.filter((_, index) => both.every((side) => isUnrelated(side, index))).length,
        uses: answer.uses && [readers.length, namers.filter(isOnlyNamer).length],
        litCount: answer.litCount === null ? null : reached.size,
      });
    });
  });
}

agreementTest("a warehouse", { path: fixture("warehouse") });
agreementTest("a dbt project", { path: fixture("dbt") });

agreementTest("gaps and unknown functions", {
  sql: `CREATE TABLE t (a int, b int, c text); CREATE TABLE u (a int, note text); CREATE TABLE apart (z int);
    CREATE VIEW lost AS SELECT a FROM t WHERE;
    CREATE VIEW top AS SELECT a FROM lost;
    CREATE TABLE partly AS SELECT b, nope FROM t;
    CREATE VIEW called AS SELECT mystery(b) AS m, enigma() AS e, b FROM partly;
    CREATE VIEW again AS SELECT mystery(m) AS m, e FROM called;
    CREATE PROCEDURE wipe(name text) LANGUAGE plpgsql AS $$
      BEGIN EXECUTE format('UPDATE %I SET note = NULL', name); END $$;
    CREATE FUNCTION hook() RETURNS trigger LANGUAGE plpython3u AS $$ return TD["new"] $$;
    CREATE TRIGGER hooked BEFORE INSERT ON u FOR EACH ROW EXECUTE FUNCTION hook();
    INSERT INTO u SELECT a, c FROM t;
    ALTER TABLE apart RENAME z TO later; SELECT z FROM apart;
    SELEC 1;
    CREATE VIEW cut AS`,
});

agreementTest("wildcards, temporary tables and cycles", {
  sql: `CREATE VIEW everything AS SELECT *, k + 1 AS next FROM unknown;
    CREATE VIEW more AS SELECT * FROM everything;
    CREATE VIEW picked AS SELECT other, next FROM more WHERE flag;
    CREATE TABLE a (x int, y int); CREATE TABLE b (x int, y int); CREATE TABLE c (x int);
    CREATE TEMP TABLE step AS SELECT x, y, nope FROM a WHERE y > 0;
    INSERT INTO b (x) SELECT sum(x) FROM step;
    INSERT INTO a SELECT x, rank() OVER (ORDER BY x) FROM b;
    CREATE PROCEDURE staged() LANGUAGE plpgsql AS $$ BEGIN
      CREATE TEMP TABLE held AS SELECT y FROM b; INSERT INTO c SELECT y FROM held; END $$;
    CALL staged();`,
});

agreementTest("partitions and children", {
  sql: `CREATE TABLE p (m text) PARTITION BY LIST (m);
    CREATE TABLE p1 PARTITION OF p FOR VALUES IN ('1'); CREATE TABLE p2 PARTITION OF p DEFAULT;
    CREATE TABLE parent (m text); CREATE TABLE child () INHERITS (parent);
    CREATE TABLE s (one text, every text, inserted text, updated text);
    INSERT INTO p1 SELECT one FROM s; INSERT INTO p SELECT every FROM s;
    INSERT INTO parent SELECT inserted FROM s; UPDATE parent SET m = updated FROM s;
    CREATE VIEW own AS SELECT m FROM ONLY parent; CREATE VIEW whole AS SELECT m FROM parent;`,
});

const keys = Array.from({ length: 40 }, (_, at) => `k${at}`);
agreementTest("more fields than are told apart", {
  sql: `CREATE TABLE wide (${keys.map((key) => `${key} int`).join(", ")});
    CREATE VIEW audit AS SELECT to_jsonb(wide) AS doc FROM wide;
    CREATE VIEW shown AS SELECT doc FROM audit; CREATE VIEW passed AS SELECT doc FROM audit;
    CREATE VIEW picked AS SELECT doc -> 'k39' AS last FROM passed;`,
});

agreementTest("fields", {
  sql: `CREATE TYPE address AS (street text, town text);
    CREATE TABLE people (email text, home address, extra jsonb);
    CREATE TABLE docs AS
      SELECT jsonb_build_object('mail', email, 'town', (home).town, 'more', extra) AS doc FROM people;
    CREATE VIEW safe AS SELECT doc - 'mail' AS doc FROM docs;
    CREATE VIEW picked AS
      SELECT doc ->> 'mail' AS mail, doc #>> '{more,age}' AS age FROM docs WHERE doc ->> 'town' > '';
    CREATE VIEW wrapped AS SELECT to_jsonb(s) AS whole FROM safe s;
    CREATE TABLE nested AS SELECT email, extra FROM people;
    UPDATE nested SET extra = jsonb_build_object('a', extra, 'b', extra, 'c', extra, 'd', email);`,
});

for (const file of [
  "postgres/triggers",
  "postgres/plpgsql",
  "postgres/dynamic_sql",
  "mysql/programs",
  "starrocks/fields",
]) {
  agreementTest(file, { path: fixture(`${file}.sql`), dialect: file.split("/")[0] });
}
