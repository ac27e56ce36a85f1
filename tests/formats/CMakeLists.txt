warptape_folder_sources(sources)
warptape_test(formats_test SOURCES ${sources} LINK warptape_formats)
