if(RK_SANITIZE)
    return() # Neither the simulator nor these tests would be built any differently.
endif()

# The simulator's own tests. The binary has no path to the simulator built in, so it can also
# run on a real GPU.
find_package(PkgConfig REQUIRED)
pkg_check_modules(GPUSIM_CRITERION REQUIRED IMPORTED_TARGET criterion)

# Only PTX, as for other tests. The ptxas of CUDA 12.0 crashes on the function pointers here.
set(fatbins "")
foreach(name arithmetic features mistakes protocols)
  set(fatbin "${CMAKE_CURRENT_BINARY_DIR}/${name}.fatbin")
  add_custom_command(OUTPUT "${fatbin}"
    COMMAND "${RK_NVCC}" --fatbin --no-compress -O3 -lineinfo -Werror all-warnings
      -gencode arch=compute_75,code=compute_75
      -o "${fatbin}" "${CMAKE_CURRENT_SOURCE_DIR}/${name}.cu"
    DEPENDS ${name}.cu arithmetic.h kernels.cuh kernels.h
    VERBATIM)
  list(APPEND fatbins "${fatbin}")
endforeach()

add_executable(gpusim-tests
  arithmetic_test.c checks_test.c control_test.c devices_test.c driver_test.c features_test.c
  harness.c ordering_test.c ring.c versions_test.c ${fatbins})
set_source_files_properties(harness.c PROPERTIES OBJECT_DEPENDS "${fatbins}")
set_target_properties(gpusim-tests PROPERTIES
  C_STANDARD 11 RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/tests")
target_include_directories(gpusim-tests BEFORE PRIVATE ..)
target_include_directories(gpusim-tests SYSTEM PRIVATE "${RK_CUDA_INCLUDE_DIR}")
target_compile_definitions(gpusim-tests PRIVATE
  _GNU_SOURCE FATBIN_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
# No sanitizers: the tests race with kernels on purpose, and fork children that start threads.
target_compile_options(gpusim-tests PRIVATE
  -ffp-contract=off -fwrapv -fno-sanitize=all -Wall -Wextra -Werror)
target_link_options(gpusim-tests PRIVATE -fno-sanitize=all)
target_link_libraries(gpusim-tests PRIVATE
  $<TARGET_NAME_IF_EXISTS:criterion-lean> PkgConfig::GPUSIM_CRITERION Threads::Threads m ${CMAKE_DL_LIBS})
add_dependencies(gpusim-tests gpusim)

add_test(NAME gpusim COMMAND gpusim-tests --jobs 1 --verbose)
set_tests_properties(gpusim PROPERTIES
  ENVIRONMENT "LD_LIBRARY_PATH=${CMAKE_BINARY_DIR}/gpusim" TIMEOUT 300)
