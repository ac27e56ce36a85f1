warptape_folder_sources(sources)
add_executable(warptape_bench ${sources})
target_link_libraries(warptape_bench PRIVATE
  warptape_inspect warptape_test_support benchmark::benchmark_main)
add_dependencies(warptape_bench warptape)
