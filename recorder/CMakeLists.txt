add_subdirectory(target)
add_library(warptape_recorder INTERFACE)
