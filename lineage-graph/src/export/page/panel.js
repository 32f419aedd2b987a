// The side panel: what a selection reaches, or a list of all gaps, routines or tags.

/** How many warnings and tables come before "Show more", so that the steps stay near. */
const FEW_WARNINGS = 3;
const FEW_TABLES = 8;

function drawPanel(graph, state, lineage, actions) {
  const panel = byId("panel");
  const { selection, list } = state;
  panel.hidden = !selection && !list;
  if (panel.hidden) return panel.replaceChildren();
  let parts;
  if (list) parts = LISTS[list].describe(graph, actions);
  else if (selection.node) parts = describeNode(graph, selection.node, lineage, actions);
  else if (isWholeTable(selection)) parts = describeTable(graph, selection.relation, lineage, actions);
  else parts = describeRoutine(graph, selection.relation, lineage, actions);
  const close = button("close", actions.close, "×");
  close.setAttribute("aria-label", "Close");
  const [heading, ...rest] = parts.filter(Boolean);
  heading.tabIndex = -1;
  panel.replaceChildren(heading, close, ...rest);
  panel.scrollTop = 0;
}

function describeNode(graph, node, lineage, actions) {
  const { relation, column } = node;
  const drawTag = ([name, isOwn]) =>
    element("span", isOwn ? "tag own" : "tag", isOwn ? `@${name}` : `holds values of @${name}`);
  const others = [column, ...column.fields].filter((each) => each !== node && each.start !== undefined);
  return [
    element("h2", "", node.isRows ? `Rows of ${relation.label}` : node.name + node.path),
    element("p", "note", `in ${kindName(relation)} `, relationLink(relation, actions)),
    node.tags.size > 0 && element("p", "tags", ...[...node.tags].map(drawTag)),
    ...describeReach(lineage, actions),
    ...describeWarnings(graph, lineage, actions),
    ...describeOtherUses(node, lineage.downstream, actions),
    listSection("fields", "Fields", others, (field) => columnItem(field, actions), FEW_TABLES),
    ...SIDES.map((side) => stepsSection(side, lineage[side].shown.edges, actions)),
  ];
}

/** Says what is reached as the terminal does, with the row influences though they are off. */
function describeReach({ upstream, downstream, showsRows }, actions) {
  const columnsOf = ({ reached }, less) =>
    [...reached.keys()].filter((node) => !node.isRows && !less?.reached.has(node));
  const amount = (columns) => {
    const tables = distinct(columns.map((node) => node.relation));
    return `${counted(columns.length, "column")} in ${counted(tables.length, "table")}`;
  };
  const [sources, influences] = [columnsOf(upstream.values), columnsOf(upstream.all, upstream.values)];
  const [targets, influenced] = [columnsOf(downstream.values), columnsOf(downstream.columns, downstream.values)];
  const decided = [...downstream.all.reached.keys()].filter((node) => node.isRows).map((node) => node.relation);
  const sentences = (side, ...parts) => {
    const doubt = { upstream, downstream }[side].warnings.size > 0 && "There may be more: see the warnings.";
    return element("p", `reach ${side}`, [...parts, doubt].filter(Boolean).join(" "));
  };
  const hasMore = (side) => side.all.edges.length > side.columns.edges.length;
  return [
    sentences(
      "upstream",
      `Its values come from ${sources.length ? amount(sources) : "no known column"}.`,
      influences.length > 0 && `It is influenced by ${amount(influences)}.`,
    ),
    sentences(
      "downstream",
      `Its values reach ${targets.length ? amount(targets) : "no known column"}.`,
      influenced.length > 0 && `It influences ${counted(influenced.length, "other column")}.`,
      decided.length > 0 && `It decides rows in ${counted(decided.length, "table")}.`,
    ),
    !showsRows &&
      [upstream, downstream].some(hasMore) &&
      button("show-more", () => actions.setSwitch("showRows", true), "Show the row influences"),
    listSection("decided", "Decides rows in", decided, (table) => relationItem(table, actions), FEW_TABLES),
  ];
}

/** The caveats of `origin` and `impact`. As there, failures that do not name the answer take one line. */
function describeWarnings(graph, lineage, actions) {
  const related = distinct([...lineage.downstream.warnings.keys(), ...lineage.upstream.warnings.keys()]);
  const drawRelated = (warning) => {
    const drawSide = (side) => {
      const used = lineage[side].warnings.get(warning);
      if (used === undefined) return null;
      const link = used && (used.isRows ? relationLink(used.relation, actions) : nodeLink(used, actions));
      return element("p", `why ${side}`, `The ${side} side may lack edges`, ...(link ? [": it may use ", link] : []));
    };
    return drawWarning(warning, actions, ...SIDES.map(drawSide));
  };
  const isRelated = new Set(related);
  const others = graph.gaps.filter((gap) => gap.status === "failed" && !isRelated.has(gap));
  const note = `${counted(others.length, "unrelated statement")} failed.`;
  return [
    listSection("gaps", "Warnings", related, drawRelated, FEW_WARNINGS),
    others.length > 0 && button("other-failures link", () => actions.showList("gaps"), note),
  ];
}

function drawWarning({ relations, status, message, place }, actions, ...reasons) {
  const links = relations.map((relation) => relationLink(relation, actions));
  const tag = element("span", "tag warn", status === "complete" ? "unknown function" : status);
  const header = element("header", "", ...links, tag);
  return element("article", "gap", header, element("p", "", message), ...reasons, placeLink(place));
}

