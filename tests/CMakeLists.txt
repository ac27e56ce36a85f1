find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

warptape_library(warptape_test_support
  SOURCES support/large_tapes.cc support/tape_builder.cc
  LINK warptape_formats)

add_custom_target(unit_tests)

# warptape_test(NAME SOURCES file... LINK target...)
function(warptape_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINK" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  add_dependencies(unit_tests ${name})
  # Optimising test bodies costs more time than it saves. The sanitizers' builds optimise nothing.
  if(NOT WARPTAPE_SANITIZE)
    target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
  endif()
  target_compile_definitions(${name} PRIVATE WARPTAPE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name} PRIVATE ${ARG_LINK} warptape_test_support GTest::gmock_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST)
endfunction()

add_subdirectory(formats)
add_subdirectory(inspect)
add_subdirectory(recorder)
add_subdirectory(replay)
if(NOT WIN32)
  find_package(benchmark CONFIG REQUIRED)
  add_subdirectory(bench)
  add_subdirectory(viewer)
endif()
if(WARPTAPE_RECORDER)
  add_subdirectory(gpu)
  add_executable(made_up_program support/made_up_program.cc)
  target_link_libraries(made_up_program PRIVATE warptape_test_support)
  target_link_options(made_up_program PRIVATE LINKER:--strip-debug)
  warptape_self_contained(made_up_program)
endif()
