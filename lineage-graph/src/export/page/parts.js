// The small parts that the page is made of. Names and SQL reach the document only as text, through these.

const PAGE_SIZE = 40;
const KIND_LETTERS = {
  temporary: "t",
  external: "E",
  materialized_view: "M",
  query: "Q",
  view: "V",
  routine: "f",
  unread: "?",
};

const byId = (id) => document.getElementById(id);

/** A child is a text, an element or, to be left out, anything false. */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  if (children.length === 1 && typeof children[0] === "string") made.textContent = children[0];
  else made.append(...children.filter(Boolean));
  return made;
}

function button(className, onClick, ...children) {
  const made = element("button", className, ...children);
  made.addEventListener("click", onClick);
  return made;
}

function titled(title, made) {
  made.title = title;
  return made;
}

function countBadge(count) {
  return element("span", "count", count.toLocaleString("en"));
}

/** What is within is drawn when it is first unfolded. */
function foldable(summary, drawBody, isOpen) {
  const made = element("details", "", element("summary", "", ...summary));
  const fill = () => made.children.length === 1 && made.append(drawBody());
  made.addEventListener("toggle", fill);
  made.open = isOpen;
  if (isOpen) fill();
  return made;
}

/** Draws a page of items at a time, since there may be thousands. */
function pagedList(items, drawItem, firstSize = PAGE_SIZE) {
  const list = element("div", "list");
  const drawPage = (start, end) => {
    list.append(...items.slice(start, end).map((item) => drawItem(item)));
    if (end >= items.length) return;
    const showMore = ({ target }) => {
      drawPage(end, end + PAGE_SIZE);
      const next = target.nextElementSibling;
      (next.querySelector("button, summary") ?? next).focus();
      target.remove();
    };
    list.append(button("show-more", showMore, `Show more (${items.length - end} left)`));
  };
  drawPage(0, firstSize);
  return list;
}

function listSection(className, title, items, drawItem, firstSize) {
  if (!items.length) return null;
  const heading = element("h3", "", title, countBadge(items.length));
  return element("section", className, heading, pagedList(items, drawItem, firstSize));
}

function kindIcon(relation) {
  const kind = kindOf(relation);
  return titled(kindName(relation), element("span", `icon ${kind}`, KIND_LETTERS[kind] ?? "T"));
}

/** The dot of `nodes` that have tags, which is filled if one is their own. */
function tagMark(nodes) {
  const tags = nodes.flatMap((node) => [...node.tags]);
  if (!tags.length) return null;
  const names = distinct(tags.map(([name]) => `@${name}`)).join(" ");
  return titled(names, element("span", tags.some(([, isOwn]) => isOwn) ? "tag-mark own" : "tag-mark"));
}

function relationLink(relation, actions) {
  return titled(
    relation.name,
    button("link", () => actions.jumpTo(relation), relation.label),
  );
}

/** With a `path`, it is that field of the node's column. */
function nodeLink(node, actions, path = node.path) {
  const { relation, column } = node;
  if (relation.kind === "routine") return relationLink(relation, actions);
  const owner = element("span", "owner", node.isRows ? `${relation.label} ` : `${relation.label}.`);
  const name = node.isRows ? element("i", "", "rows") : node.name + path;
  const jump = () => actions.jumpTo(relation, column.fields.find((field) => field.path === path) ?? column);
  return titled(relation.name, button("link", jump, owner, name));
}
