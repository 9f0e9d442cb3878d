add_executable(rk-outliers main.c keys.c)
target_link_libraries(rk-outliers PRIVATE example-table)
rk_add_actors(rk-outliers actors.c)
