// Draws a scene. Names and SQL reach the document only as text, through `element` and attributes.

const KIND_NAMES = {
  table: "table",
  view: "view",
  materialized_view: "materialized view",
  external: "external",
  query: "query",
  temporary: "temporary table",
};
const KIND_LETTERS = { temporary: "t", external: "E", materialized_view: "M", query: "Q", view: "V" };
const TURN_WIDTH = 36;
const LABEL_SIZE = { width: 76, height: 18 };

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

function svgElement(tag, attributes, ...children) {
  const made = document.createElementNS(byId("wires").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

function kindName(relation) {
  return `${relation.dropped ? "dropped " : ""}${KIND_NAMES[relation.kind] ?? relation.kind}`;
}

function kindIcon(relation) {
  const letter = KIND_LETTERS[relation.kind] ?? "T";
  return titled(kindName(relation), element("span", `icon ${relation.kind}`, letter));
}

/** Returns the button of each relation and node, for the keyboard's focus to return to. */
function drawScene(scene, actions) {
  const buttons = new Map();
  const drawnWires = new Map(scene.wires.map((wire) => [wire, drawWire(wire)]));
  const drawHoverableCard = (card) => {
    const drawn = drawCard(card, actions, buttons);
    const markWires = (isHovered) => {
      const own = scene.wires.filter((wire) => wire.from === card || wire.to === card);
      for (const wire of own) drawnWires.get(wire).classList.toggle("hovered", isHovered);
    };
    drawn.addEventListener("pointerenter", () => markWires(true));
    drawn.addEventListener("pointerleave", () => markWires(false));
    return drawn;
  };
  byId("cards").replaceChildren(...[...scene.cards.values()].map(drawHoverableCard));
  const isLit = (wire) => wire.light === "upstream" || wire.light === "downstream";
  const layer = (wires) => {
    const group = svgElement("g", {});
    for (const wire of wires) group.append(drawnWires.get(wire));
    return group;
  };
  byId("wires").replaceChildren(
    layer(scene.wires.filter((wire) => !isLit(wire))),
    layer(scene.wires.filter(isLit)),
    ...drawRefreshLabels(scene.wires.filter((wire) => wire.refresh)),
  );
  return buttons;
}

function drawCard(card, actions, buttons) {
  const { relation, isOpen, foldedCount } = card;
  const toggle = () => actions.setOpen(relation, !isOpen);
  const label = element("span", relation.dropped ? "name dropped" : "name", relation.label);
  const title = button("title", () => actions.select(relation), kindIcon(relation), label);
  const fold = button("fold", toggle, `${relation.columns.length}${relation.open ? "+" : ""}`);
  fold.setAttribute("aria-expanded", isOpen);
  buttons.set(relation, title);
  const gapMark = button("gap-mark", () => actions.select(relation), "!");
  const drawLine = ({ node, light }) => {
    const isUnknown = node.name === WILDCARD;
    const text = node.isRows ? "rows" : isUnknown ? "* unknown columns" : node.name;
    const role = node.isRows ? "rows" : isUnknown ? "unknown" : "";
    buttons.set(node, button(`column ${role} ${light}`, () => actions.select(relation, node), text));
    return titled(text, buttons.get(node));
  };
  const drawMore = (side, hidden, noun) => {
    const more = button(`more ${side}`, () => actions.reveal(relation, hidden), `+${hidden.length}`);
    return hidden.length > 0 && titled(`Show ${counted(hidden.length, `more ${noun}`)}`, more);
  };
  const drawn = element(
    "section",
    `card ${card.light} ${relation.gaps.length ? "has-gap" : ""}`,
    element(
      "header",
      "",
      titled(relation.name, title),
      relation.gaps.length > 0 && titled(relation.gaps.map((gap) => gap.message).join("\n"), gapMark),
      titled(isOpen ? "Hide the columns" : "Show the columns", fold),
    ),
    ...card.lines.map(drawLine),
    foldedCount > 0 && button("folded", toggle, counted(foldedCount, "more column")),
    drawMore("inputs", card.hiddenInputs, "input"),
    drawMore("readers", card.hiddenReaders, "reader"),
  );
  drawn.setAttribute("aria-label", relation.name);
  const [left, top, width, height] = [card.x, card.y, CARD_WIDTH, card.height].map((size) => `${size}px`);
  Object.assign(drawn.style, { left, top, width, height });
  return drawn;
}

/** The four control points of each curve of a wire. */
function curvesOf({ points }) {
  return points.slice(1).map((end, at) => {
    const start = points[at];
    const pull = Math.abs(end.x - start.x) / 2 || TURN_WIDTH;
    // A loop that ends where it starts would otherwise be flat.
    const bow = start.x === end.x && start.y === end.y ? TURN_WIDTH / 2 : 0;
    const departure = { x: start.x + start.heading * pull, y: start.y - bow };
    return [start, departure, { x: end.x - end.heading * pull, y: end.y + bow }, end];
  });
}

function drawWire(wire) {
  const [start, end] = [wire.points[0], wire.points.at(-1)];
  const curves = curvesOf(wire).map(([, ...points]) => `C${points.map(({ x, y }) => `${x} ${y}`).join(" ")}`);
  const styles = [wire.light, wire.refresh?.class, wire.decidesRows && "rows", wire.uncertain && "uncertain"];
  return svgElement(
    "g",
    { class: ["wire", ...styles].filter(Boolean).join(" ") },
    svgElement("path", { class: "line", d: `M${start.x} ${start.y}${curves.join("")}` }),
    svgElement("path", { class: "arrow", d: `M${end.x} ${end.y}l${-6 * end.heading} -3.5v7z` }),
  );
}

function pointOnCurve(curve, t) {
  const weights = [(1 - t) ** 3, 3 * (1 - t) ** 2 * t, 3 * (1 - t) * t ** 2, t ** 3];
  const along = (axis) => curve.reduce((sum, point, at) => sum + point[axis] * weights[at], 0);
  return { x: along("x"), y: along("y") };
}

/** Each label sits on its wire's last curve, which no other wire shares, and slides along it to find room. */
function drawRefreshLabels(wires) {
  const { width, height } = LABEL_SIZE;
  const taken = [];
  const isFree = ({ x, y }) => taken.every((at) => Math.abs(at.x - x) > width || Math.abs(at.y - y) > height);
  return wires.map((wire) => {
    const places = [0.5, 0.4, 0.6, 0.3, 0.7].map((t) => pointOnCurve(curvesOf(wire).at(-1), t));
    const place = places.find(isFree) ?? places[0];
    taken.push(place);
    return svgElement(
      "g",
      { class: `label ${wire.refresh.class} ${wire.light}`, transform: `translate(${place.x} ${place.y})` },
      svgElement("title", {}, wire.refresh.reasons.join("\n")),
      svgElement("rect", { x: -width / 2, y: -height / 2, width, height, rx: height / 2 }),
      svgElement("text", {}, wire.refresh.class),
    );
  });
}
