// The side panel: the steps of a column, the facts of a table, or the list of gaps.

const PAGE_SIZE = 40;

function drawPanel(graph, state, lineage, actions) {
  const panel = byId("panel");
  const { selection, showGaps } = state;
  panel.hidden = !selection && !showGaps;
  if (panel.hidden) return panel.replaceChildren();
  let parts;
  if (showGaps) parts = describeGaps(graph.gaps, actions);
  else if (selection.node) parts = describeNode(selection.node, state, lineage, actions);
  else parts = describeRelation(selection.relation, actions);
  const close = button("close", actions.close, "×");
  close.setAttribute("aria-label", "Close");
  panel.replaceChildren(close, ...parts.filter(Boolean));
  panel.scrollTop = 0;
}

/** Draws a page of items at a time, since there may be thousands. */
function pagedList(items, drawItem) {
  const list = element("div", "list");
  const drawFrom = (start) => {
    const end = start + PAGE_SIZE;
    list.append(...items.slice(start, end).map(drawItem));
    if (end >= items.length) return;
    const showMore = (event) => {
      event.target.remove();
      drawFrom(end);
    };
    list.append(button("show-more", showMore, `Show more (${items.length - end} left)`));
  };
  drawFrom(0);
  return list;
}

function listSection(className, title, items, drawItem, whenEmpty) {
  if (!items.length && !whenEmpty) return null;
  const heading = element("h3", "", title, element("span", "count", String(items.length)));
  const body = items.length ? pagedList(items, drawItem) : element("p", "note", whenEmpty);
  return element("section", className, heading, body);
}

function relationLink(relation, actions) {
  return titled(relation.name, button("link", () => actions.jumpTo(relation), relation.label));
}

function nodeLink(node, actions) {
  const { relation } = node;
  const owner = element("span", "owner", node.isRows ? `${relation.label} ` : `${relation.label}.`);
  const name = node.isRows ? element("i", "", "rows") : node.name;
  return titled(relation.name, button("link", () => actions.jumpTo(relation, node), owner, name));
}

function describeNode(node, state, lineage, actions) {
  const { relation } = node;
  const steps = (side, title, whenEmpty) =>
    listSection(side, title, groupEdges(lineage[side].edges), (hop) => drawHop(hop, actions), whenEmpty);
  const gaps = new Set([...lineage.relations].flatMap((each) => each.gaps));
  const hint = state.showRows || node.isRows ? "" : " Row influences are off.";
  return [
    element("h2", "", node.isRows ? `Rows of ${relation.label}` : node.name),
    element("p", "note", `in ${kindName(relation)} `, relationLink(relation, actions)),
    listSection("gaps", "Gaps on the way", [...gaps], (gap) => drawGap(gap, actions)),
    steps("upstream", "Upstream steps", `It has no known source.${hint}`),
    steps("downstream", "Downstream steps", `Nothing known depends on it.${hint}`),
  ];
}

/** Sources that reach one target by the same SQL are listed together. */
function groupEdges(edges) {
  const howItIsMade = (edge) => JSON.stringify([edge.kind, edge.site, edge.steps, edge.uncertain]);
  return [...groupBy(edges, (edge) => edge.to).values()].flatMap((sameTarget) =>
    [...groupBy(sameTarget, howItIsMade).values()].map((alike) => ({
      ...alike[0],
      sources: [...new Set(alike.map((edge) => edge.from))],
    })),
  );
}

function drawHop({ to, sources, kind, site, steps, uncertain }, actions) {
  const tags = [
    element("span", "tag", kind.replaceAll("_", " ")),
    uncertain && element("span", "tag warn", "uncertain"),
  ];
  const links = sources.flatMap((source, at) => [at > 0 && ", ", nodeLink(source, actions)]);
  const drawStep = ({ op, sql }) => {
    const label = op !== "expression" && element("span", "op", op.replaceAll("_", " "));
    return element("div", "step", label, element("code", "", sql));
  };
  return element(
    "article",
    to.isRows ? "hop rows" : "hop",
    element("header", "", nodeLink(to, actions), ...tags),
    element("p", "sources", "from ", ...links),
    ...steps.map(drawStep),
    element("p", "site", site),
  );
}

function describeRelation(relation, actions) {
  const drawRelation = (other) => element("div", "item", kindIcon(other), relationLink(other, actions));
  const drawInput = (input) => {
    const entries = relation.refresh.filter((entry) => entry.from === input);
    const item = drawRelation(input);
    for (const entry of entries) {
      item.append(element("span", `tag ${entry.class}`, entry.class));
      item.append(...entry.reasons.map((reason) => element("p", "reason", reason)));
    }
    return item;
  };
  const drawColumn = (column) =>
    element("div", "item", button("link", () => actions.jumpTo(relation, column), column.name));
  return [
    element("h2", "", relation.name),
    element("p", "note", `${kindName(relation)}${relation.open ? ", with columns that are not known" : ""}`),
    relation.site && element("p", "site", relation.site),
    listSection("gaps", "Gaps", relation.gaps, (gap) => drawGap(gap, actions)),
    listSection("upstream", "Reads", [...relation.inputs], drawInput),
    listSection("downstream", "Is read by", [...relation.readers], drawRelation),
    listSection("columns", "Columns", relation.columns, drawColumn),
  ];
}

function describeGaps(gaps, actions) {
  return [
    element("h2", "", "Gaps"),
    element("p", "note", "These statements were not fully analysed, so edges may be missing."),
    listSection("gaps", "Statements", gaps, (gap) => drawGap(gap, actions)),
  ];
}

function drawGap(gap, actions) {
  const links = gap.relations.map((relation) => relationLink(relation, actions));
  return element(
    "article",
    "gap",
    element("header", "", ...links, element("span", "tag warn", gap.status)),
    element("p", "", gap.message),
    element("p", "site", gap.site),
  );
}
