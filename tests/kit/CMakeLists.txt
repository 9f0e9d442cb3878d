if(RK_SANITIZE)
    return() # The kit is packed from plain builds only.
elseif(NOT TARGET gpusim)
    rk_skip_test(kit "this build has no simulated GPU, which needs nvcc")
    return()
endif()

add_test(NAME kit COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check" "${PROJECT_BINARY_DIR}")
set_tests_properties(kit PROPERTIES TIMEOUT 300)
