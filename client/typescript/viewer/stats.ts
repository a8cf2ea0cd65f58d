/** The figures in the "Session" panel. */
import type { SessionInfo, WatchUpdate } from "../src/index.js";
import { element, setText } from "./dom.js";

const NONE = "–";
const counts = new Intl.NumberFormat("en");

function duration(seconds: number): string {
  if (seconds < 0.01) return `${(seconds * 1000).toFixed(2)} ms`;
  if (seconds < 1) return `${(seconds * 1000).toFixed(0)} ms`;
  if (seconds < 120) return `${seconds.toFixed(1)} s`;
  return seconds < 7200 ? `${(seconds / 60).toFixed(0)} min` : `${(seconds / 3600).toFixed(0)} h`;
}

export function showInfo({
  frameId,
  framesDropped,
  frameAgeSeconds,
  settings,
  memory,
}: SessionInfo): void {
  const dropped = framesDropped > 0 ? `, ${counts.format(framesDropped)} dropped` : "";
  setText("stat-frame", frameId > 0 ? counts.format(frameId) + dropped : NONE);
  setText("stat-age", frameId > 0 ? duration(frameAgeSeconds) : NONE);
  setText("stat-memory", settings.memory ? `${(memory.bytes / 2 ** 20).toFixed(1)} MiB` : "off");
}

function countOf(flags: Uint8Array): number {
  return flags.reduce((count, flag) => count + flag, 0);
}

/** Its row is hidden while the count is 0. */
function showCount(id: string, count: number): void {
  setText(id, counts.format(count));
  for (const cell of [element(id), element(id).previousElementSibling])
    cell?.toggleAttribute("hidden", count === 0);
}

export function showWorld(update: WatchUpdate): void {
  const { ids, tick, stepSeconds, clockRunning } = update;
  const sleepers = countOf(update.asleep);
  showCount("stat-joints", update.joints.ids.length);
  showCount("stat-assumed", countOf(update.onAssumedGround));
  setText(
    "stat-bodies",
    counts.format(ids.length) + (sleepers > 0 ? `, ${counts.format(sleepers)} asleep` : ""),
  );
  setText("stat-tick", counts.format(tick));
  setText("stat-step", stepSeconds > 0 ? duration(stepSeconds) : NONE);
  setText("clock-label", clockRunning ? "Pause" : "Run");
  element("clock").dataset.running = String(clockRunning);
}
