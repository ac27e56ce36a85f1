warptape_folder_sources(sources)
warptape_test(inspect_test SOURCES ${sources} LINK warptape_inspect)
