set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(sweep_check sweep_check.cc)
target_link_libraries(sweep_check PRIVATE warptape_recorder)
warptape_self_contained(sweep_check)
target_link_options(sweep_check PRIVATE -s)

warptape_cuda_program(workloads workloads.cu)
target_link_libraries(workloads PRIVATE cuda_headers)
