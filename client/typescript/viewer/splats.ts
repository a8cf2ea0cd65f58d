/** The server's `--viewer_splats` file, drawn by Spark. */
import { Group } from "three";

import type { SessionInfo } from "../src/index.js";
import { element, toast } from "./dom.js";
import type { Stage } from "./stage.js";

/** What the headers of `/splats` say. */
interface Offer {
  version: string;
  format: string;
  /** From `--viewer_splats_session`. */
  session: string | undefined;
  /** The file's name without its extension, which the scanner gives a session by default. */
  stem: string;
}

function offerIn({ headers }: Response): Offer {
  const text = (name: string): string | undefined => {
    const value = headers.get(`x-splatcollide-${name}`);
    // Unlike decodeURIComponent, this takes a file name that is not UTF-8.
    return value === null
      ? undefined
      : (new URLSearchParams(`v=${value.replace(/[+&]/g, encodeURIComponent)}`).get("v") ?? "");
  };
  return {
    version: headers.get("etag") ?? "",
    format: text("format") ?? "ply",
    session: text("session"),
    stem: text("stem") ?? "",
  };
}

export class Splats extends Group {
  private offer: Offer | undefined;
  private guessedSession: string | undefined;
  private loading = new AbortController();
  private release: (() => void) | undefined;

  constructor(
    private readonly stage: Stage,
    private readonly onChange: () => void,
  ) {
    super();
  }

  /** Whether they belong to the session; undefined if there are none that could. */
  belongTo(name: string): boolean | undefined {
    if (!this.offer || !this.release) return undefined;
    if (this.offer.session === undefined) return name === this.guessedSession;
    return name === this.offer.session || undefined;
  }

  /** Where the server does not say whose they are: the file's namesake, or the only scene. */
  guessSession(sessions: readonly SessionInfo[]): void {
    const scenes = sessions.filter(({ frameId }) => frameId > 0);
    const guess =
      sessions.find(({ name }) => name === this.offer?.stem)?.name ??
      this.guessedSession ??
      (scenes.length === 1 ? scenes[0].name : undefined);
    if (guess === this.guessedSession) return;
    this.guessedSession = guess;
    this.onChange();
  }

  /** Asks what the server offers this token now, and starts to load it if it is new. */
  async refresh(token: string | undefined, signal: AbortSignal): Promise<void> {
    const headers: HeadersInit = token ? { authorization: `Bearer ${token}` } : {};
    const response = await fetch("splats", { method: "HEAD", headers, signal });
    const before = this.offer;
    const offer = (this.offer = response.ok ? offerIn(response) : undefined);
    if (offer?.version !== before?.version) {
      this.drop();
      if (offer) void this.load(offer, headers, this.loading.signal);
    }
    this.onChange();
  }

  private drop(): void {
    this.loading.abort();
    this.loading = new AbortController();
    this.guessedSession = undefined;
    this.clear();
    this.release?.();
    this.release = undefined;
    element("loading").hidden = true;
  }

  private async load(offer: Offer, headers: HeadersInit, signal: AbortSignal): Promise<void> {
    element("loading").hidden = false;
    let isFetched = false;
    try {
      const response = await fetch("splats", { headers, signal });
      if (!response.ok) throw new Error(`the server answered ${response.status}`);
      const [spark, fileBytes] = await Promise.all([
        import("@sparkjsdev/spark"),
        response.arrayBuffer(),
      ]);
      isFetched = true;
      const mesh = new spark.SplatMesh({
        fileBytes,
        fileName: `scene.${offer.format}`,
        // Spark's default half-float centres are too coarse far from the origin.
        extSplats: true,
      });
      await mesh.initialized;
      if (signal.aborted) {
        mesh.dispose();
        return;
      }
      // Splats are blended over the opaque bodies and tested against their depth, so each hides the other.
      const renderer = new spark.SparkRenderer({
        renderer: this.stage.renderer,
        onDirty: () => this.stage.redraw(),
        enableLod: false,
      });
      this.add(renderer, mesh);
      this.release = () => {
        renderer.dispose();
        mesh.dispose();
      };
      this.onChange();
    } catch (error) {
      if (signal.aborted) return;
      // The next connection fetches them again.
      if (!isFetched) this.offer = undefined;
      toast(`Cannot show the splats: ${String(error)}`);
    }
    element("loading").hidden = true;
  }
}
