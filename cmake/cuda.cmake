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

# For code that is no part of a program: fat binaries and cubins.
set(nvcc ${CMAKE_CUDA_COMPILER})
if(CMAKE_CUDA_HOST_COMPILER)
  list(APPEND nvcc -ccbin ${CMAKE_CUDA_HOST_COMPILER})
else()
  list(APPEND nvcc -ccbin ${CMAKE_CXX_COMPILER})
endif()

set(architectures "75-real;80-real;90-real;100-real;120")
if(DEFINED ENV{CUDAARCHS})
  set(architectures "$ENV{CUDAARCHS}")
endif()
set(WARPTAPE_SAMPLE_ARCHITECTURES "${architectures}" CACHE STRING
  "The GPUs that the samples and GPU tests are built for")
set(WARPTAPE_ARCHITECTURES "75;80;90;100;110;120" CACHE STRING
  "The GPUs that warptape's own kernels have machine code for")

# A program to be recorded. Like a user's, it links nothing of warptape's.
function(warptape_cuda_program name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  set_target_properties(${name} PROPERTIES
    CUDA_STANDARD 20 CUDA_ARCHITECTURES "${WARPTAPE_SAMPLE_ARCHITECTURES}")
  warptape_self_contained(${name})
  target_compile_options(${name} PRIVATE -Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers)
endfunction()
