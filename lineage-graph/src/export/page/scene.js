// Decides what to draw for a state: which cards, which of their columns, and which wires.

const HEADER_HEIGHT = 32;
const ROW_HEIGHT = 22;
const CARD_PADDING = 4;
/** Up to this many relations, cards start open. */
const SMALL_GRAPH = 20;
/** Beyond this many relations, only a neighbourhood is drawn. */
const LARGE_GRAPH = 150;
const NEIGHBOURHOOD = 30;
const LINEAGE_LIMIT = 70;
/** A card with more columns than this opens only when asked to. */
const WIDE_TABLE = 14;

function buildScene(graph, state, lineage) {
  const shown = chooseRelations(graph, state, lineage);
  // A fixed order keeps the cards from changing places when only the lights change.
  const inOrder = [...shown].sort((a, b) => a.index - b.index);
  const cards = new Map(inOrder.map((each) => [each, buildCard(each, graph, state, lineage)]));
  for (const { relation, hiddenInputs, hiddenReaders } of cards.values()) {
    const isMissed = (other) => !shown.has(other) && (!isIsolated(state) || lineage.relations.has(other));
    hiddenInputs.push(...[...relation.inputs].filter(isMissed));
    hiddenReaders.push(...[...relation.readers].filter(isMissed));
  }
  const wires = state.showRefresh ? refreshWires(cards) : lineageWires(cards, state, lineage);
  wires.sort(compareWires);
  const size = layOut([...cards.values()], wires, cards.size > SMALL_GRAPH ? 10 : 28);
  return { cards, wires, ...size };
}

function compareWires(a, b) {
  const byCards = a.from.relation.index - b.from.relation.index || a.to.relation.index - b.to.relation.index;
  return byCards || a.fromOffset - b.fromOffset || a.toOffset - b.toOffset;
}

function isIsolated(state) {
  return state.selection !== null && state.hideUnrelated;
}

function chooseRelations(graph, state, lineage) {
  const isLarge = graph.relations.length > LARGE_GRAPH;
  if (!isLarge && !isIsolated(state)) return new Set(graph.relations);
  const lit = [...(lineage?.relations ?? [])].slice(0, isLarge ? LINEAGE_LIMIT : Infinity);
  const nearby = isIsolated(state) ? [] : reachable(state.centre, neighbours, NEIGHBOURHOOD);
  return new Set([...lit, ...nearby, ...state.revealed]);
}

/** "upstream", "downstream" or "", for a member of a side's `nodes` or `relations`. */
function sideOf(lineage, members, member) {
  return ["upstream", "downstream"].find((side) => lineage?.[side][members].has(member)) ?? "";
}

/** What a folded card shows. If there are too many, columns that carry values come first. */
function litColumns(relation, lineage) {
  const among = (members) => relation.columns.filter((column) => sideOf(lineage, members, column));
  const chosen = [...new Set([...among("valueNodes"), ...among("nodes")])].slice(0, WIDE_TABLE);
  return relation.columns.filter((column) => chosen.includes(column));
}

