// Bundles the viewer and the example game into dist/viewer. Spark is a chunk of its own, fetched
// only with a splat file.
import { readFile, rm, writeFile } from "node:fs/promises";

import { build } from "esbuild";

const outdir = "dist/viewer";
const bundledPackages = ["three", "@sparkjsdev/spark"];

await rm(outdir, { recursive: true, force: true });
await build({
  entryPoints: [
    "viewer/main.ts",
    "viewer/style.css",
    "viewer/index.html",
    "viewer/icon.svg",
    "game/game.ts",
    "game/game.html",
  ],
  entryNames: "[name]",
  loader: { ".html": "copy", ".svg": "copy" },
  outdir,
  bundle: true,
  splitting: true,
  minify: true,
  format: "esm",
  target: "es2022",
  logLevel: "warning",
});

const notices = [
  "@bufbuild/protobuf: Apache-2.0 and BSD-3-Clause, Buf Technologies, Inc. and Google Inc.",
  "@connectrpc/connect, @connectrpc/connect-web: Apache-2.0, The Connect Authors",
];
for (const name of bundledPackages) {
  notices.push(`${name}:\n\n${await readFile(`node_modules/${name}/LICENSE`, "utf8")}`);
}
await writeFile(`${outdir}/licenses.txt`, notices.join("\n\n"));
