pkg_check_modules(SNDFILE REQUIRED IMPORTED_TARGET sndfile)

add_executable(rk-filter main.c taps.c wav_output.c)
target_link_libraries(rk-filter PRIVATE example-common PkgConfig::SNDFILE)
rk_add_actors(rk-filter actors.c)
