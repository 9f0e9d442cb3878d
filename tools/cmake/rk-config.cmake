# find_package(rk) gives the libraries rk::rk and rk::rk_static, and rk_add_actors().
if(CMAKE_VERSION VERSION_LESS 3.22)
    set(rk_FOUND FALSE)
    set(rk_NOT_FOUND_MESSAGE "rk needs CMake 3.22 or later.")
    return()
endif()
include("${CMAKE_CURRENT_LIST_DIR}/rk-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/rk_add_actors.cmake")
