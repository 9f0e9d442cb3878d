add_executable(rk-infer main.c)
target_link_libraries(rk-infer PRIVATE example-common)
rk_add_actors(rk-infer actors.c)
