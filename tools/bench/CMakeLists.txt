pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)

add_executable(rk-bench main.c
    harness/child.c harness/contest.c harness/cpus.c harness/fail.c harness/flow.c harness/intake.c
    harness/machine.c harness/report.c harness/rig.c harness/trips.c harness/usage.c
    cases/chain.c cases/fir.c cases/footprint.c cases/idle_actors.c cases/keys.c
    cases/round_trip.c cases/stream_file.c cases/stream_udp.c cases/throughput.c
    cases/gpu_bandwidth.c cases/gpu_from_idle.c cases/gpu_hop.c cases/gpu_round_trip.c
    cases/gpu_checkpoints.c cases/gpu_failover.c cases/gpu_throughput.c
    peers/ping_pong.c
    gpu/copies.c gpu/device.c gpu/flag.c gpu/launches.c gpu/rig.c
    "${PROJECT_SOURCE_DIR}/runtime/backend/cuda/driver.c")
target_include_directories(rk-bench PRIVATE
    . "${PROJECT_SOURCE_DIR}/examples" "${PROJECT_SOURCE_DIR}/runtime")
target_link_libraries(rk-bench PRIVATE rk::rk PkgConfig::JANSSON pthread dl m)
# The peers are mostly headers, so these are their flags too.
target_compile_options(rk-bench PRIVATE -O3)

rk_add_actors(rk-bench modules/fir_vector.c modules/streams.c CPU_ONLY)
rk_add_actors(rk-bench modules/actors.c modules/bulk.c modules/ledger.c gpu/kernels.c)
# `omp simd` would vectorise a loop whatever the other flags say.
rk_add_actors(rk-bench modules/fir_scalar.c CPU_ONLY
    FLAGS -fno-openmp-simd -fno-tree-vectorize -fno-tree-slp-vectorize -Wno-unknown-pragmas)

find_path(RK_CK_INCLUDE ck_ring.h)
find_path(RK_CAF_INCLUDE caf/all.hpp)
find_library(RK_CAF_LIBRARY caf_core)
if(RK_CAF_INCLUDE AND RK_CAF_LIBRARY)
    # Later versions name their settings differently.
    file(GLOB caf_configs
        "${RK_CAF_INCLUDE}/caf/config.hpp" "${RK_CAF_INCLUDE}/caf/detail/build_config.hpp")
    foreach(config IN LISTS caf_configs)
        file(STRINGS "${config}" line REGEX "^#define CAF_VERSION 17[0-9][0-9]$")
        string(APPEND caf_version "${line}")
    endforeach()
endif()

# ThreadSanitizer sees neither ck's assembly nor the inside of CAF, and would report races.
if(RK_CK_INCLUDE AND NOT RK_SANITIZE STREQUAL "thread")
    target_sources(rk-bench PRIVATE peers/ck.c)
    target_include_directories(rk-bench SYSTEM PRIVATE "${RK_CK_INCLUDE}")
    set_property(SOURCE cases/round_trip.c cases/throughput.c peers/ck.c
        APPEND PROPERTY COMPILE_DEFINITIONS HAVE_CK)
endif()
# Under AddressSanitizer, gcc warns about CAF's own headers.
if(caf_version AND NOT RK_SANITIZE)
    target_sources(rk-bench PRIVATE peers/caf.cpp)
    target_include_directories(rk-bench SYSTEM PRIVATE "${RK_CAF_INCLUDE}")
    target_link_libraries(rk-bench PRIVATE "${RK_CAF_LIBRARY}")
    set_property(SOURCE cases/chain.c peers/caf.cpp APPEND PROPERTY COMPILE_DEFINITIONS HAVE_CAF)
endif()

# Deferred, because the test helpers and the simulated GPU are defined after this folder.
cmake_language(DEFER DIRECTORY "${PROJECT_SOURCE_DIR}" CALL
    rk_register_test bench COMMAND rk-bench --quick)
cmake_language(DEFER DIRECTORY "${PROJECT_SOURCE_DIR}" CALL
    rk_register_test bench CUDA_ONLY LABELS long once COMMAND rk-bench --gpu --quick)
cmake_language(DEFER DIRECTORY "${PROJECT_SOURCE_DIR}" CALL
    rk_register_test bench-failover CUDA_ONLY LABELS long once
    COMMAND rk-bench --quick gpu-failover)
