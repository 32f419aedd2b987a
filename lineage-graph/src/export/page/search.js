// The search box, which finds tables, routines, columns and fields by any parts of their names, and by `@tag`.

const RESULT_LIMIT = 40;

function searchEntries(graph) {
  const entry = (relation, node, name, paths) => ({
    relation,
    node,
    name: name.toLowerCase(),
    paths: paths.map((path) => path.toLowerCase()),
  });
  return [...graph.relations, ...graph.routines].flatMap((relation) => {
    const owners = distinct([relation.name, relation.dbt ?? relation.name]);
    const nodes = relation.columns.flatMap((column) => [column, ...column.fields]);
    const nodeEntry = (node) => {
      const paths = owners.map((owner) => `${owner}.${node.name}${node.path}`);
      const tags = [...node.tags.keys()].map((tag) => `@${tag}`);
      return entry(relation, node, node.path.split(".").at(-1) || node.name, [...paths, ...tags]);
    };
    return [
      entry(relation, null, relation.parts.at(-1) ?? "", [...owners, relation.label]),
      ...nodes.filter((node) => node.start !== undefined).map(nodeEntry),
    ];
  });
}

/** Whole names come before beginnings and middles of names, and tables before columns. */
function findMatches(entries, query) {
  const terms = query.toLowerCase().split(/\s+/).filter(Boolean);
  if (!terms.length) return [];
  const [whole, last] = [terms.join(" "), terms.at(-1)];
  const isWhole = (path) => path === whole || path.endsWith(`.${whole}`);
  const closeness = ({ name, paths }) => {
    if (name === whole || name === last || paths.some(isWhole)) return 0;
    return name.startsWith(last) ? 1 : name.includes(last) ? 2 : 3;
  };
  return entries
    .filter(({ paths }) => terms.every((term) => paths.some((path) => path.includes(term))))
    .map((entry) => ({ ...entry, rank: 2 * closeness(entry) + (entry.node ? 1 : 0) }))
    .sort((a, b) => a.rank - b.rank || a.paths[0].length - b.paths[0].length);
}

function setUpSearch(graph, actions) {
  const [input, list] = [byId("search"), byId("results")];
  let entries;
  let matches = [];
  let active = 0;

  const setOpen = (isOpen) => {
    list.hidden = !isOpen;
    input.setAttribute("aria-expanded", isOpen);
  };
  const activate = (at) => {
    active = (at + matches.length) % matches.length;
    matches.forEach((_, each) => list.children[each].setAttribute("aria-selected", each === active));
    input.setAttribute("aria-activedescendant", list.children[active].id);
    list.children[active].scrollIntoView({ block: "nearest" });
  };
  const choose = ({ relation, node }) => actions.jumpTo(relation, node);
  const drawMatch = (match, at) => {
    const { relation, node } = match;
    const name = element("span", "name", node ? node.name + node.path : relation.label);
    const owner = element("span", "owner", node ? relation.label : kindName(relation));
    const item = element("li", "", node ? element("span", "icon", "·") : kindIcon(relation), name, owner);
    item.id = `result-${at}`;
    item.setAttribute("role", "option");
    item.addEventListener("click", () => choose(match));
    return item;
  };
  const update = () => {
    entries ??= searchEntries(graph);
    const all = findMatches(entries, input.value);
    matches = all.slice(0, RESULT_LIMIT);
    list.replaceChildren(...matches.map(drawMatch));
    const leftOut = all.length - matches.length;
    if (leftOut) list.append(element("li", "note", `${counted(leftOut, "more result")}: keep typing`));
    if (!all.length) list.append(element("li", "note", "Nothing has that name."));
    setOpen(input.value.trim() !== "");
    if (matches.length) activate(0);
  };

  input.addEventListener("input", update);
  input.addEventListener("focus", () => {
    input.select();
    update();
  });
  input.addEventListener("blur", () => setOpen(false));
  // A press on the list would take the focus, and close the list before the click.
  list.addEventListener("mousedown", (event) => event.preventDefault());
  input.addEventListener("keydown", (event) => {
    event.stopPropagation();
    if (event.key === "Escape") input.blur();
    if (!matches.length || event.isComposing) return;
    if (event.key === "Enter") choose(matches[active]);
    else if (event.key === "ArrowDown") activate(active + 1);
    else if (event.key === "ArrowUp") activate(active - 1);
    else return;
    event.preventDefault();
  });
}
