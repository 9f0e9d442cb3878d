add_library(example-common STATIC output_file.c program.c pump.c text.c)
target_include_directories(example-common PUBLIC .)
target_link_libraries(example-common PUBLIC rk::rk m)

find_library(CSV_LIBRARY csv REQUIRED)
add_library(example-table STATIC table.c)
target_link_libraries(example-table PUBLIC example-common "${CSV_LIBRARY}")
