// Headless Chromium, and an application's page on an origin of its own.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import path from "node:path";
import { after, before } from "node:test";

import { PACKAGE, ROOT, Server, build, chromium, onPath } from "./server.js";

export function chromiumPath() {
  const file = process.env.SPLATCOLLIDE_CHROMIUM ?? onPath("chromium");
  assert.ok(file, "chromium is not on the PATH; install it or set SPLATCOLLIDE_CHROMIUM");
  return file;
}

export function launchChromium() {
  const args = [
    "--enable-unsafe-swiftshader",
    "--use-angle=swiftshader",
    "--enable-unsafe-webgpu",
    "--use-webgpu-adapter=swiftshader",
    "--disable-quic",
  ];
  return chromium.launch({ executablePath: chromiumPath(), args });
}

/** A small tab. `page.problems` collects its uncaught errors and its requests to other hosts. */
export async function openPage(
  browser,
  url,
  viewport = { width: 720, height: 450 },
  hasTouch = false,
) {
  const page = await browser.newPage({ viewport, hasTouch });
  page.setDefaultTimeout(120_000);
  page.problems = [];
  page.on("pageerror", (error) => page.problems.push(error.message));
  page.on("console", (message) => {
    if (/Content Security Policy|THREE\.\w+: .*Error|GL_INVALID/.test(message.text()))
      page.problems.push(message.text());
  });
  page.on("request", (request) => {
    if (/^https?:\/\/(?!127\.0\.0\.1:)/.test(request.url())) page.problems.push(request.url());
  });
  await page.goto(url);
  return page;
}

/** Saves a picture in build/screenshots, and resolves to its RGB at each [x, y] of `points`. */
export async function screenshot(page, name, points = []) {
  const png = await page.screenshot({ path: path.join(ROOT, "build/screenshots", `${name}.png`) });
  return page.evaluate(
    async ([base64, points]) => {
      const image = await createImageBitmap(
        new Blob([Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))]),
      );
      const context = new OffscreenCanvas(image.width, image.height).getContext("2d", {
        willReadFrequently: true,
      });
      context.drawImage(image, 0, 0);
      return points.map(([x, y]) => [...context.getImageData(x, y, 1, 1).data.slice(0, 3)]);
    },
    [png.toString("base64"), points],
  );
}

/** Bundles a module that may import this package and its dependencies. */
export async function bundle(source) {
  const { outputFiles } = await build({
    stdin: { contents: source, resolveDir: PACKAGE, loader: "ts" },
    bundle: true,
    format: "esm",
    write: false,
  });
  return outputFiles[0].text;
}

const LIBRARIES = `
  import * as sc from "splatcollide";
  import * as binding from "splatcollide/three";
  import * as THREE from "three";
  const loadSpark = () => import("@sparkjsdev/spark");
  const loadWebGpu = async () => ({
    ...(await import("three/webgpu")),
    ...(await import("three/addons/objects/GaussianSplat.js")),
    ...(await import("three/addons/utils/GaussianSplatUtils.js")),
  });
  Object.assign(globalThis, { sc, binding, THREE, loadSpark, loadWebGpu });`;

/** Serves a page, at `url`, that has the globals sc, binding, THREE, loadSpark and loadWebGpu. */
export async function serveApplication() {
  const script = await bundle(LIBRARIES);
  const site = createServer((request, response) => {
    const isScript = request.url === "/main.js";
    response.setHeader("content-type", isScript ? "text/javascript" : "text/html");
    response.end(
      isScript ? script : '<body style="margin: 0"><script type="module" src="main.js"></script>',
    );
  });
  await once(site.listen(0, "127.0.0.1").unref(), "listening");
  site.url = `http://127.0.0.1:${site.address().port}`;
  return site;
}

/** For a suite: the application's site, a `server` that allows its origin, and pages to `open`. */
export function useApplication() {
  let site, browser;
  const app = { open: (url = site.url) => openPage(browser, url, { width: 320, height: 200 }) };
  before(async () => {
    site = await serveApplication();
    app.server = await new Server(`--allowed_origins=${site.url}`).start();
    browser = await launchChromium();
  });
  after(() => Promise.all([browser?.close(), app.server?.stop()]));
  return app;
}
