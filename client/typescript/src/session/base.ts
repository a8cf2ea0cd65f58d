import { CHANGE, type ChangeOptions, type Channel } from "../channel.js";
import { checkOptions } from "../options.js";
import { ArrayForm } from "../proto.js";
import type { SessionInfo, Settings } from "../settings.js";

export const form = ArrayForm.PACKED;

/** Checks the options, and parts those of the call itself from the `others`. */
export function splitChange<Options extends ChangeOptions>(
  options: Options,
  others: readonly string[],
): [Omit<Options, keyof ChangeOptions>, ChangeOptions] {
  checkOptions(options, others, CHANGE);
  const { requestId, signal, timeoutMs, ...rest } = options;
  return [rest, { requestId, signal, timeoutMs }];
}

/** What all of a session's calls need. Each class of this folder adds one job's calls to another's. */
export class SessionBase {
  readonly name: string;
  readonly instanceId: string;
  /** As last seen: on opening, `configure` and `describe`. */
  settings: Settings;
  /** The triangles with no area that the server has skipped, in all meshes sent through this object. */
  skippedTriangles = 0;
  protected readonly channel: Channel;

  /** Made by `Client.session`. */
  constructor(
    protected readonly server: Channel,
    info: SessionInfo,
  ) {
    this.name = info.name;
    this.instanceId = info.instanceId;
    this.settings = info.settings;
    this.channel = server.forSession(info.name, info.instanceId);
  }
}
