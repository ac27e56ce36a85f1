warptape_schema(tape_schema tape.capnp)
warptape_folder_sources(sources)
warptape_library(warptape_formats
  SOURCES ${sources} ${tape_schema}
  LINK CapnProto::capnp lz4::lz4 xxhash::xxhash zstd::zstd)
# The loops over byte planes are vectorised only at -O3.
set_source_files_properties(chunk_codec.cc nibbles.cc PROPERTIES
  COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  set_source_files_properties(checksum_avx2.cc PROPERTIES
    COMPILE_OPTIONS -mavx2 SKIP_PRECOMPILE_HEADERS ON)
  set_source_files_properties(checksum.cc PROPERTIES COMPILE_DEFINITIONS WARPTAPE_AVX2)
endif()

# GCC's demangler has a form that can be stopped, but only in its static library.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libsupc++.a
  OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
if(EXISTS ${runtime})
  add_custom_command(OUTPUT cp-demangle.o COMMAND ${CMAKE_AR} x ${runtime} cp-demangle.o)
  target_sources(warptape_formats PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/cp-demangle.o)
  set_source_files_properties(demangle.cc PROPERTIES COMPILE_DEFINITIONS WARPTAPE_GCC_DEMANGLER)
endif()
