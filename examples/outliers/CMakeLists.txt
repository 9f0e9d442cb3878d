find_library(CSV_LIBRARY csv REQUIRED)

add_executable(rk-outliers main.c keys.c table.c)
target_link_libraries(rk-outliers PRIVATE example-common "${CSV_LIBRARY}")
rk_add_actors(rk-outliers actors.c)
