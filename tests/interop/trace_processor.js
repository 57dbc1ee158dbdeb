// usage: node trace_processor.js DIRECTORY < requests > replies
// Runs the engine of a build of the Perfetto UI, which expects to be a web worker, on a pipe.
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const directory = process.argv[2];
const replies = [];

globalThis.self = globalThis;
globalThis.WorkerGlobalScope = class {};
globalThis.location = { href: "file:///engine_bundle.js" };
globalThis.XMLHttpRequest = class {
  open(_method, url) {
    this.response = fs.readFileSync(path.join(directory, path.basename(url)));
  }
  send() {}
};
// It refuses to start if it can tell that this is Node.js.
const node = process;
delete globalThis.process;
// The default would quote the line at fault, which is the whole bundle.
node.on("uncaughtException", (error) => {
  console.error(error.message);
  node.exit(1);
});

vm.runInThisContext(fs.readFileSync(path.join(directory, "engine_bundle.js"), "utf8"));
const port = { postMessage: (bytes) => replies.push(bytes) };
self.onmessage({ data: port });
setImmediate(() => {
  port.onmessage({ data: new Uint8Array(fs.readFileSync(0)) });
  node.stdout.write(Buffer.concat(replies));
});
