add_executable(rk-vad main.c)
target_link_libraries(rk-vad PRIVATE example-sound rk::safetensors)
rk_add_actors(rk-vad actors.c)
