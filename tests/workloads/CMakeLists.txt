rk_add_test(workloads SOURCES results.c refusals.c figures.c included.c ACTORS included_actors.c
    LIBRARIES rk_workload_kit EVERY_BACKEND TIMEOUT 300 LABELS once)
target_include_directories(workloads PRIVATE "${PROJECT_SOURCE_DIR}/runtime")
target_compile_definitions(workloads PRIVATE RK_SGEMM=blas_sgemm)

# With OpenBLAS linked, as a user would. It is no cuda suite, or the GPU kit would pack the library.
pkg_check_modules(OPENBLAS REQUIRED IMPORTED_TARGET openblas)
rk_add_test(workloads-linked SOURCES included.c LIBRARIES rk_workload_kit PkgConfig::OPENBLAS
    LABELS long)
rk_add_actors(workloads-linked included_actors.c CPU_ONLY)
