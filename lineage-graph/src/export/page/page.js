// The page's state and what changes it. Every change draws the scene anew.

const KEY_PAN = 80;

const graph = readGraph(JSON.parse(byId("data").textContent));
const camera = new Camera(byId("canvas"), byId("world"));
const state = {
  /** `{relation, node}`, where the node is null if the whole relation is selected. */
  selection: null,
  /** The relation that stays in view, and whose neighbourhood is drawn when the graph is too large. */
  centre: bestConnected(graph.relations),
  /** Relations that were asked for beyond the neighbourhood. */
  revealed: new Set(),
  /** Cards that were opened or folded by hand. */
  opened: new Map(),
  showRows: false,
  showRefresh: false,
  showGaps: false,
  hideUnrelated: graph.relations.length > SMALL_GRAPH,
};
let scene;
let buttons;

const actions = {
  select(relation, node = null) {
    const isCrowded = state.hideUnrelated || graph.relations.length > LARGE_GRAPH;
    setSelection(relation, node);
    const hadFocus = document.activeElement.matches(":focus-visible");
    if (isCrowded || byId("panel").hidden) redrawAndFrame();
    else redrawAround(relation);
    if (hadFocus) buttons.get(node ?? relation).focus();
  },
  jumpTo(relation, node = null) {
    setSelection(relation, node);
    redrawAndFrame();
  },
  close() {
    if (state.showGaps) state.showGaps = false;
    else if (state.selection) state.selection = null;
    else return;
    redrawAndFrame();
  },
  setOpen(relation, isOpen) {
    state.opened.set(relation, isOpen);
    redrawAround(relation);
    buttons.get(relation).parentElement.querySelector(".fold").focus();
  },
  reveal(relation, hidden) {
    hidden.slice(0, NEIGHBOURHOOD).forEach((each) => state.revealed.add(each));
    redrawAround(relation);
  },
};

function bestConnected(relations) {
  const degree = (relation) => relation.inputs.size + relation.readers.size;
  return relations.reduce((best, each) => (degree(each) > degree(best) ? each : best), relations[0]);
}

function setSelection(relation, node) {
  // A card that was opened to pick a column folds again, so that it does not swamp that column's lineage.
  if (node && state.hideUnrelated) state.opened.clear();
  state.revealed.clear();
  Object.assign(state, { selection: { relation, node }, centre: relation, showGaps: false });
}

function redraw() {
  const lineage = state.selection && lineageOf(state.selection, state.showRows);
  scene = buildScene(graph, state, lineage);
  buttons = drawScene(scene, actions);
  drawPanel(graph, state, lineage, actions);
  byId("status").textContent = describeScene(lineage);
  document.body.classList.toggle("refresh", state.showRefresh);
}

function redrawAndFrame() {
  redraw();
  const card = scene.cards.get(state.centre);
  const offset = card?.offsets.get(state.selection?.node) ?? 0;
  camera.fit(scene, card && { x: card.x + CARD_WIDTH / 2, y: card.y + offset });
}

/** Keeps a card where it is on screen while the others move. */
function redrawAround(relation) {
  const before = scene.cards.get(relation);
  redraw();
  const after = scene.cards.get(relation);
  camera.panBy((before.x - after.x) * camera.scale, (before.y - after.y) * camera.scale);
}

function describeScene(lineage) {
  const [shown, all] = [scene.cards.size, counted(graph.relations.length, "table")];
  if (shown === graph.relations.length) return lineage ? all : `${all}. Click a table or a column.`;
  if (!isIsolated(state)) return `${shown} of ${all}, around ${state.centre.label}. Search to go elsewhere.`;
  if (shown >= lineage.relations.size) return `${shown} of ${all}. Esc goes back.`;
  return `The nearest ${shown} of ${counted(lineage.relations.size, "table")} in this lineage.`;
}

function setUpControls() {
  const switches = { showRows: "show-rows", showRefresh: "show-refresh", hideUnrelated: "hide-unrelated" };
  for (const [setting, id] of Object.entries(switches)) {
    byId(id).checked = state[setting];
    byId(id).addEventListener("change", () => {
      state[setting] = byId(id).checked;
      state.revealed.clear();
      redrawAndFrame();
    });
  }
  byId("show-refresh").parentElement.hidden = !graph.hasRefresh;
  byId("empty").hidden = graph.relations.length > 0;
  for (const id of ["status", "legend", "zoom"]) byId(id).hidden = graph.relations.length === 0;
  byId("gaps").hidden = graph.gaps.length === 0;
  byId("gaps").textContent = counted(graph.gaps.length, "gap");
  byId("gaps").addEventListener("click", () => {
    state.showGaps = !state.showGaps;
    redrawAndFrame();
  });
  byId("zoom-in").addEventListener("click", () => camera.zoomBy(ZOOM_STEP));
  byId("zoom-out").addEventListener("click", () => camera.zoomBy(1 / ZOOM_STEP));
  byId("zoom-fit").addEventListener("click", () => camera.fit(scene));
  byId("canvas").addEventListener("click", ({ target }) => target === byId("canvas") && actions.close());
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
setUpKeys();
setUpSearch(graph, actions);
redrawAndFrame();
