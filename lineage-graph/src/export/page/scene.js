// Decides what to draw for a state: which cards, which of their columns, and which wires.
//
// A *card* is the box of a relation, and a *line* is a column on it. The *light* of a card, line or wire is its CSS
// class for how it stands to the selection: "selected", "upstream", "downstream", "dim" or "".

const HEADER_HEIGHT = 32;
const ROW_HEIGHT = 22;
/** What each further line of a long name adds. */
const WRAP_HEIGHT = 16;
const CARD_PADDING = 4;
/** Up to this many relations, cards start open. */
const SMALL_GRAPH = 20;
/** Beyond this many relations, only a neighbourhood is drawn. */
const LARGE_GRAPH = 150;
/** How many relations that neighbourhood has, and how many more a click on `+N` shows. */
const NEIGHBOURHOOD = 30;
/** How many relations of a lineage are drawn in a large graph. */
const LINEAGE_LIMIT = 70;
/** A card with more columns than this opens only when asked to. */
const WIDE_TABLE = 14;
/** A line names up to this many fields of its column. */
const NAMED_FIELDS = 3;

function buildScene(graph, state, lineage) {
  const shown = chooseRelations(graph, state, lineage);
  // A fixed order keeps the cards from changing places when only the lights change.
  const inOrder = [...shown].sort((a, b) => a.index - b.index);
  const cards = new Map(inOrder.map((each) => [each, buildCard(each, graph, state, lineage)]));
  const isMissed = (other) => !shown.has(other) && (!isIsolated(state) || lineage.relations.has(other));
  for (const card of cards.values()) {
    card.hiddenInputs = [...card.relation.inputs].filter(isMissed);
    card.hiddenReaders = [...card.relation.readers].filter(isMissed);
  }
  const wires = state.showRefresh ? refreshWires(cards) : lineageWires(cards, state, lineage);
  wires.sort(compareWires);
  const sizes = { boxWidth: graph.cardWidth, boxGap: cards.size > SMALL_GRAPH ? 10 : 28 };
  return { cards, wires, ...layOut([...cards.values()], wires, sizes) };
}

function compareWires(a, b) {
  const byCards = a.from.relation.index - b.from.relation.index || a.to.relation.index - b.to.relation.index;
  return byCards || a.fromOffset - b.fromOffset || a.toOffset - b.toOffset;
}

/** Whether only the lineage of the selection is drawn. */
function isIsolated(state) {
  return state.selection !== null && state.hideUnrelated;
}

/** Whether columns are lit, and not only cards. */
function lightsColumns({ selection }) {
  return selection !== null && !isWholeTable(selection);
}

/** A routine has a card only while it is selected. */
function chooseRelations(graph, state, lineage) {
  const isLarge = graph.relations.length > LARGE_GRAPH;
  const lit = [...(lineage?.relations ?? [])].slice(0, isLarge ? LINEAGE_LIMIT : Infinity);
  if (isIsolated(state)) return new Set([...lit, ...state.revealed]);
  const others = isLarge ? reachable(state.centre, neighbours, NEIGHBOURHOOD) : graph.relations;
  return new Set([...lit, ...others, ...state.revealed]);
}

/** The first side of `lineage` that passes `test`, or "". */
function sideWhere(lineage, test) {
  return SIDES.find((side) => lineage && test(lineage[side])) ?? "";
}

/** A folded card shows those of its `reached` columns that edges end at. Those that only rows lead to go last. */
function chooseColumns(reached, lineage) {
  const among = (test) => reached.filter((column) => sideWhere(lineage, (side) => test(side).has(column)));
  const [byColumns, withEdges] = [among((side) => side.columns.reached), among((side) => side.ends)];
  return new Set(distinct([...byColumns, ...withEdges]).slice(0, WIDE_TABLE));
}

function buildCard(relation, graph, state, lineage) {
  const { selection } = state;
  const isSelected = selection?.relation === relation;
  const lit = lightsColumns(state) ? lineage : null;
  const isReached = (node) => sideWhere(lit, (side) => side.shown.reached.has(node));
  const selected = isSelected ? selection.node?.column : undefined;
  // An answer can name a column that only a wildcard holds.
  const isListed = (column, at) => at < relation.columnCount || isReached(column) || column === selected;
  const all = [...relation.columnsByName.values()].filter(isListed);

  const startsOpen = graph.relations.length <= SMALL_GRAPH || (isSelected && !selection.node);
  const isOpen = state.opened.get(relation) ?? (startsOpen && relation.columns.length <= WIDE_TABLE);
  const chosen = isOpen ? new Set(all) : chooseColumns(all.filter(isReached), lit).add(selected);
  const columns = all.filter((column) => chosen.has(column));
  const showsRows =
    selected === relation.rows ||
    sideWhere(lit, (side) => side.ends.has(relation.rows)) ||
    (isOpen && state.showRows && relation.rows.incoming.length > 0);
  const nodes = showsRows && relation.kind !== "routine" ? [...columns, relation.rows] : columns;
  const folded = nodes.length ? all.filter((column) => !chosen.has(column)) : [];

  const tagged = all.filter((column) => column.tags.size > 0);
  const marks = (relation.gaps.length ? MARK_WIDTH : 0) + (tagged.length ? MARK_WIDTH / 2 : 0);
  const title = wrap(relation.label, graph.cardWidth - HEADER_MARGIN - marks);
  const headerHeight = HEADER_HEIGHT + (title.length - 1) * WRAP_HEIGHT;
  const lines = nodes.map((node) => buildLine(node, graph.cardWidth, selection, lit));
  const offsets = new Map();
  let height = headerHeight;
  for (const line of lines) {
    offsets.set(line.node, height + line.height / 2);
    height += line.height;
  }
  const reachedFolded = folded.filter(isReached);
  for (const column of reachedFolded) offsets.set(column, height + ROW_HEIGHT / 2);
  const side = sideWhere(lineage, (each) => each.relations.has(relation));
  return {
    relation,
    title,
    tagged,
    headerHeight,
    isOpen,
    lines,
    offsets,
    folded: { count: folded.length, reachedCount: reachedFolded.length },
    light: isSelected ? "selected" : side || (lineage ? "dim" : ""),
    height: height + (folded.length ? ROW_HEIGHT : 0) + (lines.length ? CARD_PADDING : 0),
  };
}

