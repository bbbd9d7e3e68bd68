// Runs inside the sandboxed frame: hands an SDK game's own Drawer the frames that sdk-view.js sends.

const WIDTH = 1280;
const HEIGHT = 720;
const assets = JSON.parse(document.getElementById("assets").textContent);
const tell = (message) => parent.postMessage(message, "*");
const until = async (isDone) => {
  while (!isDone()) await new Promise(requestAnimationFrame);
};

/** A game asks for its files by path, and they are all in this page. */
function inPage(address) {
  const path = decodeURI(String(address)).split("?")[0];
  if (path.startsWith("data:")) return address;
  const name = path.slice(path.lastIndexOf("/") + 1);
  return assets[path.slice(path.lastIndexOf("assets/"))] ?? assets[`assets/${name}`] ?? address;
}

const { open } = XMLHttpRequest.prototype;
XMLHttpRequest.prototype.open = function (method, address, ...rest) {
  return open.call(this, method, inPage(address), ...rest);
};
const source = Object.getOwnPropertyDescriptor(HTMLImageElement.prototype, "src");
Object.defineProperty(HTMLImageElement.prototype, "src", {
  ...source,
  set(address) {
    source.set.call(this, inPage(address));
  },
});

// The Drawer uses this much of jQuery, which the SDK loads from another host.
window.$ = (element) => ({
  off() {},
  bind: (event, listener) => element.addEventListener(event, listener),
  mousemove: (listener) => element.addEventListener("mousemove", listener),
});

function avatar(name, color) {
  const canvas = Object.assign(document.createElement("canvas"), { width: 128, height: 128 });
  const ctx = canvas.getContext("2d");
  ctx.fillStyle = color;
  ctx.fillRect(0, 0, 128, 128);
  Object.assign(ctx, { fillStyle: "white", font: "bold 72px sans-serif", textAlign: "center" });
  ctx.fillText(name.match(/[\p{L}\d]/u)?.[0].toUpperCase() ?? "", 64, 90);
  return canvas.toDataURL();
}

/** Before version 3 of the SDK, PIXI came inside its player, which hands it to a drawer that asks. */
async function unpackPixi() {
  const [, , [, factory]] = angular.module("player")._invokeQueue.find(([, , [name]]) => name === "drawerFactory");
  const asking = Object.assign(function () {}, { requirements: { PIXI: "PIXI4" } });
  await new (factory.at(-1))(Promise, setTimeout).createDrawer(asking).catch(() => {});
}

async function start({ views, names }) {
  if (window.angular) await unpackPixi();
  const { Drawer } = await import("view/core/Drawer.js");
  const drawer = new Drawer();
  drawer.addErrorListener?.((error) => tell({ problem: `${error.message} ${error.cause?.message ?? ""}` }));
  const colors = Drawer.playerColors;
  drawer.init(document.querySelector("canvas"), WIDTH, HEIGHT, colors, 1);
  await until(() => drawer.isReady());
  drawer.initFrames(
    views.map((view) => view.split("\n")),
    names.map((name, index) => ({ index, name, color: colors[index], avatar: avatar(name, colors[index]) })),
  );
  await until(() => !drawer.loading && !drawer.intro);
  addEventListener("message", ({ source, data }) => {
    if (source !== parent) return;
    drawer.update(data.turn, data.progress, data.progress < 1 ? 1 : 0);
    document.body.dataset.turn = data.turn;
  });
  tell({ drawing: true });
}

addEventListener("message", ({ data }) => start(data).catch((error) => tell({ problem: error.message })), { once: true });
tell({ loaded: true });
