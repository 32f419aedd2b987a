// The data that `export/html` writes, as objects. Nothing here touches the document.
// `html/mod.rs` says what a start, position, move, way, place and wire are.
"use strict";

const WILDCARD = "*";

function readGraph(data) {
  const all = data.relations.map(newRelation);
  const sql = readSql(data, all);
  const nodes = readNodes(data, all);
  const readStatement = ({ place, routine, ...facts }) => ({
    ...facts,
    place: sql.places[place],
    routine: all[routine],
  });
  for (const relation of all) {
    relation.places = relation.places.map((at) => sql.places[at]);
    relation.callers = relation.callers.map(readStatement);
    relation.firedBy = relation.firedBy.map((at) => all[at]);
    relation.firedBy.forEach((table) => table.triggers.push(relation));
    relation.refresh = relation.refresh.map((entry) => ({ ...entry, from: all[entry.from] }));
    relation.refresh.forEach((entry) => connect(entry.from, relation));
  }
  for (const [fromIndex, toIndex, uncertain] of data.wires) {
    const [from, to] = [nodes[fromIndex], nodes[toIndex]];
    to.incoming.push({ from, to, way: { uncertain: uncertain === 1 } });
    connect(from.relation, to.relation);
  }
  for (const use of data.uses.map(readStatement)) {
    use.reads.forEach((at) => nodes[at].readers.push(use));
    use.names.forEach((at) => nodes[at].namedBy.push(use));
  }
  const warnings = readWarnings(data, all, nodes, sql.places);
  const isRoutine = (relation) => relation.kind === "routine";
  return {
    relations: all.filter((relation) => !isRoutine(relation)),
    routines: all.filter(isRoutine),
    nodes,
    positions: { upstream: data.upstream, downstream: data.downstream },
    ...sql,
    warnings,
    gaps: warnings.filter((warning) => warning.status !== "complete"),
    tags: data.tags.map((tag) => readTag(tag, nodes)),
    hasRefresh: all.some((relation) => relation.refresh.length > 0),
  };
}

function newRelation({ name: parts, ...facts }, index) {
  const lists = { columns: [], gaps: [], refresh: [], callers: [], firedBy: [], triggers: [] };
  const relation = { ...lists, ...facts, index, parts, name: parts.join(".") };
  return Object.assign(relation, { columnsByName: new Map(), inputs: new Set(), readers: new Set() });
}

function connect(from, to) {
  from.readers.add(to);
  to.inputs.add(from);
}

/** A node is a column, a field of one or, with a null name, a relation's rows. Its `column` is the whole of it. */
function newNode(relation, name, path = "") {
  const lists = { fields: [], incoming: [], mentions: [], readers: [], namedBy: [] };
  const node = { relation, name, path, isRows: name === null, tags: new Map(), ...lists };
  return Object.assign(node, { column: node });
}

/** Only a node that a question can start at has a `start`, which is its position in each direction. */
function readNodes(data, relations) {
  return data.nodes.map(([relationIndex, nameIndex, pathIndex], index) => {
    const [relation, name] = [relations[relationIndex], data.texts[nameIndex] ?? null];
    const create = () => newNode(relation, name);
    let node = name === null ? (relation.rows ??= create()) : entryOf(relation.columnsByName, name, create);
    if (pathIndex !== null) {
      node = Object.assign(newNode(relation, name, data.texts[pathIndex]), { column: node });
      node.column.fields.push(node);
    } else if (name !== null && relation.columns.length < relation.columnCount) {
      relation.columns.push(node);
    }
    if (index < data.startCount) node.start = index;
    return node;
  });
}

function readSql({ texts, ...data }, relations) {
  const statements = data.statements.map(([firstLine, text]) => ({ firstLine, text }));
  const places = data.places.map(([file, line, at]) => ({ file: texts[file], line, statement: statements[at] }));
  const steps = data.steps.map(([op, sql, place, routine]) => ({
    op: texts[op],
    sql: texts[sql],
    place: places[place],
    routine: relations[routine],
  }));
  const ways = data.ways.map(([kind, place, stepIndexes, uncertain, sourcePath, targetPath]) => ({
    kind: texts[kind],
    place: places[place],
    steps: stepIndexes.map((at) => steps[at]),
    uncertain,
    sourcePath: texts[sourcePath],
    targetPath: texts[targetPath],
  }));
  return { places, ways };
}

function readWarnings(data, relations, nodes, places) {
  const warnings = data.warnings.map((warning) => ({
    ...warning,
    place: places[warning.place],
    relations: warning.relations.map((at) => relations[at]),
  }));
  for (const gap of warnings.filter((warning) => warning.status !== "complete")) {
    for (const relation of gap.relations) {
      relation.gaps.push(gap);
      // It has no known inputs because its statement was not read, and not because it is a base table.
      relation.isUnread ||= gap.status === "failed" && relation.open && relation.places.length === 0;
    }
  }
  for (const [node, indexes] of data.mentions) nodes[node].mentions = indexes.map((at) => warnings[at]);
  return warnings;
}

/** A node's `tags` say whether each is its own, or comes with another's values. A column has those of its fields. */
function readTag([name, sourceIndexes, holderIndexes], nodes) {
  const [sources, holders] = [sourceIndexes, holderIndexes].map((indexes) => indexes.map((at) => nodes[at]));
  for (const node of holders) [node, node.column].forEach((each) => each.tags.set(name, false));
  for (const node of sources) [node, node.column].forEach((each) => each.tags.set(name, true));
  return { name, sources, holders };
}

/** What stands for `node` when it is selected: itself if it can be, or else the nearest thing that holds it. */
function selectable(node) {
  const holders = [node, node.column, node.relation.columnsByName.get(WILDCARD)];
  return holders.find((each) => each?.start !== undefined) ?? null;
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) entryOf(groups, keyOf(item), () => []).push(item);
  return groups;
}

function entryOf(map, key, create) {
  if (!map.has(key)) map.set(key, create());
  return map.get(key);
}

function distinct(items) {
  return [...new Set(items)];
}
