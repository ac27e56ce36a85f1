# Settings for all of our own code.
add_library(warptape_options INTERFACE)
target_include_directories(warptape_options INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(warptape_options SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/generated)
target_compile_options(warptape_options INTERFACE
  $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion
    -Wno-missing-field-initializers -ffunction-sections -fdata-sections
    -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=>)
target_compile_definitions(warptape_options INTERFACE WARPTAPE_VERSION="${PROJECT_VERSION}")
target_link_libraries(warptape_options INTERFACE fmt_compiled Threads::Threads)

if(WARPTAPE_SANITIZE)
  target_compile_options(warptape_options INTERFACE
    $<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${WARPTAPE_SANITIZE} -fno-sanitize-recover=all
      -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS -DWARPTAPE_SANITIZED>
    $<$<COMPILE_LANG_AND_ID:CXX,Clang>:-fsanitize-ignorelist=${CMAKE_CURRENT_LIST_DIR}/unsanitized.txt>)
  target_link_options(warptape_options INTERFACE -fsanitize=${WARPTAPE_SANITIZE})
endif()

# Sets `out` to the C++ sources of the current folder, without those named after it.
function(warptape_folder_sources out)
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cc)
  list(REMOVE_ITEM sources ${ARGN})
  set(${out} ${sources} PARENT_SCOPE)
endfunction()

# warptape_library(NAME SOURCES file... [LINK target...])
function(warptape_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINK" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  target_link_libraries(${name} PUBLIC warptape_options ${ARG_LINK})
endfunction()

# Makes a binary need nothing but glibc, so that it can be copied to any target. Those that
# bear the project's name are the bundle, and are installed.
function(warptape_self_contained name)
  if(name MATCHES ^warptape)
    set_property(GLOBAL APPEND PROPERTY WARPTAPE_BUNDLE ${name})
  endif()
  # A build without the recorder never goes to a target, and its linker may know none of these.
  if(NOT WARPTAPE_RECORDER AND NOT MINGW)
    return()
  endif()
  # A sanitizer has to see each exception on its way into the unwinder.
  if(NOT WARPTAPE_SANITIZE)
    set(unwinder -static-libgcc)
  endif()
  target_link_options(${name} PRIVATE -static-libstdc++ ${unwinder}
    LINKER:--gc-sections LINKER:--as-needed)
  set_target_properties(${name} PROPERTIES SKIP_BUILD_RPATH ON)
  # The static libraries' debug information would be two thirds of the bundle. Samples need theirs.
  if(name MATCHES ^warptape AND NOT WARPTAPE_SANITIZE)
    target_link_options(${name} PRIVATE $<$<CONFIG:Release>:LINKER:--strip-debug>)
  endif()
endfunction()

# Compiles a schema, and sets `out` to the generated source and header.
function(warptape_schema out schema)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/${schema})
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${source})
  set(generated ${PROJECT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${generated})
  add_custom_command(
    OUTPUT ${generated}/${path}.c++ ${generated}/${path}.h
    COMMAND ${CAPNP_EXECUTABLE} compile -o ${CAPNPC_CXX_EXECUTABLE}:${generated}
      --src-prefix ${PROJECT_SOURCE_DIR} -I ${PROJECT_SOURCE_DIR} -I ${CAPNP_INCLUDE_DIRECTORY}
      ${source}
    DEPENDS ${source} ${PROJECT_SOURCE_DIR}/formats/tape.capnp
    VERBATIM)
  set(${out} ${generated}/${path}.c++ ${generated}/${path}.h PARENT_SCOPE)
endfunction()
