/** The edits that make bodies of objects, and that change their kind. */
import type { Matrix4 } from "three";

import type { Edit } from "../../edits.js";
import { type BodyProperties, type KindName, MAX_NAME_BYTES } from "../../properties.js";
import type { Shape } from "../../shapes.js";
import type { Fitter, ShapeKind } from "../fitting/fitter.js";
import { pieceOf, piecesUnder } from "../fitting/pieces.js";
import { isMesh } from "../scenery.js";
import type { Binding, Recipe } from "./binding.js";

export interface MeshOptions extends BodyProperties {
  /** How to fit a shape to the object, or a shape in world units; default "auto". */
  shape?: ShapeKind | Shape;
  /** Whether the meshes under a mesh are part of its body; default false. A group's always are. */
  includeChildren?: boolean;
}

/** Instances whose scales agree this well, as 32-bit matrices allow, share a shape. */
const SAME_SCALE = 1e-5;

function isSameStretch(a: Matrix4, b: Matrix4): boolean {
  const tolerance = SAME_SCALE * a.getMaxScaleOnAxis();
  return a.elements.every((value, index) => Math.abs(value - b.elements[index]) <= tolerance);
}

/** Splits bindings into runs that can share a shape, which is then fitted and sent once. */
function runsOf(bindings: readonly Binding[]): Binding[][] {
  const runs: Binding[][] = [];
  for (const binding of bindings) {
    const first = runs.at(-1)?.[0];
    const isAlike =
      first?.object === binding.object &&
      first.recipe === binding.recipe &&
      isSameStretch(first.placement.objectToBody, binding.placement.objectToBody);
    if (isAlike) runs[runs.length - 1].push(binding);
    else runs.push([binding]);
  }
  return runs;
}

function shapeOf(binding: Binding, { shape, includeChildren }: Recipe, fitter: Fitter): Shape {
  if (typeof shape !== "string") return shape;
  const { object, instance, placement } = binding;
  // This also brings a skinned mesh's bones and bind matrix up to date.
  if (instance === undefined) object.updateMatrixWorld(true);
  const pieces =
    isMesh(object) && (instance !== undefined || !includeChildren)
      ? [pieceOf(object, placement.objectToBody)]
      : piecesUnder(object, placement.objectToBody);
  return fitter.fit(object, pieces, shape);
}

export function addEdits(
  bindings: readonly Binding[],
  options: MeshOptions,
  fitter: Fitter,
): Edit[] {
  const { shape: choice = "auto", includeChildren = false, ...properties } = options;
  const recipe = { shape: choice, includeChildren };
  return runsOf(bindings).map((run) => {
    const shape = shapeOf(run[0], recipe, fitter);
    for (const binding of run) {
      binding.recipe = recipe;
      binding.hasTriangleMesh = shape.kind === "triangleMesh";
    }
    const { name } = run[0].object;
    const isNameUsable = name && new TextEncoder().encode(name).length <= MAX_NAME_BYTES;
    const starts = run.map(({ placement }) => placement.start);
    return {
      ...properties,
      name: properties.name ?? (isNameUsable ? name : undefined),
      add: {
        shape,
        positions: starts.map(({ position }) => position),
        rotations: starts.map(({ rotation }) => rotation),
      },
    };
  });
}

/** Each body changes kind where its object is drawn. Call `commit` once the server has agreed. */
export function kindEdits(
  bindings: readonly Binding[],
  kind: KindName,
  options: MeshOptions,
  fitter: Fitter,
): { edits: Edit[]; commit: () => void } {
  const { shape: choice, includeChildren, ...properties } = options;
  const commits: (() => void)[] = [];
  const edits = runsOf(bindings).map((run) => {
    const [first] = run;
    const isChosen = choice !== undefined || includeChildren !== undefined;
    const recipe = isChosen
      ? {
          shape: choice ?? first.recipe?.shape ?? "auto",
          includeChildren: includeChildren ?? first.recipe?.includeChildren ?? false,
        }
      : first.recipe;
    // "auto" gives a concave thing its triangles unless it is dynamic.
    const mayDiffer = recipe?.shape === "auto" && first.hasTriangleMesh === (kind === "dynamic");
    let shape = recipe && (isChosen || mayDiffer) ? shapeOf(first, recipe, fitter) : undefined;
    const hasTriangleMesh = shape ? shape.kind === "triangleMesh" : first.hasTriangleMesh;
    if (!isChosen && hasTriangleMesh === first.hasTriangleMesh) shape = undefined;
    commits.push(() => {
      for (const binding of run) Object.assign(binding, { recipe, hasTriangleMesh });
    });
    const poses = run.map(({ placement }) => placement.pose());
    return {
      ...(kind === "kinematic" && { velocity: 0, angularVelocity: 0 }),
      ...properties,
      kind,
      shape,
      update: run.map(({ id }) => id),
      position: poses.map(({ position }) => position),
      rotation: poses.map(({ rotation }) => rotation),
    };
  });
  return { edits, commit: () => commits.forEach((commit) => commit()) };
}
