add_executable(rk-bars main.c arguments.c feed.c numbers.c progress.c rows.c state.c times.c)
target_link_libraries(rk-bars PRIVATE example-table)
rk_add_actors(rk-bars actors.c)
