// The replay viewer around a game's drawing: controls, keys, links, scores and the bots' text.
// It imports nothing, so that it also works from inside a single file.

const SEAT_COLORS = 8; // --seat-0 and on, in theme.css
const SHIFT_STEP = 10;
const CHART = { left: 44, right: 340, top: 14, bottom: 148 };
const darkScheme = matchMedia("(prefers-color-scheme: dark)");

/** `loadExchanges(step)` promises what each seat read and wrote on the way from frame `step` to the next. */
export function mountViewer(root, recorded, createView, loadExchanges) {
  const part = (name) => root.querySelector(`[data-part="${name}"]`);
  const view = createView({ ...recorded, seats: recorded.names.length });
  // Steps before the game's first turn, such as an exchange of names, are not counted as turns.
  const opening = view.openingSteps ?? 0;
  const frameOf = (turn) => Math.min(turn + opening, recorded.frames.length - 1);
  const match = { ...recorded, frames: recorded.frames.slice(frameOf(0)) };
  const last = match.frames.length - 1;
  const faultTurns = match.names.map((_, seat) => (match.faults[seat] ? Math.max(0, match.lastAsked[seat] - opening) : null));
  const board = createBoard(root.querySelector("canvas"), view, match.names, part("hover"));
  const panels = [
    createScoreboard(part, match, (turn) => view.stats?.(frameOf(turn)) ?? []),
    createChart(part("chart"), match, (turn) => seek(turn)),
    createExchanges(part, match, faultTurns, (turn) => frameOf(turn) && loadExchanges(frameOf(turn) - 1)),
  ];
  const toggleButton = root.querySelector('[data-action="toggle"]');
  let position = 0; // In turns; between two whole numbers only while playing
  let shownTurn = null;
  let animation = null;
  let clicked = null; // The control that the pointer used last

  const seat = () => (part("seat").value === "" ? null : Number(part("seat").value));
  const hash = () => `#turn=${shownTurn}${seat() === null ? "" : `&seat=${seat()}`}`;

  function show() {
    const turn = Math.ceil(position);
    board.show({ turn: frameOf(turn), progress: 1 - (turn - position), seat: seat() });
    if (turn === shownTurn) return;
    shownTurn = part("scrub").value = turn;
    part("turn").value = `Turn ${turn} of ${last}`;
    for (const showTurn of panels) showTurn(turn);
  }

  function rest(turn) {
    cancelAnimationFrame(animation);
    animation = null;
    toggleButton.textContent = "Play";
    position = Math.max(0, Math.min(last, Math.ceil(turn) || 0));
    show();
  }

  // Browsers refuse a flood of history changes, so the address follows once the user stops.
  let addressTimer;
  function seek(turn) {
    rest(turn);
    clearTimeout(addressTimer);
    addressTimer = setTimeout(() => history.replaceState(null, "", hash()), 200);
  }

  function play() {
    if (position === last) position = 0;
    toggleButton.textContent = "Pause";
    let before = null;
    animation = requestAnimationFrame(function advance(now) {
      // A hidden tab gets no frames: it resumes where it was.
      const seconds = Math.min((now - (before ?? now)) / 1000, 0.25);
      before = now;
      position += seconds * view.turnsPerSecond * Number(part("speed").value);
      if (position >= last) return seek(last);
      show();
      animation = requestAnimationFrame(advance);
    });
  }

  function followAddress() {
    const wanted = new URLSearchParams(location.hash.slice(1));
    chooseSeat(wanted.get("seat") ?? "");
    const faulted = wanted.get("fault");
    const faultTurn = faultTurns[faulted] ?? null;
    rest(faultTurn ?? Number(wanted.get("turn")));
    if (faultTurn !== null) part("exchanges").children[faulted].scrollIntoView({ block: "end" });
  }

  function chooseSeat(value) {
    if ([...part("seat").options].some((option) => option.value === value)) part("seat").value = value;
  }

  function changeSpeed(notches) {
    const speed = part("speed");
    speed.selectedIndex = Math.max(0, Math.min(speed.length - 1, speed.selectedIndex + notches));
  }

  const actions = {
    toggle: () => (animation === null ? play() : seek(position)),
    back: () => seek(shownTurn - 1),
    forward: () => seek(shownTurn + 1),
    async copyLink(button) {
      rest(position);
      history.replaceState(null, "", hash());
      const label = button.textContent;
      button.disabled = true;
      try {
        await navigator.clipboard.writeText(location.href);
        button.textContent = "Copied";
      } catch {
        button.textContent = "It is in the address bar"; // Plain HTTP has no clipboard.
      }
      setTimeout(() => Object.assign(button, { textContent: label, disabled: false }), 1500);
    },
  };

  function press(event) {
    if (event.key === "Tab") clicked = null;
    const focused = event.target === clicked ? root : event.target; // A click leaves the focus behind.
    const typing = focused.closest("textarea, input:not([type=range])");
    const scrolling = focused.closest("pre") && [" ", "Home", "End"].includes(event.key);
    const activating = event.key === " " && focused.closest("button, summary");
    if (typing || scrolling || activating || event.ctrlKey || event.metaKey || event.altKey) return;
    const stride = event.shiftKey ? SHIFT_STEP : 1;
    if (event.key === " ") actions.toggle();
    else if (event.key === "ArrowLeft") seek(shownTurn - stride);
    else if (event.key === "ArrowRight") seek(shownTurn + stride);
    else if (event.key === "Home") seek(0);
    else if (event.key === "End") seek(last);
    else if (event.key === "-") changeSpeed(-1);
    else if (event.key === "+" || event.key === "=") changeSpeed(1);
    else if (/^\d$/.test(event.key)) {
      chooseSeat(event.key === "0" ? "" : String(event.key - 1));
      part("seat").dispatchEvent(new Event("change"));
    } else return;
    clicked?.blur();
    event.preventDefault();
  }

  if (view.hidden) {
    part("seat").append(...match.names.map((name, index) => new Option(`${index + 1} ${name}`, index)));
    part("seat").parentElement.hidden = part("seat-keys").hidden = false;
  }
  part("chart").parentElement.hidden = Boolean(view.finalScoresOnly);
  if (view.note) part("chart").parentElement.after(view.note);
  part("scrub").max = last;
  part("scrub").addEventListener("input", (event) => seek(event.target.valueAsNumber));
  part("seat").addEventListener("change", () => animation === null && seek(position));
  for (const button of root.querySelectorAll("[data-action]")) {
    button.addEventListener("click", () => actions[button.dataset.action](button));
  }
  root.addEventListener("pointerdown", (event) => (clicked = event.target.closest("button")));
  document.addEventListener("keydown", press);
  window.addEventListener("hashchange", followAddress);
  followAddress();
  root.dataset.ready = "";
}

