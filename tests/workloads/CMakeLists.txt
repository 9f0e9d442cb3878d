rk_add_test(workloads SOURCES results.c refusals.c figures.c LIBRARIES rk_workload_kit
    BOTH_BACKENDS LABELS once)
target_include_directories(workloads PRIVATE "${PROJECT_SOURCE_DIR}/runtime")

# As a user builds them: in a module of their own, with OpenBLAS linked.
pkg_check_modules(OPENBLAS REQUIRED IMPORTED_TARGET openblas)
rk_add_test(workloads-included SOURCES included.c ACTORS included_actors.c
    LIBRARIES rk_workload_kit PkgConfig::OPENBLAS BOTH_BACKENDS LABELS once long)
