# The six workloads and their operands, for rkctl, the benchmark and the tests. Like the doctor, it
# shares the library's loader of the driver, and nothing else of runtime/.
add_library(rk_workload_kit STATIC EXCLUDE_FROM_ALL blas.c operands.c reference.c
    "${PROJECT_SOURCE_DIR}/runtime/engine/cuda/driver.c")
target_include_directories(rk_workload_kit PUBLIC .. PRIVATE "${PROJECT_SOURCE_DIR}/runtime")
target_link_libraries(rk_workload_kit PUBLIC rk::rk dl)
rk_add_actors(rk_workload_kit module.c)
