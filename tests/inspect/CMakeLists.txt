warptape_folder_sources(sources debug_types_test.cc)
warptape_test(inspect_test SOURCES ${sources} LINK warptape_inspect)

# Real debug information needs the CUDA compiler, though no GPU.
if(WARPTAPE_RECORDER)
  set(sample ${CMAKE_CURRENT_SOURCE_DIR}/debug_types_sample.cu)
  set(cubin ${CMAKE_CURRENT_BINARY_DIR}/debug_types_sample.cubin)
  add_custom_command(OUTPUT ${cubin} DEPENDS ${sample} VERBATIM
    COMMAND ${nvcc} -G -cubin ${sample} -o ${cubin})
  target_sources(inspect_test PRIVATE debug_types_test.cc ${cubin})
  set_source_files_properties(debug_types_test.cc PROPERTIES
    COMPILE_DEFINITIONS WARPTAPE_DEBUG_CUBIN="${cubin}")
endif()
