// What a selection reaches: the answers of `origin` and `impact`. The rules are in the moves that the data lists.

const SIDES = ["upstream", "downstream"];

/** A selection is `{relation, node}`, with a null node for a whole table or a routine. */
function isWholeTable({ relation, node }) {
  return node === null && relation.kind !== "routine";
}

/** Each side has the three answers of `follow`, the one that is `shown`, and the columns at its edges' `ends`. */
function lineageOf(graph, selection, showRows) {
  const { relation, node } = selection;
  const whole = [relation.rows, ...relation.columnsByName.values()];
  const starts = node ? [node] : whole.filter((each) => each.start !== undefined);
  const showsRows = showRows || isWholeTable(selection) || Boolean(node?.isRows);
  const [upstream, downstream] = SIDES.map((side) => {
    const { values, columns, all, passed } = follow(graph, starts, side);
    const shown = showsRows ? all : columns;
    const warnings = warningsOf(graph, node ?? relation.rows, side, all, passed);
    const relations = new Set([relation, ...[...shown.reached.keys()].map((each) => each.relation)]);
    const ends = new Set(shown.edges.flatMap((edge) => [edge.from.column, edge.to.column]));
    return { values, columns, all, shown, warnings, relations, ends };
  });
  const relations = new Set(interleave([...upstream.relations], [...downstream.relations]));
  return { upstream, downstream, relations, showsRows };
}

function positionAt(graph, side, at) {
  const [node, valueMoves, influenceMoves, rowMoves, beside, warnings] = graph.positions[side][at];
  return { node: graph.nodes[node], valueMoves, influenceMoves, rowMoves, beside, warnings };
}

/**
 * Follows the `values` of `starts`, then all edges into `columns`, and then `all` edges. Each of the three has its
 * `edges`, and maps each column or rows that it has `reached` to the nodes by which it did: the whole, or fields of it.
 */
function follow(graph, starts, side) {
  const nodeAt = (at) => positionAt(graph, side, at).node;
  const isStart = new Set(starts);
  const seen = new Set(starts.map((node) => node.start));
  const [edges, taken] = [[], new Set()];
  const take = (near, move, isThroughRows) => {
    if (taken.has(move)) return;
    const [way, next] = move;
    const [from, to] = side === "upstream" ? [nodeAt(next), near] : [near, nodeAt(next)];
    edges.push({ from, to, way: graph.ways[way], isThroughRows });
    taken.add(move);
    seen.add(next);
  };
  /** Visits each position, also those that are added on the way. Returns all that has been found by then. */
  const sweep = (visit) => {
    for (const at of seen) visit(positionAt(graph, side, at), at);
    const nodes = distinct([...seen].map(nodeAt)).filter((node) => !isStart.has(node) && !isStart.has(node.column));
    return { edges: [...edges], reached: groupBy(nodes, (node) => node.column) };
  };

  const values = sweep(({ node, valueMoves }) => valueMoves.forEach((move) => take(node, move, false)));
  const columns = sweep(({ node, valueMoves, influenceMoves }) => {
    for (const move of [...valueMoves, ...influenceMoves]) take(node, move, false);
  });

  // What decides a table's rows reaches all its columns. Their edges mostly repeat what those of the rows say.
  const implied = new Set();
  const imply = (at) => {
    if (!seen.has(at)) implied.add(at);
    seen.add(at);
  };
  const passed = new Set();
  const all = sweep(({ node, valueMoves, influenceMoves, rowMoves, beside, warnings }, at) => {
    for (const move of [...rowMoves, ...valueMoves, ...influenceMoves]) {
      const [, next] = move;
      if (implied.has(at) && seen.has(nodeAt(next).relation.rows.start)) imply(next);
      else take(node, move, true);
    }
    for (const next of beside) {
      if (node.isRows) imply(next);
      else seen.add(next);
    }
    warnings.forEach((warning) => passed.add(graph.warnings[warning]));
  });
  return { values, columns, all, passed };
}

/** Maps each warning that is about the answer to the node that it may use, or to null if it is only on the way. */
function warningsOf(graph, start, side, all, passed) {
  const tables = distinct([...all.reached.keys()].map((node) => node.relation));
  const others = tables.filter((table) => table !== start.relation && isStored(table));
  const named = others.sort((a, b) => a.index - b.index).map((table) => table.rows);
  // A statement that names a routine may run it, which changes nothing of what the routine reads.
  if (start.relation.kind !== "routine" || side === "downstream") named.unshift(start);

  const warnings = new Map();
  for (const node of named) node.mentions.forEach((gap) => entryOf(warnings, gap, () => node));
  const unknownRoutines = new Set();
  for (const warning of graph.warnings) {
    if (warning.mayUseAnything && named.length > 0) warnings.set(warning, named[0]);
    if (!passed.has(warning) || warnings.has(warning)) continue;
    if (warning.status === "complete") {
      if (unknownRoutines.has(warning.relations[0])) continue;
      unknownRoutines.add(warning.relations[0]);
    }
    warnings.set(warning, null);
  }
  return warnings;
}

function isStored(relation) {
  return !["external", "query", "temporary", "routine"].includes(relation.kind);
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

/** The routines that read or write `table`, on that `side` of them. */
function routinesUsing(graph, table, side) {
  return graph.routines.filter((routine) => {
    const { valueMoves, influenceMoves, rowMoves } = positionAt(graph, side, routine.rows.start);
    const moves = [...valueMoves, ...influenceMoves, ...rowMoves];
    return moves.some(([, next]) => positionAt(graph, side, next).node.relation === table);
  });
}
