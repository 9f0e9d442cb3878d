add_library(example-common STATIC output_file.c program.c pump.c text.c)
target_include_directories(example-common PUBLIC .)
target_link_libraries(example-common PUBLIC rk::rk m)

find_library(CSV_LIBRARY csv REQUIRED)
add_library(example-table STATIC table.c)
target_link_libraries(example-table PUBLIC example-common "${CSV_LIBRARY}")

pkg_check_modules(SNDFILE REQUIRED IMPORTED_TARGET GLOBAL sndfile)
pkg_check_modules(OGG REQUIRED IMPORTED_TARGET GLOBAL ogg)
add_library(example-sound STATIC file_view.c ogg_pages.c seekable.c sound_input.c tags.c)
target_link_libraries(example-sound PUBLIC example-common PkgConfig::SNDFILE PkgConfig::OGG)
