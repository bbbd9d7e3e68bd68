// The view of an external referee's match. The game's own scripts draw it, in a frame that has no origin.

export function createView({ frames, names, board }) {
  const element = Object.assign(document.createElement("iframe"), { title: "The match at this turn" });
  element.sandbox = "allow-scripts";
  Object.assign(element, board);
  const send = (message) => element.contentWindow?.postMessage(message, "*");
  const view = (frames[0].episode ? kaggleView : sdkView)(frames, names, send);
  addEventListener("message", ({ source, data }) => source === element.contentWindow && view.hear(data));
  return { element, ...view };
}

/** Kaggle's viewers take these messages from Kaggle's own pages. */
function kaggleView(frames, names, send) {
  const agents = names.map((name, index) => ({ index, name }));
  let step = 0;
  return {
    aspect: 4 / 3,
    turnsPerSecond: Math.min(Math.max(frames.length / 30, 2), 15),
    hear(data) {
      if (data.ready) send({ environment: frames[0].episode, agents, step, parentHandlesUi: true });
      if (data.iframeCapabilities) setTimeout(() => send({ step, playing: false, parentHandlesUi: true }), 200);
    },
    draw(_, { turn }) {
      if (turn !== step) send({ step: (step = turn), playing: false });
    },
  };
}

/** A CodinGame SDK game: see sdk-board.js. */
function sdkView(frames, names, send) {
  const note = Object.assign(document.createElement("pre"), { className: "viewer-note card", tabIndex: 0 });
  const turnMs = frames.map((frame) => frame.view.match(/"duration":\s*(\d+)/)?.[1]).findLast(Boolean) ?? 1000;
  let moment = { turn: 0, progress: 1 };
  let drawing = false;
  let problem = "";

  function show() {
    if (drawing) send(moment);
    note.textContent = problem + frames[moment.turn].summary;
  }

  return {
    aspect: 16 / 9,
    turnsPerSecond: 1000 / Math.min(Math.max(turnMs, 100), 1000),
    finalScoresOnly: true,
    stats: () => names.map(() => ({ final: "score" })),
    note,
    hear(data) {
      if (data.loaded) send({ views: frames.map((frame) => frame.view), names });
      if (data.problem) problem = `The game's viewer reports: ${data.problem}\n`;
      drawing ||= data.drawing;
      show();
    },
    draw(_, { turn, progress }) {
      moment = { turn, progress };
      show();
    },
  };
}
