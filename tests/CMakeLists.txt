# The simulated GPU reads PTX and a real one compiles it, so the tests' modules do without the machine
# code that would triple the time of their build.
set(RK_CUDA_ARCHITECTURES "")
list(APPEND RK_ACTOR_FLAGS -g1) # line numbers only, as the rest takes a quarter of the time

include("${PROJECT_SOURCE_DIR}/tools/cmake/rk_add_test.cmake")

# Recordings and tables that are not rk's to publish. Tests that need them skip without them.
cmake_path(SET RK_SHARED_DIR NORMALIZE "${PROJECT_SOURCE_DIR}/../shared")
if(IS_DIRECTORY "${RK_SHARED_DIR}/data")
    set(RK_TEST_DATA "${RK_SHARED_DIR}/data")
endif()

# The simulated GPU comes first, so that the suites can tell whether there is one.
if(RK_NVCC)
    rk_add_folders(tests/gpusim)
endif()
set(RK_FOLDERS_LEFT_OUT tests/gpusim)
rk_add_folders(tests/*)
