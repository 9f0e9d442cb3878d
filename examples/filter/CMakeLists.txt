pkg_check_modules(SNDFILE REQUIRED IMPORTED_TARGET sndfile)
pkg_check_modules(OGG REQUIRED IMPORTED_TARGET ogg)

add_executable(rk-filter main.c
    file_view.c ogg_pages.c seekable.c sound_input.c speakers.c tags.c taps.c wav_output.c)
target_link_libraries(rk-filter PRIVATE example-common PkgConfig::SNDFILE PkgConfig::OGG)
rk_add_actors(rk-filter actors.c)