/** What uses `start` though no edge shows it. */
function describeOtherUses(start, downstream, actions) {
  const columns = [start.column, ...[...downstream.columns.reached.keys()].filter((node) => !node.isRows)];
  // `SELECT * FROM t` reads each column of t, though they are not known.
  const read = columns.flatMap((column) => [column, column.relation.columnsByName.get(WILDCARD) ?? column]);
  const readers = new Set(read.flatMap((column) => column.readers));
  const namedBy = downstream.all.reached.size === 0 ? start.namedBy.filter((use) => !readers.has(use)) : [];
  const drawUse = (use) => statementItem(use, actions);
  return [
    listSection("readers", "Routines that read it, and may return it", [...readers], drawUse, FEW_TABLES),
    listSection("named-by", "Statements that name it", namedBy, drawUse, FEW_TABLES),
  ];
}

function describeTable(graph, table, lineage, actions) {
  const drawRelation = (other) => relationItem(other, actions);
  const classes = groupBy(table.refresh, (entry) => entry.from);
  const drawInput = (input) => {
    const item = drawRelation(input);
    for (const entry of classes.get(input) ?? []) {
      const meaning = byId("legend").querySelector(`[data-class="${entry.class}"]`).textContent;
      item.append(titled(meaning, element("span", `tag ${entry.class}`, entry.class)));
      item.append(...entry.reasons.map((reason) => element("p", "reason", reason)));
    }
    return item;
  };
  const upstream = [...lineage.upstream.relations].filter((other) => other !== table);
  const bases = upstream.filter((other) => other.isBase && !other.isUnread);
  const lack = table.isUnread ? " whose statement failed" : table.open ? ", with columns that are not known" : "";
  return [
    element("h2", "", table.kind === "query" ? table.label : table.name),
    element("p", "note", kindName(table) + lack),
    table.dbt && element("p", "note dbt", `in dbt, ${table.dbt}`),
    ...table.places.map((place) => placeLink(place)),
    ...describeWarnings(graph, lineage, actions),
    listSection("upstream", "Reads", [...table.inputs], drawInput),
    listSection("bases", "Base tables", bases, drawRelation),
    listSection("downstream", "Is read by", [...table.readers], drawRelation),
    listSection("triggers", "Triggers and rules", table.triggers, drawRelation),
    listSection("writers", "Routines that fill it", routinesUsing(graph, table, "downstream"), drawRelation),
    listSection("readers", "Routines that read it", routinesUsing(graph, table, "upstream"), drawRelation),
    listSection("columns", "Columns", table.columns, (column) => columnItem(column, actions)),
  ];
}

function describeRoutine(graph, routine, lineage, actions) {
  const lack = routine.places.length ? "" : " whose body is not at hand";
  return [
    element("h2", "", `${routine.name}()`),
    element("p", "note", kindName(routine) + lack),
    ...routine.places.map((place) => placeLink(place)),
    ...describeReach(lineage, actions),
    ...describeWarnings(graph, lineage, actions),
    listSection("fired-by", "Fires on", routine.firedBy, (table) => relationItem(table, actions), FEW_TABLES),
    listSection("callers", "Run by", routine.callers, (caller) => statementItem(caller, actions), FEW_TABLES),
    ...SIDES.map((side) => stepsSection(side, lineage[side].shown.edges, actions)),
  ];
}

function relationItem(relation, actions) {
  const mark = relation.gaps.length > 0 && element("span", "gap-mark", "!");
  return element("div", "item", kindIcon(relation), relationLink(relation, actions), mark);
}

function columnItem(node, actions) {
  const link = button("link", () => actions.jumpTo(node.relation, node), node.name + node.path);
  return element("div", "item", link, tagMark([node]));
}

function statementItem({ routine, kind, place, isIndirect }, actions) {
  const name = routine ? relationLink(routine, actions) : words(kind).toUpperCase();
  return element("div", "item", name, isIndirect && element("span", "note", "indirectly"), placeLink(place));
}

/** The lists that the toolbar opens, by the graph's name for their items. */
const LISTS = {
  routines: {
    noun: "routine",
    describe: (graph, actions) => [
      element("h2", "", "Routines"),
      listSection("routines", "Defined or called", graph.routines, (routine) => relationItem(routine, actions)),
    ],
  },
  tags: {
    noun: "tag",
    describe(graph, actions) {
      const drawNode = (node) => element("div", "item", nodeLink(node, actions));
      const drawTag = ({ name, sources, holders }) => {
        const drawColumns = () =>
          element(
            "div",
            "",
            listSection("", "Tagged", sources, drawNode),
            listSection("", "Its values reach", holders, drawNode),
          );
        return foldable(
          [`@${name}`, countBadge(sources.length + holders.length)],
          drawColumns,
          graph.tags.length === 1,
        );
      };
      return [element("h2", "", "Tags"), pagedList(graph.tags, drawTag)];
    },
  },
  gaps: {
    noun: "gap",
    describe: (graph, actions) => [
      element("h2", "", "Gaps"),
      element("p", "note", "These statements were not fully analysed, so edges may be missing."),
      listSection("gaps", "Statements", graph.gaps, (gap) => drawWarning(gap, actions)),
    ],
  },
};
