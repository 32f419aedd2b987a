// Keeps the state in the page's address, as in `#table=public.orders&column=status&rows=1`. Names, unlike indexes, mean
// the same in the next page that is made of the project.

/** The key of each switch in the address. Its input has the id `switch-KEY`. */
const SWITCHES = { showRows: "rows", showRefresh: "refresh", hideUnrelated: "hide" };

function defaultSwitches(graph) {
  return { showRows: false, showRefresh: false, hideUnrelated: graph.relations.length > SMALL_GRAPH };
}

function addressOf(graph, state) {
  const address = new URLSearchParams();
  const { relation, node } = state.selection ?? {};
  if (relation) address.set(relation.kind === "routine" ? "routine" : "table", relation.id);
  if (node?.isRows) address.set("part", "rows");
  else if (node) address.set("column", node.name);
  if (node?.path) address.set("field", node.path.slice(1));
  if (state.list) address.set("list", state.list);
  for (const [setting, byDefault] of Object.entries(defaultSwitches(graph))) {
    if (state[setting] !== byDefault) address.set(SWITCHES[setting], Number(state[setting]));
  }
  return `#${address}`;
}

/** The part of the state that `hash` gives. `missing` is the name of a selection that the graph does not have. */
function readAddress(graph, hash) {
  const address = new URLSearchParams(hash.slice(1));
  const state = { ...defaultSwitches(graph), selection: findSelection(graph, address) };
  for (const [setting, key] of Object.entries(SWITCHES)) {
    if (address.has(key)) state[setting] = address.get(key) === "1";
  }
  state.showRefresh &&= graph.hasRefresh;
  state.list = Object.keys(LISTS).find((list) => list === address.get("list")) ?? null;
  const names = ["routine", "table", "column", "field"].flatMap((key) => address.get(key) ?? []);
  state.missing = state.selection ? "" : names.join(".");
  return state;
}

function findSelection(graph, address) {
  const named = (relations, key) => relations.find((relation) => relation.id === address.get(key));
  const relation = named(graph.routines, "routine") ?? named(graph.relations, "table");
  if (!relation) return null;
  if (address.get("part") === "rows") return { relation, node: relation.rows };
  if (!address.has("column")) return { relation, node: null };
  let node = relation.columnsByName.get(address.get("column"));
  if (address.has("field")) node = node?.fields.find((field) => field.path === `.${address.get("field")}`);
  return node?.start === undefined ? null : { relation, node };
}

/** A new selection is a new entry of the history, and a switch changes the entry that there is. */
function saveAddress(hash, isNewEntry) {
  if (hash === (location.hash || "#")) return;
  try {
    if (isNewEntry) history.pushState(null, "", hash);
    else history.replaceState(null, "", hash);
  } catch (error) {
    // A page in a sandboxed frame, as in a notebook, has no address of its own.
    if (error.name !== "SecurityError") throw error;
  }
}
