// The globals that CodinGame gives a JavaScript bot. A bot that reads stdin itself never notices them.
const fs = require("fs");
const util = require("util");

const LINE_FEED = 10;
const chunk = Buffer.alloc(1 << 16);
let unread = Buffer.alloc(0);

// Node makes a pipe non-blocking once its stream is touched.
function patiently(operation) {
  for (;;) {
    try {
      return operation();
    } catch (error) {
      if (error.code !== "EAGAIN") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 0.2);
    }
  }
}

function printer(descriptor) {
  return (...values) => {
    let text = Buffer.from(util.format(...values) + "\n");
    while (text.length) text = text.subarray(patiently(() => fs.writeSync(descriptor, text)));
  };
}

globalThis.readline = () => {
  let end;
  while ((end = unread.indexOf(LINE_FEED)) < 0) {
    const size = patiently(() => fs.readSync(0, chunk));
    if (size === 0) process.exit(0);
    unread = Buffer.concat([unread, chunk.subarray(0, size)]);
  }
  const line = unread.toString("utf8", 0, end);
  unread = unread.subarray(end + 1);
  return line;
};

// A bot's loop never yields, so anything that Node queued for later would never be written.
globalThis.print = console.log = printer(1);
globalThis.printErr = console.error = console.warn = printer(2);
