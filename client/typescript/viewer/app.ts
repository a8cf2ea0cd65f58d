import { sleep } from "../src/channel.js";
import {
  Aborted,
  type Client,
  DeadlineExceeded,
  NotFound,
  PermissionDenied,
  Unauthenticated,
  Unavailable,
  connect,
} from "../src/index.js";
import { TOKEN_KEY, element, messageOf, setText, showNotice, storedToken } from "./dom.js";
import type { World } from "./world.js";

const RETRY_MS = 1000;
const LIST_POLL_MS = 1000;
/** A server that takes longer over its list of sessions is shown as not responding. */
const PATIENCE_MS = 3000;

function showConnection(state: "live" | "waiting", text: string): void {
  element("connection").dataset.state = state;
  setText("connection", text);
  for (const button of element("tools").querySelectorAll("button"))
    button.disabled = state !== "live";
}

function nextEvent(target: EventTarget, type: string): Promise<unknown> {
  return new Promise((resolve) => target.addEventListener(type, resolve, { once: true }));
}

/** Keeps the viewer connected: the token, the choice of session, and starting over after errors. */
export class App {
  private readonly picker = element("sessions", HTMLSelectElement);
  private token = storedToken();
  private name = new URLSearchParams(location.search).get("session") ?? "";
  private attempt = new AbortController();
  private wantsNewToken = false;

  constructor(private readonly world: World) {
    this.picker.addEventListener("change", () => {
      this.choose(this.picker.value);
      this.picker.blur();
      this.attempt.abort();
    });
    // A browser has only six connections to a server, so a hidden tab gives up its stream.
    document.addEventListener("visibilitychange", () => this.attempt.abort());
    element("token-form").addEventListener("submit", (event) => {
      event.preventDefault();
      const field = element("token", HTMLInputElement);
      this.token = field.value.trim();
      field.value = "";
      sessionStorage.setItem(TOKEN_KEY, this.token);
      this.attempt.abort();
    });
    element("change-token").addEventListener("click", () => {
      this.wantsNewToken = true;
      this.attempt.abort();
    });
  }

  async run(): Promise<never> {
    for (;;) {
      while (document.hidden) await nextEvent(document, "visibilitychange");
      if (this.wantsNewToken) await this.askForToken("");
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
    element("change-token").hidden = this.token === undefined;
    await this.world.splats.refresh(this.token, signal);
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
    if (error instanceof Unauthenticated) {
      return this.askForToken(this.token === undefined ? "" : "The server refused that token.");
    }
    if (error instanceof PermissionDenied && this.token !== undefined) {
      return this.askForToken(`Enter another token, or pick another session: ${error.message}.`);
    }
    if (error instanceof NotFound || error instanceof Aborted) return sleep(RETRY_MS / 10);
    // fetch reports a network failure as a TypeError.
    if ([Unavailable, DeadlineExceeded, TypeError].some((type) => error instanceof type)) {
      showConnection("waiting", "Reconnecting");
      showNotice("offline");
    } else {
      this.world.reset();
      setText("error-message", messageOf(error));
      showNotice("error");
    }
    await sleep(RETRY_MS);
  }

  /** Resolves once the user has entered a token or picked a session. */
  private async askForToken(refusal: string): Promise<void> {
    this.wantsNewToken = false;
    this.world.reset();
    showConnection("waiting", "Locked");
    showNotice("token");
    setText("token-refused", refusal);
    element("token-refused").hidden = !refusal;
    element("change-token").hidden = true;
    element("token").focus();
    this.attempt = new AbortController();
    await nextEvent(this.attempt.signal, "abort");
  }

  private async keepListing(client: Client, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      await sleep(LIST_POLL_MS, signal);
      await this.list(client, signal);
    }
  }

  /** Fills the picker, and chooses a session if none is chosen yet. */
  private async list(client: Client, signal: AbortSignal): Promise<void> {
    const timer = setTimeout(() => showConnection("waiting", "Not responding"), PATIENCE_MS);
    const sessions = await client.listSessions({ signal }).finally(() => clearTimeout(timer));
    showConnection("live", "Connected");
    this.world.splats.guessSession(sessions);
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
