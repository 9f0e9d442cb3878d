add_executable(rk-filter main.c speakers.c taps.c wav_output.c)
target_link_libraries(rk-filter PRIVATE example-sound)
rk_add_actors(rk-filter actors.c)
