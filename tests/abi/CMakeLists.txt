if(RK_SANITIZE)
    return() # The commands would be the same as in the plain build.
endif()

set(check "${CMAKE_CURRENT_SOURCE_DIR}/check")
add_test(NAME abi.released COMMAND "${check}" released "${CMAKE_C_COMPILER}" "${CMAKE_CXX_COMPILER}")
add_test(NAME abi.exports COMMAND "${check}" exports
    $<TARGET_FILE:rk> tools/cmake/librk.map include/rk)
if(TARGET rk_nats)
    add_test(NAME abi.exports-nats COMMAND "${check}" exports
        $<TARGET_FILE:rk_nats> tools/nats/librk-nats.map tools/nats/include/rk)
endif()
