// The graph as objects, and the walks over it. Nothing here touches the document.
"use strict";

const WILDCARD = "*";

/** A node is a column of a relation or, with a null name, the relation's rows. */
function newNode(relation, name) {
  return { relation, name, isRows: name === null, incoming: [], outgoing: [] };
}

function newRelation({ name: parts, columns, ...facts }, index) {
  const relation = { ...facts, index, parts, name: parts.join("."), label: parts.at(-1) ?? "" };
  relation.columns = columns.map((name) => newNode(relation, name));
  relation.columnsByName = new Map(relation.columns.map((column) => [column.name, column]));
  relation.wildcard = relation.columnsByName.get(WILDCARD);
  relation.rows = newNode(relation, null);
  return Object.assign(relation, { inputs: new Set(), readers: new Set(), gaps: [], refresh: [] });
}

function readGraph(data) {
  const relations = data.relations.map(newRelation);
  for (const namesakes of groupBy(relations, (relation) => relation.label).values()) {
    if (namesakes.length > 1) namesakes.forEach((relation) => (relation.label = relation.name));
  }
  const connect = (from, to) => {
    from.readers.add(to);
    to.inputs.add(from);
  };
  const nodeAt = (index, column) => relations[index].columns[column] ?? relations[index].rows;
  for (const [fromRelation, fromColumn, toRelation, toColumn, kind, site, steps, uncertain, sharing] of data.edges) {
    const edge = {
      from: nodeAt(fromRelation, fromColumn),
      to: nodeAt(toRelation, toColumn),
      kind: data.texts[kind],
      site: data.texts[site],
      steps: steps.map(([op, sql]) => ({ op: data.texts[op], sql: data.texts[sql] })).reverse(),
      uncertain,
      sharing,
    };
    edge.keepsNames = edge.kind === "identity" && edge.from.name === WILDCARD && edge.to.name === WILDCARD;
    edge.from.outgoing.push(edge);
    edge.to.incoming.push(edge);
    connect(edge.from.relation, edge.to.relation);
  }
  const gaps = data.gaps.map((gap) => ({ ...gap, relations: gap.relations.map((at) => relations[at]) }));
  for (const gap of gaps) gap.relations.forEach((relation) => relation.gaps.push(gap));
  for (const entry of data.refresh) {
    relations[entry.to].refresh.push({ ...entry, from: relations[entry.from], to: relations[entry.to] });
    connect(relations[entry.from], relations[entry.to]);
  }
  return { relations, gaps, hasRefresh: data.refresh.length > 0 };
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

const UPSTREAM = { name: "upstream", edges: "incoming", far: "from", relations: "inputs" };
const DOWNSTREAM = { name: "downstream", edges: "outgoing", far: "to", relations: "readers" };

/** A statement that computes a column by name does not also fill it from a wildcard. */
function isComputedAt(column, site) {
  return column.name !== WILDCARD && column.incoming.some((edge) => edge.site === site);
}

/** The edges that leave a node. `name` is the column being followed, which a wildcard may be holding. */
function hopsFrom(node, name, direction) {
  const { wildcard, columns } = node.relation;
  // A wildcard may stand for any column, and any column may be among those of a wildcard.
  const holders = new Set(node.isRows ? [node] : name === WILDCARD ? columns : [node, wildcard ?? node]);
  return [...holders].flatMap((holder) => holder[direction.edges]).flatMap((edge) => {
    const far = edge[direction.far];
    const next = edge.keepsNames ? (far.relation.columnsByName.get(name) ?? far) : far;
    const [from, to] = direction === UPSTREAM ? [next, node] : [node, next];
    if (edge.keepsNames && isComputedAt(to, edge.site)) return [];
    return [{ edge: { ...edge, from, to }, next, name: edge.keepsNames ? name : next.name }];
  });
}

/** Whether `edge` is followed from a partition or child to its parent, and not the other way. */
function leadsUp(edge, direction) {
  return Boolean(edge.sharing) && (edge.sharing === "to_parent") === (direction === DOWNSTREAM);
}

/** The nodes and edges that `start` reaches, nearest first. */
function trace(start, direction, withRows) {
  const followedNames = new Map();
  const queue = [];
  const visit = (node, name, isFromBelow = false, isImplied = false) => {
    const names = entryOf(followedNames, node, () => new Set());
    const key = JSON.stringify([name, isFromBelow]);
    if (!names.has(key)) queue.push({ node, name, isFromBelow, isImplied, isRepeat: names.size > 0 });
    names.add(key);
  };
  const edges = [];
  const rowHops = [];
  const follow = (hop, isRepeat) => {
    if (!isRepeat || (hop.edge.sharing && !followedNames.has(hop.next))) edges.push(hop.edge);
    visit(hop.next, hop.name, leadsUp(hop.edge, direction));
  };
  let done = 0;
  const drain = (onRowHop) => {
    for (; done < queue.length; done++) {
      const { node, name, isFromBelow, isImplied, isRepeat } = queue[done];
      for (const hop of hopsFrom(node, name, direction)) {
        // Nothing passes between siblings.
        if (isFromBelow && hop.edge.sharing && !leadsUp(hop.edge, direction)) continue;
        if (isImplied && followedNames.has(hop.next.relation.rows)) continue;
        if (hop.edge.to.isRows || hop.edge.from.isRows) onRowHop(hop, isRepeat);
        else follow(hop, isRepeat);
      }
    }
  };

  // Values go first, so that they lead the list and win the room on screen.
  visit(start, start.name);
  drain((hop, isRepeat) => rowHops.push([hop, isRepeat]));
  const valueNodes = new Set(followedNames.keys());
  if (!withRows && !start.isRows) return { nodes: valueNodes, valueNodes, edges };
  const valueEdgeCount = edges.length;

  // Whatever decides a relation's rows affects all its columns.
  rowHops.forEach(([hop, isRepeat]) => follow(hop, isRepeat));
  for (let spread = 0; spread < queue.length; spread++) {
    drain(follow);
    const { node, isFromBelow } = queue[spread];
    if (direction === UPSTREAM) visit(node.relation.rows, null, isFromBelow);
    else if (node.isRows) node.relation.columns.forEach((column) => visit(column, column.name, isFromBelow, true));
  }
  for (const edge of edges.slice(valueEdgeCount)) edge.isThroughRows = true;
  return { nodes: new Set([start, ...edges.flatMap((edge) => [edge.from, edge.to])]), valueNodes, edges };
}

/** The relations that `start` reaches through `neighboursOf`, nearest first. */
function reachable(start, neighboursOf, limit = Infinity) {
  const found = new Set([start]);
  for (const relation of found) {
    for (const neighbour of neighboursOf(relation)) {
      if (found.size >= limit) return found;
      found.add(neighbour);
    }
  }
  return found;
}

/** Takes from each list in turn, so that a long one does not crowd out a short one. */
function interleave(...lists) {
  const longest = Math.max(...lists.map((list) => list.length));
  return Array.from({ length: longest }, (_, at) => lists.flatMap((list) => list.slice(at, at + 1))).flat();
}

function neighbours(relation) {
  return interleave([...relation.inputs], [...relation.readers]);
}

/** What a selection lights on each side. Without a node, it is the whole relation's lineage. */
function lineageOf({ relation, node }, withRows) {
  const side = (direction) => {
    if (!node) {
      const relations = reachable(relation, (each) => each[direction.relations]);
      return { nodes: new Set(), valueNodes: new Set(), edges: [], relations };
    }
    const traced = trace(node, direction, withRows);
    return { ...traced, relations: new Set([...traced.nodes].map((each) => each.relation)) };
  };
  const [upstream, downstream] = [side(UPSTREAM), side(DOWNSTREAM)];
  const relations = new Set(interleave([...upstream.relations], [...downstream.relations]));
  return { upstream, downstream, relations };
}
