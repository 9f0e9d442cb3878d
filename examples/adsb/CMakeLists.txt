add_executable(rk-adsb main.c)
target_link_libraries(rk-adsb PRIVATE example-common)
rk_add_actors(rk-adsb actors.c)
