import { sleep } from "../src/channel.js";
import {
  Aborted,
  type Client,
  NotFound,
  Unauthenticated,
  Unavailable,
  connect,
} from "../src/index.js";
import { element, setText, showNotice, toast } from "./dom.js";
import { loadSplats } from "./splats.js";
import type { World } from "./world.js";

const TOKEN_KEY = "splatcollide-token";
const RETRY_MS = 1000;
const LIST_POLL_MS = 1000;

function showConnection(state: "live" | "waiting", text: string): void {
  element("connection").dataset.state = state;
  setText("connection", text);
}

function nextEvent(target: EventTarget, type: string): Promise<unknown> {
  return new Promise((resolve) => target.addEventListener(type, resolve, { once: true }));
}

/** Keeps the viewer connected: the token, the choice of session, and starting over after errors. */
export class App {
  private readonly picker = element("sessions", HTMLSelectElement);
  private token = sessionStorage.getItem(TOKEN_KEY) ?? undefined;
  private name = new URLSearchParams(location.search).get("session") ?? "";
  private attempt = new AbortController();
  private hasAskedForSplats = false;

  constructor(private readonly world: World) {
    this.picker.addEventListener("change", () => {
      this.choose(this.picker.value);
      this.picker.blur();
      this.attempt.abort();
    });
    // A browser has only six connections to a server, so a hidden tab gives up its stream.
    document.addEventListener("visibilitychange", () => this.attempt.abort());
    element("token-form").addEventListener("submit", (event) => event.preventDefault());
  }

  async run(): Promise<never> {
    for (;;) {
      while (document.hidden) await nextEvent(document, "visibilitychange");
      const attempt = (this.attempt = new AbortController());
      try {
        await this.show(
          connect(new URL(".", location.href).href, { token: this.token }),
          attempt.signal,
        );
      } catch (error) {
        const wasCalledOff = attempt.signal.aborted;
        attempt.abort();
        if (!wasCalledOff) await this.recover(error);
      }
    }
  }

  private async show(client: Client, signal: AbortSignal): Promise<void> {
    await this.list(client, signal);
    showConnection("live", "Connected");
    this.askForSplats();
    // Behind a proxy the list is one server's, so a session that is not in it may still exist.
    const session = this.name
      ? await client.session(this.name, { create: false, signal }).catch((error: unknown) => {
          if (error instanceof NotFound) return undefined;
          throw error;
        })
      : undefined;
    if (session) {
      showNotice(undefined);
      await Promise.all([this.world.follow(session, signal), this.keepListing(client, signal)]);
    } else {
      this.world.reset();
      setText("missing-name", this.name);
      showNotice(this.name ? "missing-session" : "no-session");
      await sleep(RETRY_MS, signal);
    }
  }

  private async recover(error: unknown): Promise<void> {
    if (error instanceof Unauthenticated) return this.askForToken();
    if (error instanceof NotFound || error instanceof Aborted) return sleep(RETRY_MS / 10);
    showConnection("waiting", "Reconnecting");
    if (error instanceof Unavailable) showNotice("offline");
    else toast(error);
    await sleep(RETRY_MS);
  }

  private async askForToken(): Promise<void> {
    const field = element("token", HTMLInputElement);
    this.world.reset();
    showConnection("waiting", "Locked");
    showNotice("token");
    element("token-refused").hidden = this.token === undefined;
    field.focus();
    await nextEvent(element("token-form"), "submit");
    this.token = field.value.trim();
    field.value = "";
    sessionStorage.setItem(TOKEN_KEY, this.token);
  }

  private askForSplats(): void {
    if (this.hasAskedForSplats) return;
    this.hasAskedForSplats = true;
    const label = element("loading");
    loadSplats(this.world.stage, this.token, () => (label.hidden = false))
      .then((splats) => splats && this.world.setSplats(splats))
      .finally(() => (label.hidden = true))
      .catch((error: unknown) => toast(`Cannot show the splats: ${String(error)}`));
  }

  private async keepListing(client: Client, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      await sleep(LIST_POLL_MS, signal);
      await this.list(client, signal);
    }
  }

  /** Fills the picker, and chooses a session if none is chosen yet. */
  private async list(client: Client, signal: AbortSignal): Promise<void> {
    const sessions = await client.listSessions({ signal });
    const likeliest = sessions.find(({ frameId }) => frameId > 0) ?? sessions.at(0);
    if (!this.name && likeliest) this.choose(likeliest.name);

    const names = sessions.map(({ name }) => name);
    const choices = !this.name || names.includes(this.name) ? names : [this.name, ...names];
    const { picker } = this;
    if (
      choices.length !== picker.length ||
      choices.some((name, index) => name !== picker.options[index].value)
    ) {
      picker.replaceChildren(...choices.map((name) => new Option(name, name)));
      picker.value = this.name;
    }
    picker.hidden = choices.length === 0;
    document.title = this.name ? `${this.name} · splatcollide` : "splatcollide";
  }

  private choose(name: string): void {
    this.name = name;
    history.replaceState(null, "", `?${new URLSearchParams({ session: name }).toString()}`);
  }
}
