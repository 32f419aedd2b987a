// What things are called on the page. A name is never cut short, since long names often differ only at the end.

const KIND_NAMES = { materialized_view: "materialized view", temporary: "temporary table", unread: "table or view" };
const CARD_WIDTHS = { least: 216, most: 320 };
/** What the icon, the marks and the padding take of a card's header, and of one of its lines. */
const HEADER_MARGIN = 78;
const MARK_WIDTH = 20;
const LINE_MARGIN = 32;

/** Gives each relation a `label` and an `id` that no other has, and each place a `label`. */
function giveLabels(graph) {
  const folder = commonFolder(distinct(graph.places.map((place) => place.file)));
  const shorten = (path) => (path.startsWith(folder) ? path.slice(folder.length) : path);
  for (const place of graph.places) place.label = `${shorten(place.file)}:${place.line}`;

  for (const relations of [graph.relations, graph.routines]) {
    for (const relation of relations) {
      const own = relation.kind === "query" ? shorten(relation.name) : relation.parts.at(-1);
      // dbt's id starts with the sort of node and the package, as in `source.shop.landing.orders`.
      relation.label = relation.dbt?.split(".").slice(2).join(".") || (own ?? "");
    }
    for (const relation of namesakes(relations, "label")) relation.label = relation.name;
    for (const relation of namesakes(relations, "label")) {
      if (relation.places.length) relation.label += ` (${relation.places[0].label})`;
    }
    for (const group of groupBy(relations, (relation) => relation.name).values()) {
      group.forEach((relation, at) => (relation.id = at ? `${relation.name}~${at + 1}` : relation.name));
    }
  }
  for (const routine of graph.routines) routine.label += "()";
}

function namesakes(relations, key) {
  const groups = groupBy(relations, (relation) => relation[key]);
  return [...groups.values()].filter((group) => group.length > 1).flat();
}

function commonFolder(files) {
  const parent = (path) => path.replace(/[^/\\]*[/\\]?$/, "");
  let folder = parent(files[0] ?? "");
  for (const file of files) while (!file.startsWith(folder)) folder = parent(folder);
  return folder;
}

function kindOf(relation) {
  return relation.isUnread ? "unread" : relation.kind;
}

function kindName(relation) {
  const kind = kindOf(relation);
  if (kind === "routine") return relation.definedBy?.replace("create_", "") ?? kind;
  if (kind === "query" && relation.dbt) return `dbt ${relation.dbt.split(".")[0]}`;
  return `${relation.dropped ? "dropped " : ""}${KIND_NAMES[kind] ?? kind}`;
}

function words(name) {
  return name.replaceAll("_", " ");
}

function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `600 13px ${getComputedStyle(document.body).fontFamily}`;

function widthOf(text) {
  return ruler.measureText(text).width;
}

/** Wide enough for nine labels in ten, within limits. The others take more than one line. */
function chooseCardWidth(relations) {
  const labels = relations.map((relation) => relation.label).sort((a, b) => a.length - b.length);
  const wanted = widthOf(labels[Math.floor(labels.length * 0.9)] ?? "") + HEADER_MARGIN;
  return Math.ceil(clamp(wanted, CARD_WIDTHS.least, CARD_WIDTHS.most));
}

/** The lines that `text` takes. They end between the parts of a name where they can. */
function wrap(text, width) {
  if (widthOf(text) <= width) return [text];
  const parts = text.split(/(?<=[_./ ])/).flatMap((part) => (widthOf(part) > width ? [...part] : [part]));
  const lines = [""];
  for (const part of parts) {
    if (widthOf(lines.at(-1) + part) > width) lines.push(part);
    else lines[lines.length - 1] += part;
  }
  return lines;
}
