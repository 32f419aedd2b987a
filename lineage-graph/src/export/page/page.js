// The page's state and what changes it. Every change draws the scene anew.

const KEY_PAN = 80;

const graph = readGraph(JSON.parse(byId("data").textContent));
giveLabels(graph);
graph.cardWidth = chooseCardWidth(graph.relations);

const camera = new Camera(byId("canvas"), byId("world"));
const state = {
  /** `{relation, node}`, where the node is null if the whole relation is selected. */
  selection: null,
  /** The key of the one of `LISTS` that the panel shows in the place of the selection. */
  list: null,
  /** What the address names and the graph does not have. */
  missing: "",
  /** The table that stays in view, and whose neighbourhood is drawn when the graph is too large. */
  centre: bestConnected(graph.relations),
  /** Relations that were asked for beyond the neighbourhood. */
  revealed: new Set(),
  /** Cards that were opened or folded by hand. */
  opened: new Map(),
  ...defaultSwitches(graph),
};
let lineage;
let scene;
let buttons;
/** Whether things have moved since the last single click began. */
let hasMoved = false;

const actions = {
  /** For a click in the drawing, which moves as little as it can. */
  select(relation, node = null) {
    const isCrowded = state.hideUnrelated || graph.relations.length > LARGE_GRAPH;
    const [usesKeys, opensPanel] = [document.activeElement.matches(":focus-visible"), byId("panel").hidden];
    go({ selection: { relation, node: node && selectable(node) }, list: null });
    if (isCrowded || opensPanel) redrawAndFrame();
    else redrawAround(relation);
    if (usesKeys) focusPanel();
  },
  jumpTo(relation, node = null) {
    go({ selection: { relation, node: node && selectable(node) }, list: null });
    redrawAndFrame();
    focusPanel();
  },
  showList(list) {
    go({ list });
    redrawAndFrame();
    focusPanel();
  },
  /** The focus goes back to what the panel was about. */
  close() {
    const { list, selection } = state;
    if (!list && !selection) return;
    const hadFocus = byId("panel").contains(document.activeElement);
    go(list ? { list: null } : { selection: null });
    redrawAndFrame();
    if (!hadFocus) return;
    (list ? byId(list) : (buttons.get(selection.node?.column) ?? buttons.get(selection.relation)))?.focus();
  },
  setSwitch(setting, isOn) {
    const hadFocus = byId("panel").contains(document.activeElement);
    change({ [setting]: isOn });
    saveAddress(addressOf(graph, state), false);
    redrawAndFrame();
    if (hadFocus) focusPanel();
  },
  setOpen(relation, isOpen) {
    state.opened.set(relation, isOpen);
    redrawAround(relation);
    buttons.get(relation).parentElement.querySelector(".fold").focus();
  },
  reveal(relation, hidden) {
    hidden.slice(0, NEIGHBOURHOOD).forEach((each) => state.revealed.add(each));
    redrawAround(relation);
    buttons.get(relation).focus();
  },
};

function bestConnected(relations) {
  const degree = (relation) => relation.inputs.size + relation.readers.size;
  return relations.reduce((best, each) => (degree(each) > degree(best) ? each : best), relations[0]);
}

/** As `change`, with a new entry in the history. */
function go(changes) {
  change(changes);
  saveAddress(addressOf(graph, state), true);
}

function followAddress() {
  byId("sql").close();
  change(readAddress(graph, location.hash));
  redrawAndFrame();
}

/** Changes what the address holds, and draws all but the scene. */
function change(changes) {
  Object.assign(state, { missing: "" }, changes);
  const { selection } = state;
  // A card that was opened to pick a column folds again, so that it does not swamp that column's lineage.
  if (changes.selection?.node && state.hideUnrelated) state.opened.clear();
  state.revealed.clear();
  lineage = selection && lineageOf(graph, selection, state.showRows);
  state.centre = [...(lineage?.relations ?? [])].find((each) => each.kind !== "routine") ?? state.centre;

  drawPanel(graph, state, lineage, actions);
  for (const [setting, key] of Object.entries(SWITCHES)) byId(`switch-${key}`).checked = state[setting];
  document.body.classList.toggle("refresh", state.showRefresh);
  document.title = [byId("panel").querySelector("h2")?.textContent, "SQL lineage"].filter(Boolean).join(" · ");
}

function focusPanel() {
  byId("panel").querySelector("h2").focus();
}

function redraw() {
  scene = buildScene(graph, state, lineage);
  buttons = drawScene(scene, actions);
  byId("status").textContent = describeScene();
  hasMoved = true;
}