function createBoard(canvas, view, names, caption) {
  const labels = names.map((_, seat) => String(seat + 1));
  const scene = { names, labels };

  function fit() {
    const style = getComputedStyle(canvas);
    const tallest = Math.max(320, window.innerHeight - 290); // Leaves the controls on the screen
    scene.width = Math.floor(Math.min(canvas.parentElement.clientWidth, tallest * view.aspect));
    scene.height = Math.round(scene.width / view.aspect);
    scene.dark = darkScheme.matches;
    scene.colors = names.map((_, seat) => style.getPropertyValue(`--seat-${seat % SEAT_COLORS}`).trim());
    canvas.style.width = `${scene.width}px`;
    if (view.element) Object.assign(view.element, { width: scene.width, height: scene.height });
    canvas.width = Math.round(scene.width * devicePixelRatio);
    canvas.height = Math.round(scene.height * devicePixelRatio);
  }

  function show(moment) {
    Object.assign(scene, moment);
    const ctx = canvas.getContext("2d");
    ctx.save();
    ctx.scale(canvas.width / scene.width, canvas.height / scene.height);
    view.draw(ctx, scene);
    ctx.restore();
  }

  function refit() {
    fit();
    show({});
  }

  const describe = (text) => (caption.textContent = text ?? view.legend ?? "");
  canvas.addEventListener("pointermove", (event) => describe(view.hover?.(event.offsetX, event.offsetY, scene)));
  canvas.addEventListener("pointerleave", () => describe(null));
  window.addEventListener("resize", refit);
  darkScheme.addEventListener("change", refit);
  if (view.element) canvas.after(view.element); // It shows the match in the canvas's place.
  describe(null);
  caption.style.minHeight = `${caption.offsetHeight}px`; // The controls must not move under the pointer.
  fit();
  return { show };
}

function cloneForSeat(template, name, seat) {
  const element = template.content.firstElementChild.cloneNode(true);
  element.style.setProperty("--seat", `var(--seat-${seat % SEAT_COLORS})`);
  element.querySelector(".seat-mark").textContent = seat + 1;
  element.querySelector(".seat-name").textContent = name;
  return element;
}

