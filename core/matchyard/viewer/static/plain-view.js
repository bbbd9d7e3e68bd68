// Stands in for a game that has no viewer of its own: shows each frame's values as text.

const LINE_HEIGHT = 20;

export function createView({ frames }) {
  return {
    aspect: 2,
    turnsPerSecond: 4,
    hidden: false,
    legend: "This game has no drawing of its own, so its state is shown as text.",
    draw(ctx, { width, height, turn, dark }) {
      ctx.clearRect(0, 0, width, height);
      ctx.fillStyle = dark ? "#e6e9ef" : "#1a2130";
      ctx.font = "14px ui-monospace, monospace";
      Object.entries(frames[turn]).forEach(([name, value], row) => {
        ctx.fillText(`${name}: ${JSON.stringify(value)}`, 8, (row + 1) * LINE_HEIGHT);
      });
    },
  };
}
