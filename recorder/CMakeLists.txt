add_subdirectory(target)

file(GLOB sources CONFIGURE_DEPENDS tools/*.cc)
warptape_library(warptape_tools SOURCES ${sources} LINK warptape_target)

if(NOT WARPTAPE_RECORDER)
  add_library(warptape_recorder INTERFACE)
  return()
endif()

# Our kernels, as arrays for the driver to load. Machine code serves its whole generation;
# PTX is only for later ones, since a driver cannot compile PTX from a newer toolkit.
set(architectures)
foreach(architecture IN LISTS WARPTAPE_ARCHITECTURES)
  list(APPEND architectures -gencode arch=compute_${architecture},code=sm_${architecture})
endforeach()
find_program(BIN2C bin2c HINTS ${CUDAToolkit_BIN_DIR} REQUIRED)
function(warptape_kernel_image name source)
  add_custom_command(
    OUTPUT ${name}_image.cc
    COMMAND ${nvcc} -std=c++20 -Werror all-warnings
      ${architectures} -gencode arch=compute_120,code=compute_120 -Xfatbin -compress-all
      -I ${PROJECT_SOURCE_DIR} -MD -MF ${name}.d -MT ${name}_image.cc
      -fatbin ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${name}.fatbin
    COMMAND ${BIN2C} --name warptape_${name}_image --type longlong --padd 0 ${name}.fatbin > ${name}_image.cc
    DEPENDS ${source}
    DEPFILE ${name}.d)
endfunction()
warptape_kernel_image(sweep snapshot/sweep.cu)
warptape_kernel_image(probe doctor/probe.cu)

# What the agent and the collector share.
warptape_schema(protocol_schema protocol.capnp)
warptape_folder_sources(sources)
warptape_library(warptape_link SOURCES ${sources} ${protocol_schema} LINK warptape_formats cuda_headers)
warptape_library(warptape_snapshot SOURCES snapshot/sweeper.cc sweep_image.cc LINK warptape_link)

# The way from the ring to the tape. It stands apart so that ThreadSanitizer needs no more built.
set(pipeline agent_connection chunk_queue code_library keeper kernel_filter report_router ring_reader
  scratch_file symbols timeline timing_matcher window worker_pool write_back)
list(TRANSFORM pipeline REPLACE .+ ${CMAKE_CURRENT_SOURCE_DIR}/collector/\\0.cc)
warptape_library(warptape_pipeline SOURCES ${pipeline} LINK warptape_link)

file(GLOB sources CONFIGURE_DEPENDS collector/*.cc debugger/*.cc doctor/*.cc)
list(REMOVE_ITEM sources ${pipeline})
warptape_library(warptape_recorder SOURCES ${sources} probe_image.cc
  LINK warptape_pipeline warptape_snapshot warptape_tools)
target_compile_definitions(warptape_recorder INTERFACE WARPTAPE_RECORDER)

file(GLOB sources CONFIGURE_DEPENDS agent/*.cc)
add_library(warptape-agent MODULE ${sources})
target_link_libraries(warptape-agent PRIVATE warptape_snapshot)
target_compile_options(warptape-agent PRIVATE -fvisibility=hidden -ftls-model=initial-exec -fno-plt)
# Nothing of ours may stand in for one of the program's own symbols, or the other way round.
target_link_options(warptape-agent PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/agent/exports.map
  LINKER:--exclude-libs,ALL LINKER:-Bsymbolic LINKER:-z,defs)
warptape_self_contained(warptape-agent)
# In every kind of build, our dlsym must end in a jump.
set_source_files_properties(agent/hook_table.cc PROPERTIES
  COMPILE_OPTIONS "-O2;-foptimize-sibling-calls;-fno-sanitize=all")
if(WARPTAPE_SANITIZE)
  # The programs that it is loaded into have no sanitizer's runtime.
  set_target_properties(warptape-agent PROPERTIES EXCLUDE_FROM_ALL ON)
else()
  add_dependencies(warptape_recorder warptape-agent)
endif()
set_source_files_properties(agent/link.cc PROPERTIES COMPILE_OPTIONS $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-mprfchw>)
