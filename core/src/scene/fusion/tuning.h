// Every constant that shapes scene memory. Lengths are in voxels, and evidence is in good views.
// "Blur" is the measured noise in voxels: 0 for exact depth, and about 0.4 for a good capture.
// Those for noisy depth were fitted together, to the figures of docs/accuracy.md.
#pragma once

#include <cstdint>

namespace splatcollide::fusion {

// Resolution.

// Unless it is set, the voxel is this many metres times a power of two.
inline constexpr float kBaseSpacingMeters = 0.03F;
// A voxel then serves up to this many of its widths from the camera.
inline constexpr float kAutoRange = 177;
// The voxel size that is reported, as a share of the median depth.
inline constexpr float kVoxelPerDepth = 0.01F;
// A voxel that the user chose serves up to this far, which bounds the work of a frame.
inline constexpr float kChosenRange = 300;
// Close-ups may halve the usual voxel this often. Each halving takes a view four times as near, or
// a walk along a wall would fill memory.
inline constexpr int kCloseUpLevels = 3;
// Voxels are kept wide enough that the blur is under this; finer ones would hold only noise.
inline constexpr float kMostBlur = 0.4F;
// A frame leaves alone what is more than this many levels finer than it can resolve.
inline constexpr int kMostFinerLevels = 2;
// Space is remembered this many times as far as the farthest surface, and at least this many
// voxels.
inline constexpr float kReachPerDepth = 1.5F;
inline constexpr float kLeastReach = 640;
// Memory starts with the first frame of which this share is surface.
inline constexpr float kUsefulShare = 0.01F;

// Reading a frame.

// Frames are thinned until their focal length is under this many pixels: two or three to a voxel.
inline constexpr float kMostSensorFocal = 300;
// Bends of up to this many times the frame's roughness are noise, and are smoothed away.
inline constexpr float kBendPerRoughness = 13;
// Noisy normals are leant this far towards the camera. At 0 rough ground stands about a fifth
// prouder; at 1 floors get bumpier.
inline constexpr float kLeanToCamera = 0.474F;
// Expected depth hangs a sheet from each silhouette to what is behind it, nearly along the rays. So
// a noisy pixel at a smaller cosine to its ray measures nothing. The limit falls to 0 at the
// worst blur, where true ground looks as steep.
inline constexpr float kLeastCosine = 0.23F;
// A thing is thin if what lies on both sides of it is further by this share of its depth.
inline constexpr float kThinGap = 0.1F;
// The noise is at least this many times a frame's roughness, for views that have nothing to
// disagree with yet.
inline constexpr float kNoisePerRoughness = 2;
// The share by which each new view moves the measured noise.
inline constexpr float kNoiseRate = 0.1F;
// Up to the first blur depth counts as exact, as rounding to float16 does. From the second it is
// noisy in full: normals no longer tell neighbouring faces apart.
inline constexpr float kLeastBlur = 0.04F;
inline constexpr float kFullBlur = 0.1F;
// Blur counts up to this much, so that a wild frame's tolerances stay within the truncation.
inline constexpr float kWorstBlur = 2;

// The estimate.

// A view measures voxels this far to either side of the surface. Views that disagree by more are
// not averaged, but outvote each other.
inline constexpr float kTruncation = 3.73F;
// Behind a noisy surface a view's weight fades over the first distance, down to the second, since
// it only guesses there. The little that remains beyond gives a bottom to the pits in rough ground.
inline constexpr float kFade = 1.75F;
inline constexpr float kNoisyFadeEnd = 2.8F;
inline constexpr float kLeastFade = 0.13F;
// A view of exact depth sees through a voxel only if all around it is open for this much further.
inline constexpr float kClearDepth = 2;
// Seeing through a surface counts by the cosine to it, but at least this much.
inline constexpr float kLeastSlant = 0.23F;
// What an outline counts, against a pixel that is square on.
inline constexpr float kOutlineWeight = 0.5F;
// An exact view has a weight of 1 square on from this far. Weight falls with the cosine and the
// square of distance, and nearer views count at most so much.
inline constexpr float kGoodViewRange = 70;
inline constexpr float kMostWeight = 1.5F;
// Splats are no truer from close by or square on, so noisy views all count this much, as far as
// their voxels serve. It is low so that the evidence field averages some fifty of them.
inline constexpr float kNoisyWeight = 0.35F;
// Splats err towards the camera, so seeing through a voxel counts as this many noisy views.
inline constexpr float kSeeingThrough = 2.66F;
// Where space was seen empty, new voxels start out empty, by this many noisy views times the blur.
// It stands for the views that looked past them before they were kept.
inline constexpr float kEmptyPriorPerBlur = 0.27F;
// A cell is kept voxel by voxel while one of them is this near the surface. On the empty side it
// stays for this share of the blur further, so that it remembers having outvoted a ghost.
inline constexpr float kShellReach = 1.2F;
inline constexpr float kKeptPerBlur = 0.33F;
// Normals at a smaller cosine belong to different faces, for exact and for noisy depth. A voxel
// keeps to the nearer face, so creases stay sharp and a thin slab keeps both its sides.
inline constexpr float kSameFaceWhenExact = 0.7F;
inline constexpr float kSameFaceWhenNoisy = -0.426F;
// Noise moves a measurement by up to this many times the blur.
inline constexpr float kSpreadPerBlur = 3;
// The share of its neighbours' second differences by which a noisy voxel is smoothed; 0.25 would
// put it at the mean of those beside it.
inline constexpr float kSmoothing = 0.175F;
// The mean of noisy views stands about this far proud, and surfels are sunk by it. It does not grow
// with the blur, since deeper views then outvote the others.
inline constexpr float kSink = 0.066F;
// A voxel with fewer known neighbours than this is a flake, and gives no surfel.
inline constexpr float kFewestNeighbours = 2;

// Time.

// A camera must move this share of its distance to count as another view.
inline constexpr float kNewViewAngle = 0.04F;
// This many frames in a row overrule all earlier views: the scene has changed.
inline constexpr int kStreakToChange = 12;
// Streaks are counted for three frames more, whose votes are sure to outweigh an earlier one from
// the same viewpoint.
inline constexpr int kLongestStreak = kStreakToChange + 3;
// A change must be at least this large, beyond the noise.
inline constexpr float kLeastChange = 0.4F;
// A view at a smaller cosine to a surface cannot overrule others: glossy floors mirror there.
inline constexpr float kConvincingFacing = 0.5F;
// The surface this near a resting body holds still: as far as a contact's blend reaches.
inline constexpr float kSupportMargin = 2;
// Frames that differ by less than this are alike, and are skipped once they change nothing or
// this many were fused.
inline constexpr float kAlike = 0.1F;
inline constexpr unsigned kUsefulRepeats = 32;

// A camera that has barely moved.

// It has moved by less than kNewViewAngle of the frame's median depth, and turned by less than this
// many radians.
inline constexpr float kSmallTurn = 0.1F;
// What has not changed in its view is fused once while it moves by this share of that depth,
inline constexpr float kTravelPerTurn = 2 * kNewViewAngle;
// and in at least this share of the frames. From 0.237 up, a brick's turns are at most 5 frames
// apart. At 0.15, a tenth more sight lines leak through a trained scene.
inline constexpr float kLeastTurnShare = 0.24F;

// What the latest frame adds.

// Memory accounts for a pixel that is this near its surface, beyond the noise.
inline constexpr float kExplained = 1.25F;
// What memory contradicts turns solid once it has been in view for this many frames. That is a
// little before memory takes it in, and serves for things that move too fast for that.
inline constexpr int kFramesToTrust = 9;

// The shares of the budget at which eviction starts and stops.
inline constexpr double kEvictAbove = 0.9;
inline constexpr double kEvictDownTo = 0.75;
// A brick in view has its age renewed this often, which spares copying it every frame.
inline constexpr uint64_t kRenewalFrames = 8;

}  // namespace splatcollide::fusion
