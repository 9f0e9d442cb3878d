pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)

# All of rk-bench but the modules that a variant of the kernel may replace.
add_library(rk-bench-common OBJECT main.c
    harness/build_folder.c harness/spectra.c harness/speech.c cases/fft.c cases/vad.c
    harness/child.c harness/contest.c harness/cpus.c harness/estimates.c harness/fail.c
    harness/flow.c harness/intake.c harness/jobs.c harness/machine.c harness/pages.c
    harness/process.c harness/report.c harness/rig.c harness/scores.c harness/signal.c
    harness/sums.c harness/trips.c harness/usage.c
    cases/after_stream.c cases/one_core.c
    cases/chain.c cases/clients.c cases/fir.c cases/footprint.c cases/host_side.c
    cases/idle_actors.c cases/keyed_sum.c cases/keys.c cases/pages.c cases/processes.c
    cases/profiler_off.c cases/round_trip.c cases/snapshot_pause.c cases/tick_cost.c
    cases/stream_file.c cases/stream_udp.c cases/throughput.c cases/watched.c cases/workloads.c
    cases/gpu_bandwidth.c cases/gpu_break_even.c cases/gpu_checkpoints.c cases/gpu_failover.c
    cases/gpu_from_idle.c cases/gpu_gemm.c cases/gpu_paths.c cases/gpu_probes.c
    cases/gpu_round_trip.c cases/gpu_throughput.c
    peers/find.c peers/ping_pong.c peers/roudi.c
    gpu/batches.c gpu/bulk.c gpu/copies.c gpu/device.c gpu/flag.c gpu/launches.c
    gpu/lstm.c gpu/rig.c gpu/round_trips.c gpu/stand_in.c)
# librk does not export these: the peers load the driver, and the kernel's stand-in lays out rings.
foreach(source engine/cuda/driver.c base/clock.c ring/handover.c ring/layout.c
    ring/notifier.c ring/ring.c ring/waiter.c)
    target_sources(rk-bench-common PRIVATE "${PROJECT_SOURCE_DIR}/runtime/${source}")
endforeach()
target_include_directories(rk-bench-common PUBLIC
    . "${PROJECT_SOURCE_DIR}/examples" "${PROJECT_SOURCE_DIR}/runtime" "${PROJECT_SOURCE_DIR}")
target_link_libraries(rk-bench-common PUBLIC
    rk::rk rk::safetensors rk_workload_kit PkgConfig::JANSSON pthread dl m)
target_compile_options(rk-bench-common PRIVATE -O3)
set_property(SOURCE cases/workloads.c PROPERTY COMPILE_OPTIONS ${RK_ACTOR_FLAGS})

rk_add_actors(rk-bench-common modules/deadlines.c modules/fir_vector.c modules/pages.c
    modules/spectra.c modules/streams.c CPU_ONLY)
rk_add_actors(rk-bench-common modules/bulk.c modules/grind.c modules/ledger.c gpu/kernels.c
    "${PROJECT_SOURCE_DIR}/examples/vad/actors.c")
# `omp simd` would vectorise a loop whatever the other flags say.
rk_add_actors(rk-bench-common modules/fir_scalar.c CPU_ONLY
    FLAGS -fno-openmp-simd -fno-tree-vectorize -fno-tree-slp-vectorize -Wno-unknown-pragmas)

# An archive, so that the linker takes from it only the modules that a variant has no copy of.
set(infer_module "${PROJECT_SOURCE_DIR}/examples/infer/actors.c")
add_library(rk-bench-modules STATIC)
target_include_directories(rk-bench-modules PRIVATE .)
target_link_libraries(rk-bench-modules PRIVATE rk::rk)
rk_add_actors(rk-bench-modules modules/actors.c "${infer_module}")

function(add_bench program)
    add_executable(${program} variant.c)
    target_link_libraries(${program} PRIVATE rk-bench-common rk-bench-modules)
endfunction()

add_bench(rk-bench)
if(TARGET rkctl)
    add_dependencies(rk-bench rkctl)
endif()

# add_variant(name define module...). The GPU kit runs every rk-bench-NAME that it finds. nvcc is
# slow, so a variant compiles only the modules that its define changes, and makes machine code for
# the last of the architectures only.
function(add_variant name define)
    set(architectures ${RK_CUDA_ARCHITECTURES})
    list(POP_BACK architectures newest)
    add_bench(rk-bench-${name})
    rk_add_actors(rk-bench-${name} ${ARGN} ARCHITECTURES ${newest})
    target_compile_definitions(rk-bench-${name} PRIVATE ${define})
    target_compile_options(rk-bench-${name} PRIVATE "-DBENCH_VARIANT=\"${define}\"")
endfunction()

if(RK_NVCC AND NOT RK_SANITIZE)
    add_variant(pause RK_BET_PAUSE_NS=500 modules/actors.c "${infer_module}")
    add_variant(chunk RK_BET_CHUNK=32 modules/actors.c)
endif()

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