/** A line stands for a column, or for the only fields of it that are reached. */
function buildLine(node, cardWidth, selection, lineage) {
  const columnSide = sideWhere(lineage, (side) => side.columns.reached.has(node));
  const rowSide = sideWhere(lineage, (side) => side.shown.reached.has(node));
  let [light, parts] = ["", [node]];
  if (node === selection?.node?.column) [light, parts] = ["selected", [selection.node]];
  else if (columnSide) [light, parts] = [columnSide, lineage[columnSide].columns.reached.get(node)];
  else if (rowSide) [light, parts] = [`${rowSide} through-rows`, lineage[rowSide].shown.reached.get(node)];
  if (parts.includes(node)) parts = [node];

  const names = parts.slice(0, NAMED_FIELDS).map((part) => part.name + part.path);
  if (parts.length > NAMED_FIELDS) names.push(`and ${parts.length - NAMED_FIELDS} more`);
  const text = node.isRows ? "rows" : node.name === WILDCARD ? "* unknown columns" : names.join(", ");
  const texts = wrap(text, cardWidth - LINE_MARGIN);
  const target = parts.length === 1 ? parts[0] : node;
  return { node, target, light, texts, height: ROW_HEIGHT + (texts.length - 1) * WRAP_HEIGHT };
}

/** Edges whose ends are folded into the same two places become one wire. */
function lineageWires(cards, state, lineage) {
  const wiresByCards = new Map();
  const wiresBetween = (from, to) =>
    entryOf(
      entryOf(wiresByCards, from, () => new Map()),
      to,
      () => new Map(),
    );
  const areJoined = (from, to) =>
    wiresBetween(from, to).size > 0 || [...wiresBetween(to, from).values()].some((wire) => wire.isTwoWay);
  const add = (edge, light) => {
    const [from, to] = [cards.get(edge.from.relation), cards.get(edge.to.relation)];
    if (!from || !to) return;
    // Unlit wires go to the header of a folded card, so that they do not seem to be part of the lineage.
    const offsetOf = (card, node) => ((light || card.isOpen) && card.offsets.get(node.column)) || card.headerHeight / 2;
    const [fromOffset, toOffset] = [offsetOf(from, edge.from), offsetOf(to, edge.to)];
    const create = () => ({ from, fromOffset, to, toOffset, light, decidesRows: true, uncertain: true });
    // A table and its partition lead to each other, and one wire says that more plainly than a loop does.
    const opposite = from !== to && wiresBetween(to, from).get(`${toOffset} ${fromOffset}`);
    const wire = opposite || entryOf(wiresBetween(from, to), `${fromOffset} ${toOffset}`, create);
    if (wire.light && !light) return;
    wire.isTwoWay ||= Boolean(opposite);
    wire.decidesRows &&= edge.isThroughRows ?? edge.to.isRows;
    wire.uncertain &&= edge.way.uncertain;
  };
  // Downstream goes first, so that a wire which leads both ways starts at the selection.
  if (lightsColumns(state)) {
    for (const side of ["downstream", "upstream"]) lineage[side].shown.edges.forEach((edge) => add(edge, side));
  }
  if (!(isIsolated(state) && lightsColumns(state))) {
    for (const { relation } of cards.values()) {
      for (const column of relation.columns) column.incoming.forEach((edge) => add(edge, ""));
      for (const edge of relation.rows.incoming) {
        if (state.showRows) add(edge, "");
        else if (!areJoined(cards.get(edge.from.relation), cards.get(relation))) {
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
    const joins = (side) => [wire.from, wire.to].every((card) => side.relations.has(card.relation));
    wire.light ||= (!lightsColumns(state) && sideWhere(lineage, joins)) || "dim";
  }
  return wires;
}

/** One wire for each table and input. Those that have no class are drawn plain. */
function refreshWires(cards) {
  return [...cards.values()].flatMap((to) => {
    const entries = groupBy(to.relation.refresh, (entry) => entry.from);
    return [...to.relation.inputs].flatMap((input) => {
      const from = cards.get(input);
      if (!from) return [];
      const light = from.light === "dim" || to.light === "dim" ? "dim" : "";
      const wire = { from, fromOffset: from.headerHeight / 2, to, toOffset: to.headerHeight / 2, light };
      return entries.get(input)?.map((refresh) => ({ ...wire, refresh })) ?? [wire];
    });
  });
}
