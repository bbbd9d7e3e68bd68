// Draws a Seabed Security match. A frame has `creatures` as [x, y, vx, vy] (twelve fish, then the
// monsters) and `drones` (seat 0's two first). `present`, `visible`, `saved` and `scans` are bit sets.

const WORLD = 10000;
const FISH = 12;
const FIRST_ID = 4;
const SAVE_DEPTH = 500;
const HIT_RADIUS = 500;
const TRAIL_TURNS = 8;
const MARGIN = 0.03;
const PANEL = 0.1;
const FISH_COLOURS = ["#ee6fb5", "#f0c93a", "#3fbf7f", "#a08cff"];
const COLOUR_NAMES = ["pink", "yellow", "green", "violet"];
const THEMES = {
  light: { sky: "#fbfdfe", bands: ["#e3f2fa", "#cfe6f4", "#bad8ec", "#a6c9e2"], ink: "#1d3345", mark: "#fff", monster: "#a3182b" },
  dark: { sky: "#1b2631", bands: ["#173650", "#122c43", "#0e2235", "#091827"], ink: "#d5e4f0", mark: "#0b1620", monster: "#ff6b78" },
};

const has = (set, index) => ((set >> index) & 1) === 1;
const typeOf = (fish) => (fish >> 1) % 3;
const colourOf = (fish) => (fish & 1) + (fish < 6 ? 0 : 2);
const count = (set) => [...set.toString(2)].filter((bit) => bit === "1").length;
const carried = (frame, seat) => frame.drones[2 * seat].scans | frame.drones[2 * seat + 1].scans;

export function createView({ frames }) {
  function draw(ctx, scene) {
    const theme = scene.dark ? THEMES.dark : THEMES.light;
    const frame = frames[scene.turn];
    const map = projection(scene);
    ctx.textAlign = "center";
    ctx.textBaseline = "middle";
    drawWater(ctx, scene, theme, map);
    frame.drones.forEach((_, index) => drawLight(ctx, scene, map, index));
    for (const index of shownCreatures(scene)) {
      const [x, y] = map.point(creatureAt(scene, index));
      const [, , vx, vy] = frame.creatures[index];
      line(ctx, theme.ink, [[x, y], [x + 2 * vx * map.scale, y + 2 * vy * map.scale]]);
      if (index < FISH) drawFish(ctx, index, x, y, map.unit, theme.ink, true);
      else drawMonster(ctx, x, y, HIT_RADIUS * map.scale, theme);
    }
    frame.drones.forEach((_, index) => drawDrone(ctx, scene, theme, map, index));
    for (const seat of [0, 1]) drawScans(ctx, scene, theme, frame, seat);
  }

  function between(scene, position) {
    const [from, to] = [position(frames[Math.max(scene.turn - 1, 0)]), position(frames[scene.turn])];
    return [0, 1].map((axis) => from[axis] + (to[axis] - from[axis]) * scene.progress);
  }

  const creatureAt = (scene, index) => between(scene, (frame) => frame.creatures[index]);
  const droneAt = (scene, index) => between(scene, ({ drones }) => [drones[index].x, drones[index].y]);

  function shownCreatures(scene) {
    const frame = frames[scene.turn];
    const shown = scene.seat === null ? frame.present : frame.visible[scene.seat];
    return [...frame.creatures.keys()].filter((index) => has(shown, index));
  }

  function drawLight(ctx, scene, map, index) {
    const drone = frames[scene.turn].drones[index];
    if (drone.emergency || (scene.seat !== null && scene.seat !== index >> 1)) return;
    ctx.globalAlpha = drone.lit ? 0.22 : 0.14;
    ctx.fillStyle = scene.colors[index >> 1];
    circle(ctx, ...map.point(droneAt(scene, index)), (drone.lit ? 2000 : 800) * map.scale);
    ctx.fill();
    if (scene.seat !== null) {
      // The radar tells on which side of these two lines each creature is.
      const [x, y] = droneAt(scene, index);
      ctx.globalAlpha = 0.4;
      line(ctx, ctx.fillStyle, [map.point([x, 0]), map.point([x, WORLD])]);
      line(ctx, ctx.fillStyle, [map.point([0, y]), map.point([WORLD, y])]);
    }
    ctx.globalAlpha = 1;
  }

  function drawDrone(ctx, scene, theme, map, index) {
    const drone = frames[scene.turn].drones[index];
    const colour = scene.colors[index >> 1];
    const [x, y] = map.point(droneAt(scene, index));
    const past = frames.slice(Math.max(0, scene.turn - TRAIL_TURNS), scene.turn);
    line(ctx, colour, [...past.map(({ drones }) => map.point([drones[index].x, drones[index].y])), [x, y]]);
    const radius = 1.3 * map.unit;
    ctx.fillStyle = drone.emergency ? theme.monster : colour;
    circle(ctx, x, y, radius);
    ctx.fill();
    ctx.fillRect(x - radius, y + radius + 2, (2 * radius * drone.battery) / 30, 3);
    ctx.fillStyle = theme.mark;
    ctx.font = `bold ${1.4 * radius}px system-ui, sans-serif`;
    ctx.fillText(scene.labels[index >> 1] + (drone.emergency ? "!" : ""), x, y + 1);
  }

  function hover(x, y, scene) {
    const map = projection(scene);
    const frame = frames[scene.turn];
    const isUnder = (position) => Math.hypot(...map.point(position).map((at, axis) => at - [x, y][axis])) < 2 * map.unit;
    const drone = frame.drones.find((one) => isUnder([one.x, one.y]));
    if (drone) return `Drone ${drone.id} at ${drone.x}, ${drone.y}: battery ${drone.battery}, ${count(drone.scans)} scans`;
    const index = shownCreatures(scene).find((one) => isUnder(frame.creatures[one]));
    if (index === undefined) return null;
    const [atX, atY, vx, vy] = frame.creatures[index];
    const kind = index < FISH ? `Fish ${index + FIRST_ID} (${COLOUR_NAMES[colourOf(index)]}, type ${typeOf(index)})` : `Monster ${index + FIRST_ID}`;
    return `${kind} at ${atX}, ${atY}, moving ${vx}, ${vy}`;
  }

  return {
    aspect: 1 / (1 + PANEL),
    turnsPerSecond: 3,
    hidden: true,
    draw,
    hover,
    stats: (turn) => [0, 1].map((seat) => ({ saved: count(frames[turn].saved[seat]), carried: count(carried(frames[turn], seat)) })),
    legend:
      "Numbered discs are drones, with their light and battery. Fish are circles, triangles and squares by depth; " +
      "stars are monsters. Below, each seat's scans: filled when saved, outlined while carried.",
  };
}

