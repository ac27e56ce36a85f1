add_subdirectory(target)
if(NOT WARPTAPE_RECORDER)
  return()
endif()

# Real output of nvcc, in each of its packings.
foreach(packing none speed size)
  add_custom_command(
    OUTPUT ${packing}.fatbin
    COMMAND ${nvcc} -G -DPACKING_${packing}
      -gencode arch=compute_80,code=sm_80 -gencode arch=compute_86,code=sm_86
      -gencode arch=compute_86,code=compute_86 -Xfatbin -compress-all --compress-mode ${packing}
      -fatbin ${CMAKE_CURRENT_SOURCE_DIR}/module.cu -o ${packing}.fatbin
    DEPENDS module.cu)
  list(APPEND fatbins ${packing}.fatbin)
endforeach()

# Two units linked into one cubin, for the oldest GPU with -G and for the newest with -lineinfo.
set(linked_architectures 75 120)
set(linked_flags -G -lineinfo)
foreach(sm flag IN ZIP_LISTS linked_architectures linked_flags)
  set(cubin ${nvcc} ${flag} -arch=sm_${sm} -rdc=true -cubin)
  add_custom_command(
    OUTPUT linked-${sm}.cubin
    COMMAND ${cubin} ${CMAKE_CURRENT_SOURCE_DIR}/linked.cu -o first-${sm}.cubin
    COMMAND ${cubin} ${CMAKE_CURRENT_SOURCE_DIR}/linked.cu -o second-${sm}.cubin -DSECOND_HALF
    COMMAND ${cubin} -dlink first-${sm}.cubin second-${sm}.cubin -o linked-${sm}.cubin
    DEPENDS linked.cu)
  list(APPEND fatbins linked-${sm}.cubin)
endforeach()

add_custom_target(packed_modules ALL DEPENDS ${fatbins})

warptape_test(pipeline_test SOURCES pipeline_test.cc LINK warptape_pipeline)

warptape_folder_sources(sources pipeline_test.cc stand_in_driver.cc stand_in_program.cc)
warptape_test(recorder_test
  SOURCES ${sources} ${PROJECT_SOURCE_DIR}/recorder/agent/stack_memo.cc
  LINK warptape_recorder warptape_inspect)
target_compile_definitions(recorder_test PRIVATE FATBIN_DIR="${CMAKE_CURRENT_BINARY_DIR}")
target_link_options(recorder_test PRIVATE LINKER:--build-id=0x74617065)
set_source_files_properties(code_sites_test.cc PROPERTIES
  COMPILE_DEFINITIONS SAMPLE_DIR="${PROJECT_BINARY_DIR}/samples")
add_dependencies(recorder_test packed_modules halts halts-debug heat-good nested)

add_library(stand_in_driver SHARED stand_in_driver.cc)
target_link_libraries(stand_in_driver PUBLIC cuda_headers)
target_link_options(stand_in_driver PRIVATE LINKER:-Bsymbolic)
set_target_properties(stand_in_driver PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/stand-in)
add_executable(stand_in_program stand_in_program.cc)
target_link_libraries(stand_in_program PRIVATE stand_in_driver warptape_options)
target_link_options(stand_in_program PRIVATE -static-libstdc++ -static-libgcc)
