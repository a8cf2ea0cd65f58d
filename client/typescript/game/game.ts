/**
 * The example game, at `/game.html?session=NAME`: walk a scanned place with other players, ride a
 * lift and throw a crate. The server's clock steps the world, and every page watches it.
 */
import { Vector3 } from "three";

import { PermissionDenied, type Session, connect } from "../src/index.js";
import { Character, FollowCamera, Physics } from "../src/three/index.js";
import { Controls } from "../viewer/controls.js";
import { TOKEN_KEY, element, messageOf, setText, storedToken, toast } from "../viewer/dom.js";
import { Stage } from "../viewer/stage.js";
import { Avatar, Players } from "./players.js";
import { Crate, Lift, findStart, joinProps, meshFor } from "./props.js";
import { showScenery } from "./scenery.js";

// In metres and seconds.
const WALK_SPEED = 2;
const JUMP_SPEED = 4;

/** A play token may not start the clock, so the host has to. */
async function startClock(session: Session): Promise<void> {
  if ((await session.describe()).clockRunning) return;
  await session.runClock().catch((error: unknown) => {
    if (!(error instanceof PermissionDenied)) throw error;
    throw new Error("the session's clock is not running, and this token may not start it");
  });
}

async function play(): Promise<void> {
  const name = new URLSearchParams(location.search).get("session") ?? "demo";
  const client = connect(new URL(".", location.href).href, { token: storedToken() });
  const session = await client.session(name, { create: false });
  const meter = session.settings.unitsPerMeter;
  const stage = new Stage(element("view", HTMLCanvasElement));
  stage.setGravity(new Vector3(...session.settings.gravity));
  stage.extent.radius = 8 * meter;
  await startClock(session);

  const players = new Players(stage, meter);
  const physics = new Physics(session, {
    drive: "watch",
    maxRateHz: 60,
    onBody: (body) => (body.isCharacter ? players.join(body.id) : meshFor(body, stage)),
    onLost: (mesh) => mesh.removeFromParent(),
    onError: toast,
  });
  const props = await joinProps(physics, stage);
  const lift = new Lift(physics, props, stage.up);
  const crate = new Crate(physics, props, stage.up);
  const start = await findStart(session, props.pad.position, stage.up);

  const avatar = new Avatar(stage, meter);
  avatar.position.copy(start);
  const hero: Character = new Character(physics, avatar, {
    ...Avatar.build(meter),
    name: "player",
    mask: Crate.MASK_OF_PLAYERS,
    onLost: () => hero.teleport(start),
    onError: toast,
  });
  const camera = new FollowCamera(session, stage.camera, hero, { mask: Crate.MASK_OF_PLAYERS });
  const toLift = props.pad.position
    .clone()
    .sub(start)
    .applyQuaternion(stage.upright.clone().invert());
  camera.yaw = Math.atan2(-toLift.x, -toLift.z);

  const controls = new Controls(stage.canvas);
  controls.onLook = (yaw, pitch) => {
    camera.yaw += yaw;
    camera.pitch += pitch;
  };
  const grab = (): void => void crate.grabOrThrow(hero, avatar.facing).catch(toast);
  addEventListener("keydown", ({ code, repeat }) => code === "KeyE" && !repeat && grab());
  element("grab").addEventListener("pointerdown", grab);
  addEventListener("pagehide", () => hero.dispose());

  stage.onFrame = (seconds) => {
    physics.update(seconds);
    const { x, y } = controls.walk.multiplyScalar(WALK_SPEED * meter);
    const velocity = camera.toWorld(x, y);
    if (controls.takeJump()) hero.jump(JUMP_SPEED * meter);
    hero.update(velocity, seconds);
    avatar.face(velocity, seconds);
    camera.yaw += hero.turn;
    camera.update(seconds);
    lift.update();
    crate.update(hero, avatar.facing);
    avatar.paintFor(hero.id ?? 0);
    players.update(physics.latest, seconds);
    setText("players", players.count === 0 ? "1 player" : `${players.count + 1} players`);
    // The sun's shadows cover the stage's extent.
    stage.extent.center.copy(avatar.position);
    stage.redraw();
  };
  await showScenery(stage, session);
}

// An invitation may end in `#token=TOKEN`, which a browser sends to no server.
const invitedToken = new URLSearchParams(location.hash.slice(1)).get("token");
if (invitedToken) {
  sessionStorage.setItem(TOKEN_KEY, invitedToken);
  history.replaceState(null, "", location.pathname + location.search);
}
// A tab that is hidden draws no frames, so the second player gets a window.
element("invite", HTMLAnchorElement).href = location.href;
element("invite").addEventListener("click", (event) => {
  event.preventDefault();
  open(location.href, "_blank", "popup,width=800,height=560");
});
await play().catch((error: unknown) =>
  setText("hint", `The game cannot start: ${messageOf(error)}`),
);
