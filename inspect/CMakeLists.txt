file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
warptape_library(warptape_inspect SOURCES ${sources} LINK warptape_formats)
# The loops over elements are vectorised only at -O3.
set_source_files_properties(check/non_finite.cc diff/compare.cc diff/measure.cc
  PROPERTIES COMPILE_OPTIONS -O3)