function createScoreboard(part, match, statsAt) {
  const rows = match.names.map((name, seat) => cloneForSeat(part("seat-template"), name, seat));
  rows.forEach((row, seat) => {
    const link = { textContent: `Fault: ${match.faults[seat]}`, href: `#fault=${seat}`, hidden: false };
    if (match.faults[seat]) Object.assign(row.querySelector(".seat-fault"), link);
  });
  part("seats").append(...rows);
  return (turn) => {
    const stats = statsAt(turn);
    rows.forEach((row, seat) => {
      row.querySelector(".seat-score").textContent = match.frames[turn].scores[seat].toLocaleString("en");
      row.querySelector(".seat-stats").textContent = Object.entries(stats[seat] ?? {})
        .map(([name, value]) => `${name} ${value.toLocaleString("en")}`)
        .join(" · ");
    });
  };
}

function createChart(svg, match, seek) {
  function add(tag, attributes, text = "") {
    const element = document.createElementNS(svg.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.textContent = text;
    return svg.appendChild(element);
  }
  const last = Math.max(1, match.frames.length - 1);
  const low = match.frames.reduce((least, frame) => Math.min(least, ...frame.scores), 0);
  const high = match.frames.reduce((most, frame) => Math.max(most, ...frame.scores), 1);
  const x = (turn) => CHART.left + ((CHART.right - CHART.left) * turn) / last;
  const y = (score) => CHART.bottom - ((CHART.bottom - CHART.top) * (score - low)) / (high - low);
  const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

  for (const score of [low, (low + high) / 2, high]) {
    add("line", { class: "grid", x1: CHART.left, x2: CHART.right, y1: y(score), y2: y(score) });
    add("text", { x: CHART.left - 6, y: y(score) + 4, "text-anchor": "end" }, short.format(score));
  }
  for (const turn of [0, last]) add("text", { x: x(turn), y: CHART.bottom + 17, "text-anchor": "middle" }, turn);
  const finals = match.frames.at(-1).scores;
  let labelY = Infinity;
  for (const seat of [...finals.keys()].sort((a, b) => finals[a] - finals[b])) {
    const color = `var(--seat-${seat % SEAT_COLORS})`;
    const points = match.frames.map((frame, turn) => `${x(turn)},${y(frame.scores[seat])}`).join(" ");
    add("polyline", { points, "data-seat": seat % 4 }).style.stroke = color;
    labelY = Math.min(y(finals[seat]) + 2, labelY - 11);
    add("text", { class: "label", x: CHART.right + 6, y: labelY }, seat + 1).style.fill = color;
  }
  const cursor = add("line", { class: "cursor", y1: CHART.top, y2: CHART.bottom });
  svg.addEventListener("click", (event) => {
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    seek(Math.round(((point.x - CHART.left) / (CHART.right - CHART.left)) * last));
  });
  return (turn) => ["x1", "x2"].forEach((end) => cursor.setAttribute(end, x(turn)));
}

function createExchanges(part, match, faultTurns, exchangesAt) {
  const cards = match.names.map((name, seat) => cloneForSeat(part("exchange-template"), name, seat));
  part("exchanges").append(...cards);
  let wanted;
  let loading = false;

  function fill(turn, exchanges, otherwise) {
    cards.forEach((card, seat) => {
      const isFault = turn === faultTurns[seat];
      for (const block of card.querySelectorAll("pre")) {
        const text = exchanges?.[seat]?.[block.dataset.stream].trimEnd();
        block.textContent = text || (exchanges?.[seat] ? "(nothing)" : otherwise);
        block.classList.toggle("muted", !text);
        if (isFault && block.dataset.stream === "stderr") block.scrollTop = block.scrollHeight; // A traceback ends with its error.
      }
    });
  }

  // One request at a time: playing fast skips turns, and always ends on the one that is shown.
  return async (turn) => {
    wanted = turn;
    cards.forEach((card, seat) => {
      const isFault = card.classList.toggle("faulted", turn === faultTurns[seat]);
      card.querySelector(".seat-fault").textContent = isFault ? `Fault: ${match.faults[seat]}` : "";
    });
    if (loading) return;
    loading = true;
    for (let loaded = null; loaded !== wanted; ) {
      loaded = wanted;
      try {
        fill(loaded, await exchangesAt(loaded), loaded ? "(not asked in this turn)" : "(the match has not begun)");
      } catch (error) {
        fill(loaded, null, `(could not be loaded: ${error.message})`);
      }
    }
    loading = false;
  };
}