function projection({ width }) {
  const scale = (width * (1 - 2 * MARGIN)) / WORLD;
  return { scale, unit: Math.max(5, width / 80), point: ([x, y]) => [width * MARGIN + x * scale, width * MARGIN + y * scale] };
}

function drawWater(ctx, scene, theme, map) {
  ctx.fillStyle = theme.sky;
  ctx.fillRect(0, 0, scene.width, scene.height);
  theme.bands.forEach((colour, band) => {
    ctx.fillStyle = colour;
    ctx.fillRect(...map.point([0, (band * WORLD) / 4]), WORLD * map.scale, (WORLD / 4) * map.scale + 1);
  });
  ctx.setLineDash([4, 6]);
  line(ctx, theme.ink, [map.point([0, SAVE_DEPTH]), map.point([WORLD, SAVE_DEPTH])]);
  ctx.setLineDash([]);
}

function drawScans(ctx, scene, theme, frame, seat) {
  const step = scene.width / 30;
  const [left, y] = [scene.width * (MARGIN + seat / 2) + step / 2, scene.width * (1 + PANEL / 3)];
  ctx.fillStyle = scene.colors[seat];
  ctx.font = `bold ${Math.max(12, step)}px system-ui, sans-serif`;
  ctx.fillText(scene.labels[seat], left, y);
  for (let fish = 0; fish < FISH; fish++) {
    const saved = has(frame.saved[seat], fish);
    const held = saved || has(carried(frame, seat), fish);
    ctx.globalAlpha = held ? 1 : 0.2;
    const x = left + step * (1 + 4 * typeOf(fish) + colourOf(fish));
    drawFish(ctx, fish, x, y, step * 0.36, held && !saved ? FISH_COLOURS[colourOf(fish)] : theme.ink, saved);
  }
  ctx.globalAlpha = 1;
}

function drawFish(ctx, fish, x, y, radius, outline, filled) {
  const corners = [24, 3, 4][typeOf(fish)];
  polygon(ctx, x, y, corners, () => radius * (corners < 5 ? 1.2 : 1));
  ctx.fillStyle = FISH_COLOURS[colourOf(fish)];
  ctx.strokeStyle = outline;
  ctx.lineWidth = filled ? 1 : 2;
  if (filled) ctx.fill();
  ctx.stroke();
}

function drawMonster(ctx, x, y, reach, theme) {
  ctx.fillStyle = ctx.strokeStyle = theme.monster;
  circle(ctx, x, y, reach);
  ctx.stroke();
  polygon(ctx, x, y, 16, (corner) => reach * (corner % 2 ? 0.25 : 0.55));
  ctx.fill();
}

function polygon(ctx, x, y, corners, radiusAt) {
  ctx.beginPath();
  for (let corner = 0; corner < corners; corner++) {
    const angle = ((2 * corner + 1) * Math.PI) / corners;
    ctx.lineTo(x + radiusAt(corner) * Math.sin(angle), y + radiusAt(corner) * Math.cos(angle));
  }
  ctx.closePath();
}

function circle(ctx, x, y, radius) {
  ctx.beginPath();
  ctx.arc(x, y, radius, 0, 2 * Math.PI);
}

function line(ctx, colour, points) {
  ctx.strokeStyle = colour;
  ctx.lineWidth = 1;
  ctx.beginPath();
  for (const point of points) ctx.lineTo(...point);
  ctx.stroke();
}
