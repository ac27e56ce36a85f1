file(GLOB sources CONFIGURE_DEPENDS *_fuzz.cc)
# Other builds have these only for clang-tidy.
if(NOT WARPTAPE_FUZZ)
  add_library(fuzzers OBJECT EXCLUDE_FROM_ALL ${sources} tape_mutator.cc)
  target_compile_definitions(fuzzers PRIVATE WARPTAPE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(fuzzers PRIVATE warptape_formats nlohmann_json::nlohmann_json)
  return()
endif()

# fuzz_library(NAME PATTERN...): parts of the product that this build has in no library.
function(fuzz_library name)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  warptape_library(${name} SOURCES ${files} LINK warptape_formats nlohmann_json::nlohmann_json)
endfunction()
fuzz_library(fuzzed_reports cli/dap*.cc cli/show_*.cc cli/diff_json.cc cli/diff_text.cc cli/json.cc
  cli/nested_launches.cc cli/print.cc cli/wording.cc)
target_link_libraries(fuzzed_reports PUBLIC warptape_inspect)
fuzz_library(tape_mutator tests/fuzz/tape_mutator.cc)
fuzz_library(fuzzed_talk recorder/debugger/*.cc recorder/descriptor.cc recorder/target/channel.cc
  recorder/target/stream.cc replay/sanitizer.cc)
set_source_files_properties(${PROJECT_SOURCE_DIR}/recorder/debugger/gdb_process.cc
  ${PROJECT_SOURCE_DIR}/recorder/debugger/remains.cc PROPERTIES HEADER_FILE_ONLY ON)

set(archive_fuzz_needs tape_mutator warptape_inspect)
set(dap_fuzz_needs fuzzed_reports)
set(tape_fuzz_needs tape_mutator fuzzed_reports)
set(mi_fuzz_needs fuzzed_talk)
set(messages_fuzz_needs fuzzed_talk warptape_inspect)

add_custom_target(fuzzers)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_compile_definitions(${name} PRIVATE WARPTAPE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(${name} PRIVATE ${${name}_needs} warptape_formats)
  add_dependencies(fuzzers ${name})
endforeach()
