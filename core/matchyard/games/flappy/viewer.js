// Draws a Flappy Bird match. A frame has `bars` as [left, right, height, side] and `birds` as
// [y, v, turns survived, jumps], in the game's units: 1000 by 1000, with y growing upward.

const WORLD = 1000;
const BIRD_X = 500;
const STANDING = 1;
const THEMES = {
  light: { sky: "#e6f2fb", bar: "#4f8f5b", passed: "#b3cfba", edge: "#2f5a38", guide: "#b9cfdf", ink: "#fff" },
  dark: { sky: "#101c28", bar: "#3f7d4c", passed: "#21392c", edge: "#79b886", guide: "#2a4055", ink: "#101c28" },
};

export function createView({ frames, seats }) {
  const { speed } = frames[0];
  const isOut = (seat, turn) => frames[turn].birds[seat][2] < turn;

  function draw(ctx, scene) {
    const theme = scene.dark ? THEMES.dark : THEMES.light;
    const lag = scene.turn ? 1 - scene.progress : 0;
    const toX = (x) => ((x + lag * speed) / WORLD) * scene.width;
    const toY = (y) => (1 - y / WORLD) * scene.height;

    ctx.fillStyle = theme.sky;
    ctx.fillRect(0, 0, scene.width, scene.height);
    ctx.fillStyle = theme.guide;
    ctx.fillRect(scene.width / 2, 0, 1, scene.height);
    for (const [left, right, height, side] of frames[scene.turn].bars) {
      const top = side === STANDING ? toY(height) : 0;
      const box = [toX(left), top, toX(right) - toX(left), (height / WORLD) * scene.height];
      ctx.fillStyle = right < BIRD_X ? theme.passed : theme.bar;
      ctx.strokeStyle = right < BIRD_X ? theme.passed : theme.edge;
      ctx.fillRect(...box);
      ctx.strokeRect(...box);
    }
    for (let seat = seats - 1; seat >= 0; seat--) drawFlight(ctx, scene, seat, theme, toX, toY);
  }

  function drawFlight(ctx, scene, seat, theme, toX, toY) {
    const last = Math.min(scene.turn, frames[scene.turn].birds[seat][2] + 1);
    const first = Math.max(0, scene.turn - BIRD_X / speed - 1);
    if (last < first) return;
    const trail = [];
    for (let turn = first; turn <= last; turn++) {
      const y = Math.min(WORLD, Math.max(0, frames[turn].birds[seat][0]));
      trail.push([toX(BIRD_X - (scene.turn - turn) * speed), toY(y)]);
    }
    if (last === scene.turn && trail.length > 1) {
      const [from, to] = trail.slice(-2);
      trail[trail.length - 1] = from.map((start, axis) => start + (to[axis] - start) * scene.progress);
    }
    ctx.strokeStyle = ctx.fillStyle = scene.colors[seat];
    ctx.lineWidth = 2;
    ctx.beginPath();
    for (const point of trail) ctx.lineTo(...point);
    ctx.stroke();

    // Birds often share a spot, so each one's badge trails a little further behind it.
    const [x, y] = trail.at(-1);
    const radius = Math.max(8, scene.width / 70);
    const badgeX = x - radius * (1.5 + 2.1 * seat);
    const badgeY = Math.min(scene.height - radius, Math.max(radius, y));
    disc(ctx, badgeX, badgeY, radius);
    if (isOut(seat, last)) cross(ctx, x, y, radius * 0.6);
    else disc(ctx, x, y, radius * 0.4);
    ctx.fillStyle = theme.ink;
    ctx.font = `bold ${Math.round(radius * 1.3)}px system-ui, sans-serif`;
    ctx.textAlign = "center";
    ctx.textBaseline = "middle";
    ctx.fillText(scene.labels[seat], badgeX, badgeY + 1);
  }

  function stats(turn) {
    return frames[turn].birds.map(([y, v, survived], seat) =>
      isOut(seat, turn) ? { "out in turn": survived + 1 } : { y, v },
    );
  }

  function hover(pointerX, pointerY, scene) {
    const x = (pointerX / scene.width) * WORLD;
    const y = (1 - pointerY / scene.height) * WORLD;
    const bar = frames[scene.turn].bars.find(
      ([left, right, height, side]) =>
        left <= x && x <= right && (side === STANDING ? y <= height : y >= WORLD - height),
    );
    return bar ? `Bar from x = ${bar[0]} to ${bar[1]}, height ${bar[2]}` : null;
  }

  const legend = "A dot is a bird, with its seat and its path behind it. A cross marks where one went out.";
  return { aspect: 1.5, turnsPerSecond: 500 / speed, hidden: false, draw, stats, hover, legend };
}

function disc(ctx, x, y, radius) {
  ctx.beginPath();
  ctx.arc(x, y, radius, 0, 2 * Math.PI);
  ctx.fill();
}

function cross(ctx, x, y, reach) {
  ctx.lineWidth = 3;
  ctx.beginPath();
  for (const slope of [-1, 1]) {
    ctx.moveTo(x - reach, y - slope * reach);
    ctx.lineTo(x + reach, y + slope * reach);
  }
  ctx.stroke();
}
