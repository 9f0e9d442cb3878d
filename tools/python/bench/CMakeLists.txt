add_library(python-bursts MODULE EXCLUDE_FROM_ALL bursts.c)
target_link_libraries(python-bursts PRIVATE rk::rk)
