import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import path from "node:path";

import { ROOT } from "./server.js";

/** The first example in `language` under a heading of docs/clients.md, aimed at `server`. */
export function example(heading, language, server) {
  const page = readFileSync(path.join(ROOT, "docs/clients.md"), "utf8");
  const code = page
    .split(`# ${heading}\n`)[1]
    ?.split("```" + language + "\n")[1]
    ?.split("```")[0];
  assert.ok(code, `docs/clients.md has no ${language} example under "${heading}"`);
  return code.replaceAll("127.0.0.1:50051", server.grpc).replaceAll("127.0.0.1:8080", server.http);
}
