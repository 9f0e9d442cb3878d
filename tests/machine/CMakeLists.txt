pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp)
set(number_actors "${PROJECT_SOURCE_DIR}/tests/support/number_actors.c")

rk_add_test(machine INTERNAL ACTORS "${number_actors}"
    SOURCES cgroup_test.c isa_test.c meter_test.c no_gpu_test.c table_test.c workers_test.c)
rk_add_actors(machine isa_actors.c CPU_ONLY FLAGS -URK_BASELINE_ONLY)

rk_add_test(sandbox SOURCES sandbox_test.c ACTORS "${number_actors}" LIBRARIES PkgConfig::SECCOMP
    EVERY_BACKEND)
rk_add_test(fallback SOURCES fallback_test.c ACTORS "${number_actors}" CUDA_ONLY LABELS once)
set_property(SOURCE fallback_test.c PROPERTY COMPILE_DEFINITIONS
    "NVCC_VERSION=\"${RK_NVCC_VERSION}\"")
