# Compiles each target's files in the groups that units.py finds.
find_package(Python3 REQUIRED COMPONENTS Interpreter)

# A local name may now hide another file's private one, and GCC takes each file for a header.
target_compile_options(warptape_options INTERFACE
  $<$<COMPILE_LANGUAGE:CXX>:-Wno-shadow $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>>)

# GCC gains too little from a precompiled header to pay for it. All targets share this one, so their
# code must be of one kind.
if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  target_precompile_headers(warptape_formats PRIVATE ${CMAKE_CURRENT_LIST_DIR}/precompiled.h)
  target_compile_options(warptape_options INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-fPIC>)
endif()

function(warptape_unite_target target folder)
  get_target_property(sources ${target} SOURCES)
  set(files)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${folder} NORMALIZE)
    cmake_path(IS_PREFIX PROJECT_BINARY_DIR ${source} generated)
    if(source MATCHES "\\.cc$" AND EXISTS ${source} AND NOT generated)
      list(APPEND files ${source})
      # A precompiled header fits only the options that it was made with.
      get_source_file_property(options ${source} TARGET_DIRECTORY ${target} COMPILE_OPTIONS)
      if(options)
        set_property(SOURCE ${source} TARGET_DIRECTORY ${target} PROPERTY SKIP_PRECOMPILE_HEADERS ON)
      endif()
    endif()
  endforeach()
  get_target_property(options ${target} COMPILE_OPTIONS)
  get_target_property(libraries ${target} LINK_LIBRARIES)
  if(CMAKE_CXX_COMPILER_ID MATCHES Clang AND libraries MATCHES warptape_ AND NOT options
      AND NOT target STREQUAL warptape_formats)
    target_precompile_headers(${target} REUSE_FROM warptape_formats)
  endif()
  list(LENGTH files count)
  if(count LESS 2)
    return()
  endif()
  # An edit can bring a name that clashes.
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  execute_process(COMMAND ${Python3_EXECUTABLE} cmake/units.py ${files}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE lines COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "[^\n]+" groups "${lines}")
  foreach(group IN LISTS groups)
    string(REPLACE "\t" ";" group ${group})
    list(GET group 0 first)
    cmake_path(RELATIVE_PATH first BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${first} name)
    set_source_files_properties(${group} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${name})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

function(warptape_unite folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    warptape_unite_target(${target} ${folder})
  endforeach()
  get_directory_property(folders DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(inner IN LISTS folders)
    warptape_unite(${inner})
  endforeach()
endfunction()

warptape_unite(${PROJECT_SOURCE_DIR})
