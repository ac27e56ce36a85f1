enable_language(CUDA)
find_package(CUDAToolkit 13.0 REQUIRED)

# Only the headers: libcuda and libcupti are loaded at run time, so that one binary also starts
# where they are absent.
find_path(CUPTI_INCLUDE_DIR cupti.h REQUIRED
  HINTS ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_LIBRARY_ROOT}/extras/CUPTI/include)
add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE
  ${CUDAToolkit_INCLUDE_DIRS} ${CUPTI_INCLUDE_DIR})
target_link_libraries(cuda_headers INTERFACE ${CMAKE_DL_LIBS})
