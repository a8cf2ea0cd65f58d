// The tuning of scene memory. Lengths are in spacings: voxels, at the finest level.
#pragma once

namespace splatcollide::fusion {

// The default voxel, as a share of the first useful frame's median depth.
inline constexpr float kVoxelPerDepth = 0.01F;
// A frame is useful once this share of it is surface.
inline constexpr float kUsefulShare = 0.01F;
// Beyond this many voxels from the camera the spacing doubles, which bounds the work of a frame.
inline constexpr float kFinestRange = 300;
// Noise grows with distance, so on rough depth the finest spacing would hold little but noise.
inline constexpr float kRoughFinestRange = 150;
// Depth less rough than this is exact enough to trust single pixels and their normals.
inline constexpr float kSmoothDepth = 0.05F;
// A patch whose pixels stray further than this from their plane is taken pixel by pixel.
inline constexpr float kFlatness = 0.6F;

// Bends up to this many times the frame's median are noise. A frame of nothing but small curved
// things must not pass for very noisy, hence the cap.
inline constexpr float kNoisePerRoughness = 6;
inline constexpr float kMaxRoughness = 0.5F;
// Noise puts single pixels this many times the roughness off their surface.
inline constexpr float kMisfitPerRoughness = 2;
// Nearer to the camera than this many voxels, memory is too coarse to stand in for the frame.
inline constexpr float kCloseUpRange = 12;

// A view that shows a surface within this band of a remembered one shows that one. The band is
// narrow while views agree, so that small real steps survive, and widens with their disagreement.
inline constexpr float kMinBand = 2;
inline constexpr float kMaxBand = 5;
inline constexpr float kBandPerDisagreement = 8;
inline constexpr float kDisagreementDecay = 0.99F;
// The cosine of the widest angle between two normals of one surface.
inline constexpr float kSameFacing = 0.4F;
// A height field holds surface that faces its axis at least this much; the nearest axis has 0.58.
inline constexpr float kMinFacing = 0.45F;

// Each direction of view votes once on where a surfel lies, so a still camera cannot outvote the
// others. A surfel that only one direction has seen follows it, by this share each frame.
inline constexpr float kFollowRate = 0.125F;
// Smaller moves are not worth a copy of the tile.
inline constexpr float kSmallestMove = 0.004F;
// This many frames in a row overrule all earlier votes: the scene has changed.
inline constexpr int kStreakToChange = 12;
// A lasting move of a surface is told from noise once it is this large, plus the depth's roughness.
inline constexpr float kLeastDisplacement = 0.5F;
// A doubted surfel is dropped after this many frames in a row saw through it.
inline constexpr int kStreakToDrop = 24;
// A doubted surfel also turns solid once this many directions, and a majority, have seen it.
inline constexpr int kVotesToTrust = 3;

// The surface this near a resting body holds still: as far as a contact's blend reaches.
inline constexpr float kSupportMargin = 2;

// Frames that differ by less than this are alike, and are skipped once they change nothing or
// this many were fused.
inline constexpr float kAlike = 0.1F;
inline constexpr unsigned kUsefulRepeats = 32;

// The share of the budget that the space grid may take, and the shares at which eviction starts
// and stops.
inline constexpr double kSpaceShare = 0.25;
inline constexpr double kEvictAbove = 0.9;
inline constexpr double kEvictDownTo = 0.75;

}  // namespace splatcollide::fusion
