// A layered layout. It places boxes and routes links, and knows nothing of tables or of the document.
//
// A *layer* is a column of the drawing, and an *island* a group of connected boxes. A link crosses a layer in a *lane*,
// which has a *track* for each height at which links leave their box. An *item* is a box or a lane, and a *tie* draws
// an item towards one in the next layer.

const LAYER_GAP = 104;
const WIDEST_LAYER_GAP = 260;
const TRACK_PITCH = 4;
const ISLAND_GAP = 40;
const SWEEPS = 12;

/**
 * Gives each box `{height}` an `x`, a `y` and a `width`, and each link `{from, fromOffset, to, toOffset}` its
 * `points`. Returns the size of the drawing.
 */
function layOut(boxes, links, { boxWidth, boxGap }) {
  for (const box of boxes) Object.assign(box, { before: new Set(), after: new Set(), lanes: new Map() });
  const sorted = sortTopologically(boxes, links);
  const rank = new Map(sorted.map((box, at) => [box, at]));
  for (const { from, to } of links) {
    if (from === to) continue;
    const [first, second] = rank.get(from) < rank.get(to) ? [from, to] : [to, from];
    first.after.add(second);
    second.before.add(first);
  }
  assignLayers(sorted);

  const islands = findIslands(sorted);
  const linksByIsland = groupBy(links, (link) => link.from.island);
  let top = 0;
  for (const island of islands.filter((each) => each.length > 1)) {
    const layers = buildLayers(island, linksByIsland.get(island));
    reduceCrossings(layers);
    top = placeVertically(layers, top, boxGap) + ISLAND_GAP;
  }
  // The links of a tall drawing are steep, and need more room to be told apart.
  const pitch = boxWidth + Math.round(Math.min(Math.max(LAYER_GAP, top / 7), WIDEST_LAYER_GAP));
  const lanes = boxes.flatMap((box) => [...box.lanes.values()]);
  for (const item of [...boxes, ...lanes]) Object.assign(item, { x: item.layer * pitch, width: boxWidth });
  placeInGrid(islands.filter((each) => each.length === 1).flat(), boxes, top, pitch, boxGap);
  links.forEach(route);
  return {
    width: largest(boxes, (box) => box.x + box.width),
    height: largest([...boxes, ...lanes], (item) => item.y + item.height),
  };
}

function largest(items, valueOf, least = 0) {
  return items.reduce((most, item) => Math.max(most, valueOf(item)), least);
}

function mean(items, valueOf) {
  return items.reduce((sum, item) => sum + valueOf(item), 0) / items.length;
}

/** Reverse postorder, in which only the links that close a cycle point backwards. */
function sortTopologically(boxes, links) {
  const linksFrom = groupBy(links, (link) => link.from);
  const targets = new Set(links.map((link) => link.to));
  const seen = new Set();
  const finished = [];
  const visit = (box) => {
    if (seen.has(box)) return;
    seen.add(box);
    for (const link of linksFrom.get(box) ?? []) visit(link.to);
    finished.push(box);
  };
  [...boxes.filter((box) => !targets.has(box)), ...boxes].forEach(visit);
  return finished.reverse();
}

function assignLayers(sorted) {
  for (const box of sorted) box.layer = largest([...box.before], (earlier) => earlier.layer + 1);
  // Moving a box up to its readers shortens the links, unless it has more inputs than readers.
  for (const box of [...sorted].reverse()) {
    if (box.after.size <= box.before.size) continue;
    box.layer = Math.min(...[...box.after].map((later) => later.layer)) - 1;
  }
}

/** The groups of connected boxes, largest first. */
function findIslands(sorted) {
  const islands = [];
  for (const box of [...sorted].reverse()) {
    if (box.island) continue;
    const island = [...reachable(box, (each) => [...each.before, ...each.after])];
    for (const member of island) member.island = island;
    islands.push(island);
  }
  return islands.sort((a, b) => b.length - a.length);
}

/** The layers in which a link needs a lane. One that runs back must also get past its own two boxes. */
function crossedLayers(from, to) {
  if (from === to) return [];
  const [first, step] = from.layer < to.layer ? [from.layer + 1, 1] : [from.layer, -1];
  return Array.from({ length: Math.abs(to.layer - from.layer) - step }, (_, at) => first + at * step);
}

/** Long links from one box share a lane in each layer they cross, which keeps a much-read table tidy. */
function buildLayers(island, links) {
  const layers = Array.from({ length: largest(island, (box) => box.layer) + 1 }, () => []);
  const add = (item) => {
    layers[item.layer].push(Object.assign(item, { left: [], right: [] }));
    return item;
  };
  const join = (left, leftOffset, right, rightOffset) => {
    if (left.right.some((tie) => tie.item === right)) return;
    left.right.push({ item: right, shift: rightOffset - leftOffset });
    right.left.push({ item: left, shift: leftOffset - rightOffset });
  };
  island.forEach(add);
  for (const { from, fromOffset, to, toOffset } of links) {
    if (from === to) continue;
    const lanes = crossedLayers(from, to).map((layer) => {
      const lane = entryOf(from.lanes, layer, () => add({ layer, tracks: [] }));
      lane.tracks = [...new Set([...lane.tracks, fromOffset])].sort((a, b) => a - b);
      lane.height = (lane.tracks.length - 1) * TRACK_PITCH;
      return lane;
    });
    if (from.layer < to.layer) {
      const offsetOf = (item) => (item === from ? fromOffset : item === to ? toOffset : 0);
      [from, ...lanes].forEach((left, at) => {
        const right = lanes[at] ?? to;
        join(left, offsetOf(left), right, offsetOf(right));
      });
    } else {
      lanes.slice(1).forEach((left, at) => join(left, 0, lanes[at], 0));
      join(lanes[1], 0, from, 0);
      join(to, 0, lanes.at(-2), 0);
    }
  }
  return layers;
}

