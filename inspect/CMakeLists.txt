file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
warptape_library(warptape_inspect SOURCES ${sources} LINK warptape_formats)
