/**
 * What the server's mover makes of walks in every direction from one place. Interpolating between
 * them predicts walls, slopes and stairs with no geometry in the page.
 */
import { Vector3 } from "three";

import type { CharacterMoves, CharacterOptions } from "../../characters.js";
import type { Session } from "../../session.js";
import { upOf } from "../drawn-world.js";
import type { Foothold } from "./link.js";

const SPOKES = 8;
const RINGS = 4;
/** How far it looks for a floor and a ceiling, in metres. */
const UPRIGHT_REACH = 3;

/** The rows of the call: no move, a fall, a rise, and then each spoke's rings from the inside. */
const [STAY, FALL, RISE, FIRST_SPOKE] = [0, 1, 2, 3];

export class Probe {
  /** What a fall from here lands on. */
  readonly floor: Foothold | undefined;
  readonly headroom: number;
  /** For each row, where it ended less where it was asked to. */
  private readonly deflections: Vector3[];

  private constructor(
    private readonly spokes: readonly Vector3[],
    private readonly ringSpacing: number,
    asked: readonly Vector3[],
    moves: CharacterMoves,
  ) {
    const ends = asked.map((_, row) => new Vector3().fromArray(moves.position, 3 * row));
    this.deflections = ends.map((end, row) => end.clone().sub(ends[STAY]).sub(asked[row]));
    this.headroom = ends[RISE].distanceTo(ends[STAY]);
    this.floor = moves.grounded[FALL]
      ? {
          feet: ends[FALL],
          groundBodyId: moves.groundBodyId[FALL],
          groundVelocity: new Vector3().fromArray(moves.groundVelocity, 3 * FALL),
          simulatedTime: moves.time,
        }
      : undefined;
  }

  /** `ahead` is level, and as long as the walks. Those along it are predicted best. */
  static async take(
    session: Session,
    feet: Vector3,
    ahead: Vector3,
    options: CharacterOptions,
  ): Promise<Probe> {
    const up = upOf(session);
    const spacing = ahead.length() / RINGS;
    const spokes = Array.from({ length: SPOKES }, (_, index) =>
      ahead
        .clone()
        .normalize()
        .applyAxisAngle(up, (2 * Math.PI * index) / SPOKES),
    );
    const upright = UPRIGHT_REACH * session.settings.unitsPerMeter;
    const asked = [0, -upright, upright].map((rise) => up.clone().multiplyScalar(rise));
    for (const spoke of spokes) {
      for (let ring = 1; ring <= RINGS; ring++)
        asked.push(spoke.clone().multiplyScalar(ring * spacing));
    }
    const moves = await session.moveCharacters(feet, asked, { ...options, mass: 0 });
    return new Probe(spokes, spacing, asked, moves);
  }

  /**
   * What the surroundings add to a level walk. The result is a mean of places that the server
   * reached, so it is never inside a flat wall or a corner.
   */
  deflect(walk: Vector3): Vector3 {
    const { spokes } = this;
    const sector = (2 * Math.PI) / SPOKES;
    const angle = Math.atan2(walk.dot(spokes[SPOKES / 4]), walk.dot(spokes[0])) / sector + SPOKES;
    const first = Math.floor(angle);
    // The walk is a sum of the two spokes beside it, by the law of sines.
    const weights = [first + 1 - angle, angle - first].map((share) => Math.sin(share * sector));
    const total = weights[0] + weights[1];
    const rings = (walk.length() * total) / Math.sin(sector) / this.ringSpacing;
    const inner = Math.min(Math.floor(rings), RINGS - 1);
    const sum = new Vector3();
    weights.forEach((weight, side) => {
      const row = FIRST_SPOKE + ((first + side) % SPOKES) * RINGS + inner;
      const deflection = this.deflections[inner === 0 ? STAY : row - 1].clone();
      sum.addScaledVector(deflection.lerp(this.deflections[row], rings - inner), weight / total);
    });
    return sum;
  }
}