/** Sorts each layer by where its neighbours are, back and forth, and keeps the best order seen. */
function reduceCrossings(layers) {
  const number = (layer) => layer.forEach((item, at) => (item.order = (at + 0.5) / layer.length));
  layers.forEach(number);
  let best = { crossings: Infinity };
  for (let sweep = 0; sweep < 2 * SWEEPS && best.crossings > 0; sweep++) {
    const [side, inTurn] = sweep % 2 ? ["right", [...layers].reverse()] : ["left", layers];
    for (const layer of inTurn) {
      for (const item of layer) {
        const ties = item[side].length ? item[side] : [...item.left, ...item.right];
        // The shift breaks ties between neighbours of one box by the height at which they meet it.
        if (ties.length) item.order = mean(ties, (tie) => tie.item.order + tie.shift * 1e-6);
      }
      number(layer.sort((a, b) => a.order - b.order));
    }
    const crossings = layers.reduce((sum, layer) => sum + countCrossings(layer), 0);
    if (crossings < best.crossings) best = { crossings, layers: layers.map((layer) => [...layer]) };
  }
  best.layers.forEach((layer, at) => (layers[at] = layer));
}

function countCrossings(layer) {
  const earlierEnds = [];
  let crossings = 0;
  for (const item of layer) {
    const ends = item.right.map((tie) => tie.item.order);
    for (const end of ends) for (const earlier of earlierEnds) if (earlier > end) crossings++;
    earlierEnds.push(...ends);
  }
  return crossings;
}

/** Draws each item towards its neighbours without changing the order. Returns the bottom. */
function placeVertically(layers, top, boxGap) {
  for (const layer of layers) pack(layer, () => 0, boxGap);
  const levelWithNeighbours = (item) => {
    const ties = [...item.left, ...item.right];
    return ties.length ? mean(ties, (tie) => tie.item.y + tie.shift) : item.y;
  };
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (const layer of sweep % 2 ? [...layers].reverse() : layers) pack(layer, levelWithNeighbours, boxGap);
  }
  const items = layers.flat();
  const shift = top + largest(items, (item) => -item.y, -Infinity);
  for (const item of items) item.y = Math.round(item.y + shift);
  return largest(items, (item) => item.y + item.height);
}

/** Items that would overlap move as one block, which sits where its members want to be on average. */
function pack(layer, wantedTop, boxGap) {
  const blocks = [];
  let stacked = 0;
  layer.forEach((item, at) => {
    let block = { members: [{ item, stacked }], shift: wantedTop(item) - stacked };
    stacked += item.height + (item.tracks && layer[at + 1]?.tracks ? 2 * TRACK_PITCH : boxGap);
    while (blocks.length && blocks.at(-1).shift > block.shift) {
      const above = blocks.pop();
      const members = [...above.members, ...block.members];
      const total = above.shift * above.members.length + block.shift * block.members.length;
      block = { members, shift: total / members.length };
    }
    blocks.push(block);
  });
  for (const { members, shift } of blocks) members.forEach((each) => (each.item.y = shift + each.stacked));
}

/** Boxes without links go below the rest. */
function placeInGrid(loners, boxes, top, pitch, boxGap) {
  const across = largest(boxes, (box) => box.layer + 1, Math.ceil(Math.sqrt(loners.length / 3)));
  const bottoms = Array(across).fill(top);
  for (const box of loners) {
    const column = bottoms.indexOf(Math.min(...bottoms));
    Object.assign(box, { x: column * pitch, y: bottoms[column] });
    bottoms[column] += box.height + boxGap;
  }
}

/** A point's `heading` is 1 where the link runs to the right, and -1 where it runs to the left. */
function route(link) {
  const { from, fromOffset, to, toOffset } = link;
  const heading = from.layer < to.layer ? 1 : -1;
  link.points = [{ x: from.x + from.width, y: from.y + fromOffset, heading: 1 }];
  for (const layer of crossedLayers(from, to)) {
    const lane = from.lanes.get(layer);
    const y = lane.y + lane.tracks.indexOf(fromOffset) * TRACK_PITCH;
    const ends = [lane.x, lane.x + lane.width].map((x) => ({ x, y, heading }));
    link.points.push(...(heading > 0 ? ends : ends.reverse()));
  }
  const y = to.y + toOffset;
  link.points.push(from === to ? { x: to.x + to.width, y, heading: -1 } : { x: to.x, y, heading: 1 });
}
