add_library(example-common STATIC program.c pump.c text.c)
target_include_directories(example-common PUBLIC .)
target_link_libraries(example-common PUBLIC rk::rk m)
