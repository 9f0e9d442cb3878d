add_library(example-common STATIC program.c pump.c)
target_include_directories(example-common PUBLIC .)
target_link_libraries(example-common PUBLIC rk::rk m)
