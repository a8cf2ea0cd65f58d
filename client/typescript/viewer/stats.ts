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

export function showWorld({ ids, asleep, tick, stepSeconds, clockRunning }: WatchUpdate): void {
  const sleepers = asleep.reduce((count, flag) => count + flag, 0);
  setText(
    "stat-bodies",
    counts.format(ids.length) + (sleepers > 0 ? `, ${counts.format(sleepers)} asleep` : ""),
  );
  setText("stat-tick", counts.format(tick));
  setText("stat-step", stepSeconds > 0 ? duration(stepSeconds) : NONE);
  setText("clock-label", clockRunning ? "Pause" : "Run");
  element("clock").dataset.running = String(clockRunning);
}