function buildCard(relation, graph, state, lineage) {
  const { selection } = state;
  const isSelected = selection?.relation === relation;
  const startsOpen = graph.relations.length <= SMALL_GRAPH || (isSelected && !selection.node);
  const isOpen = state.opened.get(relation) ?? (startsOpen && relation.columns.length <= WIDE_TABLE);
  const columns = isOpen ? relation.columns : litColumns(relation, lineage);
  if (isSelected && selection.node?.isRows === false && !columns.includes(selection.node)) {
    columns.push(selection.node);
  }
  const hasRowEdges = relation.rows.incoming.length + relation.rows.outgoing.length > 0;
  const showsRows = sideOf(lineage, "nodes", relation.rows) || (isOpen && state.showRows && hasRowEdges);
  const nodes = showsRows ? [...columns, relation.rows] : columns;
  const foldedCount = nodes.length ? relation.columns.length - columns.length : 0;
  const lineCount = nodes.length + (foldedCount ? 1 : 0);
  const hasAffectedRows = lineage?.downstream.nodes.has(relation.rows);
  const lineOf = (node) => {
    if (node === selection?.node) return { node, light: "selected" };
    const valueSide = sideOf(lineage, "valueNodes", node);
    if (valueSide) return { node, light: valueSide };
    const rowSide = sideOf(lineage, "nodes", node) || (hasAffectedRows && "downstream");
    return { node, light: rowSide ? `${rowSide} through-rows` : "" };
  };
  const side = sideOf(lineage, "relations", relation);
  return {
    relation,
    isOpen,
    foldedCount,
    lines: nodes.map(lineOf),
    light: isSelected ? "selected" : side || (lineage ? "dim" : ""),
    height: HEADER_HEIGHT + (lineCount ? lineCount * ROW_HEIGHT + CARD_PADDING : 0),
    offsets: new Map(nodes.map((node, at) => [node, HEADER_HEIGHT + (at + 0.5) * ROW_HEIGHT])),
    hiddenInputs: [],
    hiddenReaders: [],
  };
}

/** Edges whose ends are folded into the same two places become one wire. */
function lineageWires(cards, state, lineage) {
  const wiresByCards = new Map();
  const wiresBetween = (from, to) =>
    entryOf(entryOf(wiresByCards, from, () => new Map()), to, () => new Map());
  const add = (edge, light) => {
    const [from, to] = [cards.get(edge.from.relation), cards.get(edge.to.relation)];
    if (!from || !to) return;
    // Unlit wires go to the header of a folded card, so that they do not seem to be part of the lineage.
    const offsetOf = (card, node) => ((light || card.isOpen) && card.offsets.get(node)) || HEADER_HEIGHT / 2;
    const [fromOffset, toOffset] = [offsetOf(from, edge.from), offsetOf(to, edge.to)];
    const create = () => ({ from, fromOffset, to, toOffset, light, decidesRows: true, uncertain: true });
    const wire = entryOf(wiresBetween(from, to), `${fromOffset} ${toOffset}`, create);
    wire.decidesRows &&= edge.to.isRows || edge.isThroughRows;
    wire.uncertain &&= edge.uncertain;
  };
  for (const side of ["upstream", "downstream"]) lineage?.[side].edges.forEach((edge) => add(edge, side));

  if (!(isIsolated(state) && state.selection.node)) {
    for (const { relation } of cards.values()) {
      for (const column of relation.columns) column.incoming.forEach((edge) => add(edge, ""));
      for (const edge of relation.rows.incoming) {
        if (state.showRows) add(edge, "");
        else if (!wiresBetween(cards.get(edge.from.relation), cards.get(relation)).size) {
          // An input that only decides rows is still an input.
          add({ ...edge, from: edge.from.relation.rows }, "");
        }
      }
    }
  }
  const wires = [...wiresByCards.values()].flatMap((byTarget) =>
    [...byTarget.values()].flatMap((byOffsets) => [...byOffsets.values()]),
  );
  for (const wire of lineage ? wires : []) {
    const joins = (side) => [wire.from, wire.to].every((card) => lineage[side].relations.has(card.relation));
    wire.light ||= (!state.selection.node && ["upstream", "downstream"].find(joins)) || "dim";
  }
  return wires;
}

/** One wire for each table and input. Those that have no class are drawn plain. */
function refreshWires(cards) {
  const offset = HEADER_HEIGHT / 2;
  return [...cards.values()].flatMap((to) =>
    [...to.relation.inputs].flatMap((input) => {
      const from = cards.get(input);
      if (!from) return [];
      const light = from.light === "dim" || to.light === "dim" ? "dim" : "";
      const wire = { from, fromOffset: offset, to, toOffset: offset, light };
      const entries = to.relation.refresh.filter((entry) => entry.from === input);
      return entries.length ? entries.map((refresh) => ({ ...wire, refresh })) : [wire];
    }),
  );
}
