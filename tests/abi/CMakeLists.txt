if(RK_SANITIZE)
    return() # The commands would be the same as in the plain build.
endif()

set(check "${CMAKE_CURRENT_SOURCE_DIR}/check")
add_test(NAME abi.released COMMAND "${check}" released "${CMAKE_C_COMPILER}" "${CMAKE_CXX_COMPILER}")
add_test(NAME abi.exports COMMAND "${check}" exports
    $<TARGET_FILE:rk> tools/cmake/librk.map include/rk)
foreach(name nats safetensors)
    if(TARGET rk_${name})
        add_test(NAME abi.exports-${name} COMMAND "${check}" exports
            $<TARGET_FILE:rk_${name}> tools/${name}/librk-${name}.map tools/${name}/include/rk)
    endif()
endforeach()
