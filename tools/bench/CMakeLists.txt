pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)

add_executable(rk-bench main.c
    harness/child.c harness/contest.c harness/cpus.c harness/fail.c harness/flow.c harness/intake.c
    harness/machine.c harness/pages.c harness/report.c harness/rig.c harness/scores.c
    harness/signal.c harness/sums.c harness/trips.c harness/usage.c
    cases/chain.c cases/fir.c cases/footprint.c cases/idle_actors.c cases/keyed_sum.c cases/keys.c
    cases/host_side.c cases/pages.c
    cases/round_trip.c cases/stream_file.c cases/stream_udp.c cases/throughput.c
    cases/gpu_bandwidth.c cases/gpu_from_idle.c cases/gpu_hop.c cases/gpu_round_trip.c
    cases/gpu_checkpoints.c cases/gpu_failover.c cases/gpu_throughput.c
    cases/watched.c
    cases/gpu_gemm.c cases/profiler_off.c cases/workloads.c harness/jobs.c
    peers/find.c peers/ping_pong.c
    gpu/batches.c gpu/copies.c gpu/device.c gpu/flag.c gpu/launches.c gpu/rig.c gpu/stand_in.c)
# librk does not export these: the peers load the driver, and the kernel's stand-in lays out rings.
foreach(source backend/cuda/driver.c base/clock.c ring/bell.c ring/ring.c)
    target_sources(rk-bench PRIVATE "${PROJECT_SOURCE_DIR}/runtime/${source}")
endforeach()
target_include_directories(rk-bench PRIVATE
    . "${PROJECT_SOURCE_DIR}/examples" "${PROJECT_SOURCE_DIR}/runtime" "${PROJECT_SOURCE_DIR}")
target_link_libraries(rk-bench PRIVATE rk::rk rk_workload_kit PkgConfig::JANSSON pthread dl m)
target_compile_options(rk-bench PRIVATE -O3)
set_property(SOURCE cases/workloads.c PROPERTY COMPILE_OPTIONS ${RK_ACTOR_FLAGS})
if(TARGET rkctl)
    add_dependencies(rk-bench rkctl)
endif()

rk_add_actors(rk-bench modules/fir_vector.c modules/pages.c modules/streams.c CPU_ONLY)
rk_add_actors(rk-bench modules/actors.c modules/bulk.c modules/ledger.c gpu/kernels.c)
# `omp simd` would vectorise a loop whatever the other flags say.
rk_add_actors(rk-bench modules/fir_scalar.c CPU_ONLY
    FLAGS -fno-openmp-simd -fno-tree-vectorize -fno-tree-slp-vectorize -Wno-unknown-pragmas)

# The sanitizers are there to watch rk, and cannot see into the peers' assembly and libraries.
if(NOT RK_SANITIZE)
    add_subdirectory(peers)
    # One program, twice, for profiler-off. The second's own module takes the place of the kit's.
    foreach(program profiler-job profiler-job-bare)
        add_executable(${program} cases/profiler_job.c)
        target_link_libraries(${program} PRIVATE rk_workload_kit)
        set_property(TARGET ${program} PROPERTY RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
        add_dependencies(rk-bench ${program})
    endforeach()
    rk_add_actors(profiler-job-bare ../workloads/module.c CPU_ONLY FLAGS -DRK_NO_PROFILER)
endif()

# Deferred, because the test helpers and the simulated GPU are defined after this folder.
cmake_language(DEFER DIRECTORY "${PROJECT_SOURCE_DIR}" CALL
    rk_register_test bench COMMAND rk-bench --quick)
cmake_language(DEFER DIRECTORY "${PROJECT_SOURCE_DIR}" CALL
    rk_register_test bench CUDA_ONLY LABELS long once COMMAND rk-bench --gpu --quick)
cmake_language(DEFER DIRECTORY "${PROJECT_SOURCE_DIR}" CALL
    rk_register_test bench-failover CUDA_ONLY LABELS long once
    COMMAND rk-bench --quick gpu-failover)
