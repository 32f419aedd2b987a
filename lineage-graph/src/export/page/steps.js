// The steps of a lineage in the panel: by table, then by the column that they make, with each piece of SQL once.

/** With more columns than this on one side, only the nearest table starts unfolded. */
const FEW_TARGETS = 8;
/** How many sources and steps of one column come before "Show more". */
const FEW_SOURCES = 8;
const FEW_STEPS = 5;

function stepsSection(side, edges, actions) {
  const tables = [...groupBy(edges, (edge) => edge.to.relation)].map(([relation, own]) => ({
    relation,
    targets: byField(own, "to", "targetPath"),
  }));
  const areFew = tables.reduce((sum, { targets }) => sum + targets.length, 0) <= FEW_TARGETS;
  const drawTable = ({ relation, targets }) => {
    const drawTargets = () => {
      const drawnSteps = new Set();
      return pagedList(targets, (own) => drawTarget(own, side, drawnSteps, actions));
    };
    const summary = [kindIcon(relation), element("span", "name", relation.label), countBadge(targets.length)];
    return foldable(summary, drawTargets, areFew || relation === tables[0].relation);
  };
  return listSection(`steps ${side}`, `${side} steps, by table`, tables, drawTable);
}

/** All `edges` lead to one column or field. */
function drawTarget(edges, side, drawnSteps, actions) {
  const [{ to, way }] = edges;
  const kinds = distinct(edges.map((edge) => edge.way.kind));
  const tags = kinds.map((kind) => element("span", "tag", words(kind)));
  if (edges.some((edge) => edge.way.uncertain)) tags.push(element("span", "tag warn", "uncertain"));
  const sources = byField(edges, "from", "sourcePath").map(([edge]) => edge);
  const drawSource = (edge) => nodeLink(edge.from, actions, edge.way.sourcePath);
  // Each list starts with what is nearest to the selection.
  const steps = side === "upstream" ? orderSteps(edges).reverse() : orderSteps(edges);
  // A plain copy has no step, and is at its statement.
  const copies = edges.filter((edge) => !edge.way.steps.some((step) => step.place));
  return element(
    "article",
    to.isRows ? "hop rows" : "hop",
    element("header", "", nodeLink(to, actions, way.targetPath), ...tags),
    element("div", "sources", "from ", pagedList(sources, drawSource, FEW_SOURCES)),
    pagedList(steps, (step) => drawStep(step, drawnSteps, actions), FEW_STEPS),
    pagedList(distinct(copies.map((edge) => edge.way.place)), placeLink, FEW_STEPS),
  );
}

/** Groups `edges` by the column or field at one `end`. The `path` of a way is the field that its SQL names. */
function byField(edges, end, path) {
  const columns = [...groupBy(edges, (edge) => edge[end].column).values()];
  return columns.flatMap((own) => [...groupBy(own, (edge) => edge.way[path] ?? edge[end].path).values()]);
}

/** The steps of `edges`, each once, and before those that take its result. */
function orderSteps(edges) {
  const distances = new Map();
  for (const { steps } of distinct(edges.map((edge) => edge.way))) {
    steps.forEach((step, at) => distances.set(step, Math.max(distances.get(step) ?? 0, steps.length - at)));
  }
  const lineOf = (step) => step.place?.line ?? 0;
  return [...distances.keys()].sort((a, b) => distances.get(b) - distances.get(a) || lineOf(a) - lineOf(b));
}

/** A step that an earlier column of the table has too is folded. */
function drawStep(step, drawnSteps, actions) {
  const { op, sql, place, routine } = step;
  const code = () => element("code", "", routine ? relationLink(routine, actions) : sql);
  const isRepeat = drawnSteps.has(step) && place && !routine;
  drawnSteps.add(step);
  const label = op !== "expression" && element("span", "op", words(op));
  const body = isRepeat ? foldable(["as above"], code, false) : code();
  return element(
    "div",
    isRepeat ? "step repeat" : "step",
    body,
    element("footer", "", place && placeLink(place, step), label),
  );
}
