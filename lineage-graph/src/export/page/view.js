// Draws a scene.

const TURN_WIDTH = 36;
const LABEL_SIZE = { width: 76, height: 18 };

function svgElement(tag, attributes, ...children) {
  const made = document.createElementNS(byId("wires").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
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
  const { relation, isOpen, folded } = card;
  const toggle = () => actions.setOpen(relation, !isOpen);
  const label = element("span", relation.dropped ? "name dropped" : "name", ...drawTexts(card.title));
  const title = button("title", () => actions.select(relation), kindIcon(relation), label);
  buttons.set(relation, title);
  const fold = button("fold", toggle, `${relation.columns.length}${relation.open ? "+" : ""}`);
  fold.setAttribute("aria-expanded", isOpen);
  const gapMark = button("gap-mark", () => actions.select(relation), "!");
  const header = element(
    "header",
    "",
    titled(relation.name, title),
    tagMark(card.tagged),
    relation.gaps.length > 0 && titled(relation.gaps.map((gap) => gap.message).join("\n"), gapMark),
    relation.kind !== "routine" && titled(isOpen ? "Hide the columns" : "Show the columns", fold),
  );
  header.style.height = `${card.headerHeight}px`;
  const drawLine = ({ node, target, light, texts, height }) => {
    const role = node.isRows ? "rows" : node.name === WILDCARD ? "unknown" : "";
    const name = element("span", "name", ...drawTexts(texts));
    const line = button(`column ${role} ${light}`, () => actions.select(relation, target), name, tagMark([target]));
    line.style.height = `${height}px`;
    line.setAttribute("aria-label", texts.join(""));
    buttons.set(node, line);
    return line;
  };
  const reached = folded.reachedCount > 0 && element("b", "", `, ${folded.reachedCount} reached`);
  const drawMore = (side, hidden, noun) => {
    const more = button(`more ${side}`, () => actions.reveal(relation, hidden), `+${hidden.length}`);
    return hidden.length > 0 && titled(`Show ${counted(hidden.length, `more ${noun}`)}`, more);
  };
  const drawn = element(
    "section",
    `card ${card.light} ${relation.gaps.length ? "has-gap" : ""}`,
    header,
    ...card.lines.map(drawLine),
    folded.count > 0 && button("folded", toggle, counted(folded.count, "more column"), reached),
    drawMore("inputs", card.hiddenInputs, "input"),
    drawMore("readers", card.hiddenReaders, "reader"),
  );
  drawn.setAttribute("aria-label", relation.name);
  const [left, top, width, height] = [card.x, card.y, card.width, card.height].map((size) => `${size}px`);
  Object.assign(drawn.style, { left, top, width, height });
  return drawn;
}

function drawTexts(texts) {
  return texts.map((text) => element("span", "", text));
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
  const arrow = ({ x, y }, heading) => `M${x} ${y}l${-6 * heading} -3.5v7z`;
  const styles = [wire.light, wire.refresh?.class, wire.decidesRows && "rows", wire.uncertain && "uncertain"];
  return svgElement(
    "g",
    { class: ["wire", ...styles].filter(Boolean).join(" ") },
    svgElement("path", { class: "line", d: `M${start.x} ${start.y}${curves.join("")}` }),
    svgElement("path", { class: "arrow", d: arrow(end, end.heading) + (wire.isTwoWay ? arrow(start, -1) : "") }),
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
    const [start] = wire.points;
    // A loop is too short to hold its label.
    const places =
      wire.from === wire.to
        ? [1, -1, 2].map((lines) => ({ x: start.x + width / 2 + 4, y: start.y - lines * (height + 2) }))
        : [0.5, 0.4, 0.6, 0.3, 0.7].map((t) => pointOnCurve(curvesOf(wire).at(-1), t));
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
