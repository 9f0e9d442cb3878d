# The suites share one module, which nvcc then compiles once.
add_library(failover-line STATIC line.c)
target_include_directories(failover-line PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(failover-line PRIVATE rk::rk_static PkgConfig::CRITERION)
rk_add_actors(failover-line actors.c)

rk_add_test(policies SOURCES policies_test.c LIBRARIES failover-line EVERY_BACKEND INTERNAL
    LABELS once)

# Objects, so that tests/planted can link them to a library that lacks one part of failover.
add_library(failover-cases OBJECT moments_test.c poison_test.c takeover_test.c)
target_include_directories(failover-cases PRIVATE
    "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/runtime" "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(failover-cases PRIVATE rk::rk_static PkgConfig::CRITERION)
rk_add_test(failover CUDA_ONLY INTERNAL TIMEOUT 300 LABELS once
    SOURCES buffers_test.c ends_test.c moves_test.c silence_test.c tables_test.c ../gpu/program.c
    LIBRARIES failover-cases failover-line)
rk_add_test(devices SOURCES devices_test.c two_gpus_test.c LIBRARIES failover-line CUDA_ONLY
    INTERNAL TIMEOUT 300 LABELS once)
rk_add_test(failover-costs SOURCES costs_test.c LIBRARIES failover-line CUDA_ONLY INTERNAL
    LABELS long once)

add_executable(failover-seeds
    seeded/main.c seeded/fault_injector.c seeded/plan.c seeded/run.c seeded/traffic.c seeded/oracle.c)
set_target_properties(failover-seeds PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
target_include_directories(failover-seeds PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(failover-seeds PRIVATE rk::rk pthread dl)
rk_add_actors(failover-seeds seeded/actors.c)
rk_register_test(failover-faults CUDA_ONLY TIMEOUT 600 LABELS long once
    COMMAND failover-seeds faults 1 50)
rk_register_test(failover-moves CUDA_ONLY TIMEOUT 300 LABELS once
    COMMAND failover-seeds moves 1 $<IF:$<BOOL:${RK_SANITIZE}>,2,10>)
rk_register_test(failover-devices CUDA_ONLY TIMEOUT 600 LABELS long once with-opencl
    COMMAND failover-seeds --devices faults 1 $<IF:$<BOOL:${RK_SANITIZE}>,6,24>)

pkg_check_modules(SNDFILE REQUIRED IMPORTED_TARGET sndfile)
rk_add_test(failover-examples CUDA_ONLY TIMEOUT 300 LABELS long once
    SOURCES examples_test.c ../examples/harness.c ../examples/filter_reference.c
    LIBRARIES PkgConfig::SNDFILE DEPENDS rk-filter rk-outliers rk-adsb rk-infer)
