warptape_schema(tape_schema tape.capnp)
warptape_folder_sources(sources)
warptape_library(warptape_formats
  SOURCES ${sources} ${tape_schema}
  LINK CapnProto::capnp lz4::lz4 xxhash::xxhash zstd::zstd)
# The byte-plane transposes are vectorised only at -O3.
set_source_files_properties(chunk_codec.cc PROPERTIES COMPILE_OPTIONS -O3)