function redrawAndFrame() {
  redraw();
  const card = scene.cards.get(state.selection?.relation ?? state.centre);
  const offset = card?.offsets.get(state.selection?.node?.column) ?? 0;
  camera.fit(scene, card && { x: card.x + card.width / 2, y: card.y + offset });
}

/** Keeps a card where it is on screen while the others move. */
function redrawAround(relation) {
  const before = scene.cards.get(relation);
  redraw();
  const after = scene.cards.get(relation);
  camera.panBy((before.x - after.x) * camera.scale, (before.y - after.y) * camera.scale);
}

function describeScene() {
  if (state.missing) return `This page has no ${state.missing}. Search for its new name.`;
  const countTables = (relations) => [...relations].filter((each) => each.kind !== "routine").length;
  const [shown, all] = [countTables(scene.cards.keys()), counted(graph.relations.length, "table")];
  if (shown === graph.relations.length) return lineage ? all : `${all}. Click a table or a column.`;
  if (!isIsolated(state)) return `${shown} of ${all}, around ${state.centre.label}. Search to go elsewhere.`;
  const lit = countTables(lineage.relations);
  if (shown >= lit) return `${shown} of ${all}. Esc shows the others.`;
  return `The nearest ${shown} of ${counted(lit, "table")} in this lineage.`;
}

function setUpControls() {
  for (const [setting, key] of Object.entries(SWITCHES)) {
    byId(`switch-${key}`).addEventListener("change", ({ target }) => actions.setSwitch(setting, target.checked));
  }
  byId("switch-refresh").parentElement.hidden = !graph.hasRefresh;
  for (const [list, { noun }] of Object.entries(LISTS)) {
    byId(list).hidden = graph[list].length === 0;
    byId(list).textContent = counted(graph[list].length, noun);
    byId(list).addEventListener("click", () => (state.list === list ? actions.close() : actions.showList(list)));
  }
  byId("empty").hidden = graph.relations.length + graph.routines.length > 0;
  for (const id of ["status", "legend", "zoom"]) byId(id).hidden = !byId("empty").hidden;
  byId("zoom-in").addEventListener("click", () => camera.zoomBy(ZOOM_STEP));
  byId("zoom-out").addEventListener("click", () => camera.zoomBy(1 / ZOOM_STEP));
  byId("zoom-fit").addEventListener("click", () => camera.fit(scene));
  byId("canvas").addEventListener("click", ({ target }) => target === byId("canvas") && actions.close());
}

/** It leaves out what this graph does not have, and starts folded where it would take much of the window. */
function setUpLegend() {
  const present = new Set([...graph.relations, ...graph.routines].map(kindOf));
  if (graph.gaps.length) present.add("gap");
  if (graph.tags.length) present.add("tag");
  for (const entry of byId("legend").querySelectorAll("[data-for]")) entry.hidden = !present.has(entry.dataset.for);
  byId("legend").open = !matchMedia("(max-width: 760px), (max-height: 500px)").matches;
}

/** The first click of a double click can move things, and the second would then hit something else. */
function ignoreRepeatedClicks() {
  const filter = (event) => {
    if (event.type === "mousedown" && event.detail === 1) hasMoved = false;
    if (event.detail < 2 || !hasMoved) return;
    event.preventDefault();
    event.stopPropagation();
  };
  for (const type of ["mousedown", "click"]) {
    document.querySelector("main").addEventListener(type, filter, { capture: true });
  }
}

function setUpKeys() {
  const commands = {
    "/": () => byId("search").focus(),
    "+": () => camera.zoomBy(ZOOM_STEP),
    "=": () => camera.zoomBy(ZOOM_STEP),
    "-": () => camera.zoomBy(1 / ZOOM_STEP),
    0: () => camera.fit(scene),
    Escape: actions.close,
    ArrowLeft: () => camera.panBy(KEY_PAN, 0),
    ArrowRight: () => camera.panBy(-KEY_PAN, 0),
    ArrowUp: () => camera.panBy(0, KEY_PAN),
    ArrowDown: () => camera.panBy(0, -KEY_PAN),
  };
  addEventListener("keydown", (event) => {
    const scrollsPanel = event.key.startsWith("Arrow") && byId("panel").contains(event.target);
    if (!commands[event.key] || event.ctrlKey || event.metaKey || event.altKey || scrollsPanel) return;
    event.preventDefault();
    commands[event.key]();
  });
}

setUpControls();
setUpLegend();
setUpKeys();
setUpSql();
setUpSearch(graph, actions);
ignoreRepeatedClicks();
addEventListener("popstate", followAddress);
followAddress();
