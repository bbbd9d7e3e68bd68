// Draws a Halite III match. A cell is y * size + x, and a frame's lists are flat:
//   ships: id, owner, cell, cargo, inspired    cells: cell, halite (those that changed)
//   structures: cell, owner (new ones)         wrecks: cell, owner (ships that have just sunk)
// Only the first frame has `size` and the whole map, `halite`.

const SHIP_FIELDS = 5;
const FULL_CARGO = 1000;
const KEYFRAME_TURNS = 25;
const THEMES = {
  light: { poor: [247, 249, 251], rich: [70, 84, 104], edge: "#fff", ink: "#fff", wreck: "#c1121f" },
  dark: { poor: [13, 19, 28], rich: [176, 190, 208], edge: "#0d131c", ink: "#0d131c", wreck: "#ff6b6b" },
};

export function createView({ frames, seats }) {
  const { size } = frames[0];
  const keyframes = [];
  const structures = new Map();
  const running = Int32Array.from(frames[0].halite);
  frames.forEach((frame, turn) => {
    for (const [cell, amount] of rows(frame.cells, 2)) running[cell] = amount;
    for (const [cell, owner] of rows(frame.structures, 2)) {
      if (!structures.has(cell)) structures.set(cell, { owner, turn });
    }
    if (turn % KEYFRAME_TURNS === 0) keyframes.push(running.slice());
  });

  function haliteAt(turn) {
    const halite = keyframes[Math.floor(turn / KEYFRAME_TURNS)].slice();
    for (let past = turn - (turn % KEYFRAME_TURNS) + 1; past <= turn; past++) {
      for (const [cell, amount] of rows(frames[past].cells, 2)) halite[cell] = amount;
    }
    return halite;
  }

  const shipsAt = (turn) => [...rows(frames[turn].ships, SHIP_FIELDS)];
  const place = (cell) => [cell % size, Math.floor(cell / size)];

  function draw(ctx, scene) {
    const theme = scene.dark ? THEMES.dark : THEMES.light;
    const unit = scene.width / size;
    const centre = (cell) => place(cell).map((coordinate) => (coordinate + 0.5) * unit);
    ctx.textAlign = "center";
    ctx.textBaseline = "middle";

    haliteAt(scene.turn).forEach((amount, cell) => {
      const richness = Math.min(amount / FULL_CARGO, 1) ** 0.75;
      ctx.fillStyle = `rgb(${theme.poor.map((poor, i) => Math.round(poor + (theme.rich[i] - poor) * richness))})`;
      const [left, top] = place(cell).map((coordinate) => Math.floor(coordinate * unit));
      ctx.fillRect(left, top, Math.ceil(unit) + 1, Math.ceil(unit) + 1);
    });

    for (const [cell, { owner, turn }] of structures) {
      if (turn <= scene.turn) drawStructure(ctx, scene, theme, centre(cell), unit * (turn ? 0.62 : 0.8), owner);
    }

    const earlier = new Map(shipsAt(Math.max(scene.turn - 1, 0)).map(([id, , cell]) => [id, place(cell)]));
    for (const [id, owner, cell, cargo] of shipsAt(scene.turn)) {
      const from = earlier.get(id) ?? place(cell);
      const at = place(cell).map((to, axis) => {
        const step = ((to - from[axis] + size + 1) % size) - 1; // -1, 0 or 1, across an edge too
        return (to + 0.5 - step * (1 - scene.progress)) * unit;
      });
      drawShip(ctx, scene, theme, at, unit * (0.3 + (0.22 * cargo) / FULL_CARGO), owner, unit);
    }

    ctx.strokeStyle = theme.wreck;
    ctx.lineWidth = Math.max(1.5, unit / 7);
    for (const [cell] of rows(frames[scene.turn].wrecks, 2)) {
      ctx.beginPath();
      ctx.arc(...centre(cell), unit * (0.3 + 0.7 * scene.progress), 0, 2 * Math.PI);
      ctx.stroke();
    }
  }

  function stats(turn) {
    const bySeat = Array.from({ length: seats }, () => ({ ships: 0, cargo: 0, dropoffs: 0 }));
    for (const [, owner, , cargo] of shipsAt(turn)) {
      bySeat[owner].ships += 1;
      bySeat[owner].cargo += cargo;
    }
    for (const built of structures.values()) {
      if (built.turn > 0 && built.turn <= turn) bySeat[built.owner].dropoffs += 1;
    }
    return bySeat;
  }

  function hover(pointerX, pointerY, scene) {
    const [x, y] = [pointerX, pointerY].map((pointer) => Math.floor((pointer / scene.width) * size));
    if (Math.min(x, y) < 0 || Math.max(x, y) >= size) return null;
    const here = y * size + x;
    const built = structures.get(here);
    const parts = [
      built?.turn <= scene.turn
        ? `(${x}, ${y}): ${built.turn ? "dropoff" : "shipyard"} of ${scene.names[built.owner]}`
        : `(${x}, ${y}): ${haliteAt(scene.turn)[here]} halite`,
    ];
    for (const [id, owner, cell, cargo, inspired] of shipsAt(scene.turn)) {
      if (cell === here) parts.push(`ship ${id} of ${scene.names[owner]} with ${cargo}${inspired ? ", inspired" : ""}`);
    }
    return parts.join("; ");
  }

  const legend =
    "Stronger shading is more halite. Squares are shipyards and dropoffs, the small shapes are ships " +
    "(one shape a seat, larger when loaded), and a red ring is a collision.";
  return { aspect: 1, turnsPerSecond: 15, openingSteps: 1, hidden: false, draw, stats, hover, legend };
}

function* rows(flat, width) {
  for (let at = 0; at < flat.length; at += width) yield flat.slice(at, at + width);
}

function drawStructure(ctx, scene, theme, [x, y], reach, owner) {
  const half = Math.max(reach, 6);
  ctx.fillStyle = scene.colors[owner];
  ctx.strokeStyle = theme.edge;
  ctx.lineWidth = 1.5;
  ctx.fillRect(x - half, y - half, 2 * half, 2 * half);
  ctx.strokeRect(x - half, y - half, 2 * half, 2 * half);
  ctx.fillStyle = theme.ink;
  ctx.font = `bold ${Math.round(half * 1.5)}px system-ui, sans-serif`;
  ctx.fillText(scene.labels[owner], x, y + 1);
}

// Ships are too small for a label on a large map, so each seat has a shape: [corners, first corner's angle].
const SHAPES = [[16, 0], [4, 0], [3, -Math.PI / 2], [3, Math.PI / 2]];

function drawShip(ctx, scene, theme, [x, y], radius, owner, unit) {
  const [corners, firstAngle] = SHAPES[owner];
  const reach = radius * (1 + 1 / corners);
  ctx.beginPath();
  for (let corner = 0; corner < corners; corner++) {
    const angle = firstAngle + (2 * Math.PI * corner) / corners;
    ctx.lineTo(x + reach * Math.cos(angle), y + reach * Math.sin(angle));
  }
  ctx.closePath();
  ctx.strokeStyle = theme.edge;
  ctx.lineWidth = unit / 7;
  ctx.stroke();
  ctx.fillStyle = scene.colors[owner];
  ctx.fill();
}
