# The suites share one module, which nvcc then compiles once.
add_library(paths-chain STATIC chain.c ../pipelines/kit.c)
target_include_directories(paths-chain PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(paths-chain PRIVATE rk::rk PkgConfig::CRITERION)
rk_add_actors(paths-chain actors.c)

rk_add_test(paths CUDA_ONLY TIMEOUT 300
    SOURCES fast_test.c fused_test.c spread_test.c wide_test.c LIBRARIES paths-chain)
rk_add_test(paths-faults CUDA_ONLY TIMEOUT 300 LABELS once
    SOURCES faults_test.c LIBRARIES paths-chain)

rk_add_test(movers CUDA_ONLY TIMEOUT 300 SOURCES movers_test.c ../pipelines/kit.c ACTORS large_actors.c)

rk_add_test(shortcuts SOURCES shortcuts_test.c INTERNAL)
