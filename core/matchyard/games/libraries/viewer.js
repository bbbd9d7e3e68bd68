// Shows a library's own drawing of each frame, which is a picture or text, and each seat's last action by name.

const CHARACTER_WIDTH = 0.61; // Of the font's size
const LINE_HEIGHT = 1.25;
const LARGEST_FONT = 30;
const READABLE_FONT = 11;
const LONGEST_LINE = 100;
const MARGIN = 12;
const CAPTION_HEIGHT = 26;

export function createView({ frames, options }) {
  const hands = options["match.hands"];
  const opening = options["match.opening_moves"];
  const drawings = frames.flatMap((frame) => (frame.last_hand ? [frame.last_hand, frame] : [frame]));
  for (const drawing of drawings) drawing.lines = wrap(drawing.text ?? "");
  const whole = extentOf(drawings);
  let drawn = 0;

  function drawText(ctx, lines, box) {
    // One size for the whole match, so that the board does not jump, unless that would be too small to read.
    const steady = fontFor(whole, box) >= READABLE_FONT;
    if (!steady) lines = inColumns(lines, box);
    const { columns, rows } = steady ? whole : extentOf([{ lines }]);
    const size = Math.min(steady ? LARGEST_FONT : READABLE_FONT + 3, fontFor({ columns, rows }, box));
    const left = box.left + (box.width - columns * size * CHARACTER_WIDTH) / 2;
    const top = box.top + (box.height - rows * size * LINE_HEIGHT) / 2;
    ctx.font = `${size}px ui-monospace, monospace`;
    lines.forEach((line, row) => ctx.fillText(line, left, top + row * size * LINE_HEIGHT));
  }

  function paint(ctx, { width, height, dark }, panels, bitmaps) {
    ctx.clearRect(0, 0, width, height);
    ctx.fillStyle = dark ? "#e6e9ef" : "#1a2130";
    ctx.textBaseline = "top";
    panels.forEach(({ caption, drawing }, index) => {
      const share = width / panels.length;
      const top = MARGIN + (caption ? CAPTION_HEIGHT : 0);
      const box = { left: index * share + MARGIN, top, width: share - 2 * MARGIN, height: height - top - MARGIN };
      ctx.font = "600 14px system-ui, sans-serif";
      ctx.fillText(caption, box.left, MARGIN);
      const bitmap = bitmaps[index];
      if (!bitmap) return drawText(ctx, drawing.lines, box);
      const scale = Math.min(box.width / bitmap.width, box.height / bitmap.height);
      const [wide, high] = [bitmap.width * scale, bitmap.height * scale];
      ctx.drawImage(bitmap, box.left + (box.width - wide) / 2, box.top + (box.height - high) / 2, wide, high);
    });
  }

  return {
    aspect: 1.5,
    turnsPerSecond: 2,
    hidden: false,
    legend: `The library's own drawing.${opening ? ` The first ${opening} moves were random.` : ""}`,
    stats: (turn) => frames[turn].moves.map((move) => (move === null ? {} : { played: move })),
    draw(ctx, scene) {
      const frame = frames[scene.turn];
      const panels = [{ caption: hands > 1 ? `Hand ${frame.hand + 1} of ${hands}` : "", drawing: frame }];
      if (frame.last_hand) panels.unshift({ caption: `End of hand ${frame.hand}`, drawing: frame.last_hand });
      const [mine, transform] = [++drawn, ctx.getTransform()];
      if (!panels.some(({ drawing }) => drawing.picture)) return paint(ctx, scene, panels, []);
      Promise.all(panels.map(({ drawing }) => bitmapOf(drawing))).then((bitmaps) => {
        if (mine !== drawn) return;
        ctx.save();
        ctx.setTransform(transform);
        paint(ctx, scene, panels, bitmaps);
        ctx.restore();
      });
    },
  };
}

function extentOf(drawings) {
  return {
    columns: drawings.reduce((most, { lines }) => Math.max(most, ...lines.map((line) => line.length)), 1),
    rows: drawings.reduce((most, { lines }) => Math.max(most, lines.length), 1),
  };
}

function fontFor({ columns, rows }, box) {
  return Math.min(box.width / columns / CHARACTER_WIDTH, box.height / rows / LINE_HEIGHT);
}

// A tall text, such as the record of a card game, is cut at an empty line and set side by side where that helps.
function inColumns(lines, box) {
  const fontOf = (lines) => fontFor(extentOf([{ lines }]), box);
  let best = lines;
  for (const [cut, line] of lines.entries()) {
    if (line || fontOf(lines) >= READABLE_FONT) continue;
    const [left, right] = [lines.slice(0, cut), lines.slice(cut + 1)];
    const width = extentOf([{ lines: left }]).columns + 3;
    const rows = { length: Math.max(left.length, right.length) };
    const beside = Array.from(rows, (_, row) => (left[row] ?? "").padEnd(width) + (right[row] ?? ""));
    if (fontOf(beside) > fontOf(best)) best = beside;
  }
  return best;
}

function wrap(text) {
  const pieces = new RegExp(`.{1,${LONGEST_LINE}}`, "gu");
  return text.trimEnd().split("\n").flatMap((line) => line.match(pieces) ?? [""]);
}

// Decoded from bytes, since the server's pages allow no image from a data URL.
function bitmapOf(drawing) {
  if (drawing.picture) {
    drawing.bitmap ??= createImageBitmap(new Blob([Uint8Array.from(atob(drawing.picture), (c) => c.charCodeAt(0))]));
  }
  return drawing.bitmap;
}
