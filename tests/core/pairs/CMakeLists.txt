splatcollide_add_test(
  pairs_test
  SOURCES convex_pair_test.cc overlap_boxes_test.cc shape_test.cc
  LIBRARIES splatcollide_test_support)
