/** The page's element with this id. */
export function element(id: string): HTMLElement;
export function element<Type extends HTMLElement>(id: string, type: new () => Type): Type;
export function element(id: string, type: new () => HTMLElement = HTMLElement): HTMLElement {
  const found = document.getElementById(id);
  if (found instanceof type) return found;
  throw new Error(`the page has no ${type.name} #${id}`);
}

/** Everything from the server reaches the page through here, so it is never read as HTML. */
export function setText(id: string, text: string): void {
  const target = element(id);
  if (target.textContent !== text) target.textContent = text;
}

/** Whether the key is for the viewer, and not for a field or a shortcut of the browser's. */
export function isViewerKey(event: KeyboardEvent): boolean {
  const inField =
    event.target instanceof Element && event.target.matches("select, [type=password]");
  return !inField && !event.ctrlKey && !event.metaKey && !event.altKey;
}

export const TOKEN_KEY = "splatcollide-token";

/** The token that was entered in this tab. */
export function storedToken(): string | undefined {
  return sessionStorage.getItem(TOKEN_KEY) ?? undefined;
}

export type Notice =
  "no-session" | "missing-session" | "no-frame" | "offline" | "no-webgl" | "token" | "error";

/** Shows one card in the middle of the page, or none. */
export function showNotice(notice: Notice | undefined): void {
  for (const card of document.querySelectorAll<HTMLElement>("[data-notice]")) {
    card.hidden = card.dataset.notice !== notice;
  }
}

const TOAST_MS = 5000;
let toastTimer: number | undefined;

export function messageOf(reason: unknown): string {
  return reason instanceof Error ? reason.message : String(reason);
}

/** Shows a message, or an error's, for a few seconds. */
export function toast(message: unknown): void {
  setText("toast", messageOf(message));
  element("toast").hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element("toast").hidden = true), TOAST_MS);
}
