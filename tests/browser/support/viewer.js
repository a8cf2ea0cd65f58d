// What the viewer's tests share.
import assert from "node:assert/strict";
import { after, afterEach, before } from "node:test";

import { launchChromium, openPage } from "./browser.js";
import { CollisionService, Server, THREE, fromBinary } from "./server.js";

export const SIZE = { width: 720, height: 450 };
export const MIDDLE = [SIZE.width / 2, SIZE.height / 2];

export const shows = (page, selector, hasText) => page.locator(selector, { hasText }).waitFor();
export const notice = (page, name) => shows(page, `[data-notice=${name}]`);

/** The feet in a request to MoveCharacters. */
export function feetIn(request) {
  const { feet } = fromBinary(
    CollisionService.method.moveCharacters.input,
    request.postDataBuffer(),
  );
  return new THREE.Vector3(...new Float32Array(new Uint8Array(feet.packed).buffer));
}

export async function enterToken(page, token) {
  await page.fill("#token", token);
  await page.press("#token", "Enter");
}

/** Each test of the suite starts one server and opens its pages, which must have had no problems. */
export function useViewer() {
  let browser, server, pages;
  before(async () => (browser = await launchChromium()));
  after(() => browser?.close());
  afterEach(async () => {
    await Promise.all(pages.map((page) => page.close()));
    await server.stop();
    assert.deepEqual(
      pages.flatMap((page) => page.problems),
      [],
    );
  });
  return {
    async start(...flags) {
      pages = [];
      return (server = await new Server(...flags).start());
    },
    async open(parameters = {}, size = SIZE, { file = "", hash = "", hasTouch } = {}) {
      const url = `${server.url}/${file}?${new URLSearchParams(parameters)}${hash}`;
      pages.push(await openPage(browser, url, size, hasTouch));
      return pages.at(-1);
    },
  };
}
