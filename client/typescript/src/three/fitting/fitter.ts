/** Chooses the shape of a body that is made of one or many meshes. */
import { type BufferGeometry, Matrix4, type Object3D, Quaternion, Vector3 } from "three";

import { InvalidArgument, choose } from "../../errors.js";
import type { KindName } from "../../properties.js";
import { Compound, type CompoundPart, type Shape, TriangleMesh } from "../../shapes.js";
import { type ConvexKind, RELATIVE_TOLERANCE, fitShape } from "../fit-shape.js";
import { type Form, formOf } from "./convexity.js";
import { type Piece, titleOf } from "./pieces.js";
import { type Triangles, joinTriangles, toGeometry, trianglesOf } from "./triangles.js";

/**
 * "auto" takes a sphere, box or capsule where a mesh is exactly one, and else its hull. But what is
 * concave, and not dynamic, keeps its triangles, as everything does with "mesh".
 */
export type ShapeKind = ConvexKind | "mesh";

const MAX_COMPOUND_PARTS = 256;
/** A dynamic mesh gets its hull anyway, and dents under this share of its size deserve no warning. */
const WARNING_TOLERANCE = 0.01;
const IDENTITY = new Matrix4();

/** The geometries that a warning has named. */
const warned = new WeakSet<BufferGeometry>();

function trianglesIn(pieces: readonly Piece[]): Triangles {
  return joinTriangles(pieces.map(({ geometry, toBody }) => trianglesOf(geometry, toBody)));
}

function join(pieces: readonly Piece[]): Piece {
  if (pieces.length === 1) return pieces[0];
  const isHollow = pieces.every((piece) => piece.isHollow);
  return { ...pieces[0], geometry: toGeometry(trianglesIn(pieces)), toBody: IDENTITY, isHollow };
}

function toMesh(pieces: readonly Piece[]): TriangleMesh {
  const { vertices, indices } = trianglesIn(pieces);
  return new TriangleMesh(vertices, indices);
}

/** Fitted along the piece's own axes, so that a turned box is still a box. */
function toPart({ geometry, toBody }: Piece): CompoundPart {
  const [position, rotation] = [new Vector3(), new Quaternion()];
  toBody.decompose(position, rotation, new Vector3());
  if (!(rotation.lengthSq() > 0)) rotation.identity();
  const stretch = new Matrix4()
    .makeRotationFromQuaternion(rotation.normalize())
    .transpose()
    .multiply(toBody)
    .setPosition(0, 0, 0);
  return { shape: fitShape(geometry, stretch, "auto"), position, rotation };
}

/** Fits the shapes of one call. It remembers geometries, which may change between calls. */
export class Fitter {
  private readonly forms = new Map<BufferGeometry, Form>();
  private readonly isDynamic: boolean;

  constructor(
    bodyKind: KindName,
    private readonly warn: (message: string) => void,
  ) {
    this.isDynamic = bodyKind === "dynamic";
  }

  fit(object: Object3D, all: readonly Piece[], kind: ShapeKind): Shape {
    choose("shape", kind, { auto: 0, sphere: 0, box: 0, capsule: 0, hull: 0, mesh: 0 });
    // A scale of zero is a common way to hide a part.
    const isThere = (piece: Piece): boolean =>
      piece.toBody.getMaxScaleOnAxis() !== 0 && this.formOf(piece) !== "empty";
    const pieces = all.length === 1 ? all : all.filter(isThere);
    if (pieces.length === 0) {
      throw new InvalidArgument(`${titleOf(object)} holds no triangles; expected a mesh under it`);
    }
    if (kind === "mesh") return toMesh(pieces);
    if (kind === "auto") return this.fitAuto(object, pieces);
    const { geometry, toBody } = join(pieces);
    return fitShape(geometry, toBody, kind);
  }

  private fitAuto(object: Object3D, pieces: readonly Piece[]): Shape {
    const parts = this.joinConvexFamilies(pieces);
    const concave = parts.find((part) => this.formOf(part) === "concave");
    const areTooMany = parts.length > MAX_COMPOUND_PARTS;
    if (!this.isDynamic) {
      // A flat part would become a slab, which stands proud of a level's floor.
      const hasSheets = parts.length > 1 && parts.some((part) => this.formOf(part) === "flat");
      if (concave || areTooMany || hasSheets) return toMesh(pieces);
    }
    if (areTooMany) {
      this.warnOnce(
        pieces[0],
        `${titleOf(object)} has ${parts.length} meshes, and a dynamic body takes ` +
          `${MAX_COMPOUND_PARTS}, so it collides as one convex hull`,
      );
      return this.fit(object, pieces, "hull");
    }
    if (concave) {
      const what =
        parts.length > 1 ? "has a mesh that is concave or open, which" : "is concave or open, but";
      this.warnOnce(
        concave,
        `${titleOf(object)} ${what} collides as its convex hull, being dynamic`,
      );
    }
    if (parts.length > 1) return new Compound(parts.map(toPart));
    return fitShape(parts[0].geometry, parts[0].toBody, "auto");
  }

  /** A loaded crate with a material on each side is six flat meshes, and one solid. */
  private joinConvexFamilies(pieces: readonly Piece[]): Piece[] {
    const families = new Map<Object3D | null, Piece[]>();
    for (const piece of pieces) {
      const family = families.get(piece.family);
      if (family) family.push(piece);
      else families.set(piece.family, [piece]);
    }
    return [...families.values()].flatMap((family) => {
      if (family.length === 1 || family.every((piece) => this.formOf(piece) === "solid"))
        return family;
      const whole = join(family);
      return this.formOf(whole) === "concave" ? family : [whole];
    });
  }

  /** Judged in the geometry's own frame, since no transform makes a convex thing concave. */
  private formOf({ geometry, isHollow }: Piece): Form {
    const form =
      this.forms.get(geometry) ??
      formOf(
        trianglesOf(geometry, IDENTITY),
        this.isDynamic ? WARNING_TOLERANCE : RELATIVE_TOLERANCE,
      );
    this.forms.set(geometry, form);
    return isHollow && form === "solid" ? "concave" : form;
  }

  private warnOnce({ geometry }: Piece, message: string): void {
    if (warned.has(geometry)) return;
    warned.add(geometry);
    this.warn(
      `${message}. Make it static or kinematic, build it of convex meshes, or pass shape: "hull".`,
    );
  }
}
