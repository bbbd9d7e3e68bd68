// Stands in for a game that has no viewer of its own: shows each frame's values as text.
//
// A game's viewer exports the same `createView({ frames, options, seats })`, which returns:
//   aspect, turnsPerSecond   width over height, and the normal speed
//   draw(ctx, scene)         paints the whole canvas
// and optionally:
//   hidden                   true if seats see different things
//   openingSteps             steps before the first turn, such as an exchange of names
//   stats(turn)              by seat, an object of a few values for the scoreboard
//   hover(x, y, scene)       a line about what is under the pointer
//   legend                   the line to show when nothing is
//
// A scene has:
//   width, height            in CSS pixels
//   turn                     an index into `frames`
//   progress                 how far the animation has come from the frame before, from 0 to 1
//   seat                     the seat whose sight to draw, or null for the whole state
//   dark                     whether the theme is dark
//   colors, labels, names    by seat: a colour, a short mark to draw beside it, and the bot's name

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
