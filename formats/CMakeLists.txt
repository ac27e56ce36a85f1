# What the agent shares with the rest: records, but no codec and no files.
warptape_schema(tape_schema tape.capnp)
warptape_library(warptape_records
  SOURCES fingerprint.cc record.cc ${tape_schema}
  LINK CapnProto::capnp xxhash::xxhash)

warptape_folder_sources(sources fingerprint.cc record.cc)
warptape_library(warptape_formats SOURCES ${sources} LINK warptape_records zstd::zstd lz4::lz4)
# The byte-plane transposes are vectorised only at -O3.
set_source_files_properties(chunk_codec.cc PROPERTIES COMPILE_OPTIONS -O3)
