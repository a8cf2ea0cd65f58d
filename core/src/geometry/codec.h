// The fields of a snapshot. A record lists its fields once, in their stored order:
//
//   void CodeLamp(auto& io, auto& lamp) {
//     CodeAll(io, lamp.id, lamp.pose);
//     if (io.version() >= 3) CodeWithin(io, lamp.brightness, 0, 1);
//   }
//
// With a ByteWriter the list writes. With a ByteReader it reads, and fails the reader on a value
// out of range. A range is part of the format, so it must never be a constant that gets tuned.
//
// CodeAll finds a further overload of Code only outside an unnamed namespace: make it `static`.
#pragma once

#include <optional>
#include <string>

#include "geometry/bytes.h"
#include "geometry/checks.h"

namespace splatcollide {

// `Plain` for reading, or `const Plain` for writing.
template <class T, class Plain>
concept Is = std::is_same_v<std::remove_const_t<T>, Plain>;

void CodeAll(auto& io, auto&... fields) { (Code(io, fields), ...); }

template <Number T>
void Code(ByteWriter& out, const T& value) {
  out.Put(value);
}
template <Number T>
void Code(ByteReader& in, T& value) {
  value = in.Get<T>();
}

// Reading a number outside [low, high], or NaN, fails and gives `low`.
template <Number T>
void CodeWithin(ByteWriter& out, const T& value, std::type_identity_t<T> /*low*/,
                std::type_identity_t<T> /*high*/) {
  out.Put(value);
}
template <Number T>
void CodeWithin(ByteReader& in, T& value, std::type_identity_t<T> low,
                std::type_identity_t<T> high) {
  value = in.Get<T>();
  if (!in.Require(value >= low && value <= high, "a number is out of range")) value = low;
}
// Each component lies within `limit` of 0.
void CodeWithin(auto& io, Is<Vec3> auto& v, float limit) {
  for (int axis = 0; axis < 3; ++axis) CodeWithin(io, v[axis], -limit, limit);
}

// An enum or a bool, as one byte.
template <class T>
void CodeChoice(ByteWriter& out, const T& value, T /*first*/, T /*last*/) {
  out.Put(static_cast<uint8_t>(value));
}
template <class T>
void CodeChoice(ByteReader& in, T& value, T first, T last) {
  uint8_t byte = 0;
  CodeWithin(in, byte, static_cast<uint8_t>(first), static_cast<uint8_t>(last));
  value = static_cast<T>(byte);
}

inline void Code(ByteWriter& out, bool value) { CodeChoice(out, value, false, true); }
inline void Code(ByteReader& in, bool& value) { CodeChoice(in, value, false, true); }
// Whether something follows, which the caller then codes.
inline bool CodeFlag(ByteWriter& out, bool follows) {
  Code(out, follows);
  return follows;
}
inline bool CodeFlag(ByteReader& in) {
  bool follows = false;
  Code(in, follows);
  return follows;
}
void Code(auto& io, Is<Vec3> auto& v) { CodeAll(io, v.x, v.y, v.z); }
void Code(auto& io, Is<Aabb> auto& box) { CodeAll(io, box.min, box.max); }

// Fails a reader unless `condition` holds for what it has read. Returns whether to go on.
inline bool Expect(ByteWriter& /*out*/, bool /*condition*/, std::string_view /*problem*/) {
  return true;
}
inline bool Expect(ByteReader& in, bool condition, std::string_view problem) {
  return in.Require(condition, problem);
}

void Code(auto& io, Is<Pose> auto& pose) {
  CodeWithin(io, pose.position, kMaxCoordinate);
  CodeAll(io, pose.rotation.x, pose.rotation.y, pose.rotation.z, pose.rotation.w);
  Expect(io, IsUnit(pose.rotation), "a rotation is not of unit length");
}

// Whether an optional has a value, which the caller then codes.
template <class T>
bool CodePresence(ByteWriter& out, const std::optional<T>& value) {
  return CodeFlag(out, value.has_value());
}
template <class T>
bool CodePresence(ByteReader& in, std::optional<T>& value) {
  const bool present = CodeFlag(in);
  value = present ? std::optional<T>(std::in_place) : std::nullopt;
  return present;
}
template <class T>
void Code(ByteWriter& out, const std::optional<T>& value) {
  if (CodePresence(out, value)) Code(out, *value);
}
template <class T>
void Code(ByteReader& in, std::optional<T>& value) {
  if (CodePresence(in, value)) Code(in, *value);
}

// Resizes `list` if the budget has room for it.
template <class List>
void Allocate(ByteReader& in, List& list, size_t count) {
  if (count <= list.capacity() || in.Spend(count * sizeof(typename List::value_type))) {
    list.resize(count);
  }
}

inline constexpr size_t kAnyCount = std::numeric_limits<size_t>::max();

// The size of a list, whose items the caller then codes in at least `min_item_bytes` each.
void CodeCount(ByteWriter& out, const auto& list, size_t /*min_item_bytes*/,
               size_t /*max_count*/ = kAnyCount) {
  out.Put<uint64_t>(list.size());
}
void CodeCount(ByteReader& in, auto& list, size_t min_item_bytes, size_t max_count = kAnyCount) {
  const size_t count = in.GetCount(min_item_bytes);
  if (in.Require(count <= max_count, "a list is too long")) Allocate(in, list, count);
}

// Contiguous numbers whose count both sides know.
void CodeArray(ByteWriter& out, const auto& numbers) {
  using Item = std::remove_cvref_t<decltype(*std::data(numbers))>;
  out.PutArray<Item>({std::data(numbers), std::size(numbers)});
}
void CodeArray(ByteReader& in, auto&& numbers) {
  in.GetArray(std::span(std::data(numbers), std::size(numbers)));
}

// A vector of numbers or a string, after its size.
void CodeList(auto& io, auto& numbers, size_t max_count = kAnyCount) {
  CodeCount(io, numbers, sizeof(numbers[0]), max_count);
  CodeArray(io, numbers);
}

}  // namespace splatcollide
