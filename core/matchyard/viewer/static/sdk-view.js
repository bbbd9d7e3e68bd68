// The view of a CodinGame SDK game. Its own scripts draw it, in a frame that has no origin: see sdk-board.js.

export function createView({ frames, names, board }) {
  const element = Object.assign(document.createElement("iframe"), { title: "The match at this turn" });
  element.sandbox = "allow-scripts";
  Object.assign(element, board);
  const note = Object.assign(document.createElement("pre"), { className: "viewer-note card", tabIndex: 0 });
  const send = (message) => element.contentWindow.postMessage(message, "*");
  let moment = { turn: 0, progress: 1 };
  let drawing = false;
  let problem = "";

  function show() {
    if (drawing) send(moment);
    note.textContent = problem + frames[moment.turn].summary;
  }

  addEventListener("message", ({ source, data }) => {
    if (source !== element.contentWindow) return;
    if (data.loaded) send({ views: frames.map((frame) => frame.view), names });
    if (data.problem) problem = `The game's viewer reports: ${data.problem}\n`;
    drawing ||= data.drawing;
    show();
  });

  const turnMs = frames.map((frame) => frame.view.match(/"duration":\s*(\d+)/)?.[1]).findLast(Boolean) ?? 1000;
  return {
    aspect: 16 / 9,
    turnsPerSecond: 1000 / Math.min(Math.max(turnMs, 100), 1000),
    finalScoresOnly: true,
    stats: () => names.map(() => ({ final: "score" })),
    element,
    note,
    draw(_, { turn, progress }) {
      moment = { turn, progress };
      show();
    },
  };
}
