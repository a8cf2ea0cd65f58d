// A closed room, 5 x 4 m and 2.6 m high with y up, and views of it from inside.
#pragma once

#include <vector>

#include "support/analytic_scene.h"

namespace splatcollide::testing {

inline AnalyticScene EmptyRoom(glm::dvec3 size = {5, 2.6, 4}) {
  AnalyticScene room;
  room.AddPlane({0, 0, 0}, {0, 1, 0}).AddPlane({0, size.y, 0}, {0, -1, 0});
  for (const glm::dvec3 inward :
       {glm::dvec3(1, 0, 0), glm::dvec3(-1, 0, 0), glm::dvec3(0, 0, 1), glm::dvec3(0, 0, -1)}) {
    room.AddPlane(-0.5 * size * inward, inward);
  }
  return room;
}

// With a table, a crate, a ball, and stairs along one wall.
inline AnalyticScene FurnishedRoom() {
  AnalyticScene room = EmptyRoom();
  room.AddBox({-1, 0.73, 0.6}, {0.6, 0.03, 0.4});
  for (const double x : {-1.5, -0.5}) {
    for (const double z : {0.3, 0.9}) room.AddBox({x, 0.35, z}, {0.04, 0.35, 0.04});
  }
  room.AddBox({0.6, 0.3, -0.5}, glm::dvec3(0.3), glm::angleAxis(0.5, glm::dvec3(0, 1, 0)));
  room.AddBall({1.2, 0.3, 0.9}, 0.3);
  for (int step = 1; step <= 4; ++step) {
    room.AddBox({-0.3 * step, 0.09 * step, -1.6}, {0.15, 0.09 * step, 0.4});
  }
  return room;
}

// A 320x240 view that is 90 degrees wide.
inline View WideView(glm::dvec3 eye, glm::dvec3 target) {
  View view = View::LookAt(eye, target);
  view.width = 320;
  view.height = 240;
  view.focal = 160;
  return view;
}

// From a ring of places, looking across the room, down and up in turn.
inline std::vector<View> RingOfViews(int count, glm::dvec3 ring = {1.7, 1.5, 1.2}) {
  std::vector<View> views;
  for (int i = 0; i < count; ++i) {
    const double angle = 2 * glm::pi<double>() * i / count;
    const glm::dvec3 eye = ring * glm::dvec3(std::cos(angle), 1, std::sin(angle));
    views.push_back(WideView(eye, {0, ring.y * (i % 2 == 0 ? 0.3 : 1.3), 0}));
  }
  return views;
}

inline std::vector<Rendering> LookAround(const AnalyticScene& room, int count,
                                         glm::dvec3 ring = {1.7, 1.5, 1.2}) {
  std::vector<Rendering> renderings;
  for (const View& view : RingOfViews(count, ring)) renderings.push_back(room.Render(view));
  return renderings;
}

}  // namespace splatcollide::testing
