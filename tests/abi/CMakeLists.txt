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

# Inline code is compiled by the program's compiler, and some of its errors come only with an object.
function(add_inline_test name compiler language standard)
    foreach(level Og O2)
        add_test(NAME abi.inline-${name}-${level} COMMAND "${compiler}" -x ${language}
            -std=${standard} -${level} -Wall -Wextra -Wpedantic -Wconversion -Werror
            "-I${PROJECT_SOURCE_DIR}/include" -c "${CMAKE_CURRENT_SOURCE_DIR}/inline.c"
            -o inline-${name}-${level}.o)
    endforeach()
endfunction()
add_inline_test(c "${CMAKE_C_COMPILER}" c c11)
add_inline_test(cxx "${CMAKE_CXX_COMPILER}" c++ c++17)
find_program(RK_CLANG clang)
if(RK_CLANG)
    add_inline_test(clang "${RK_CLANG}" c c11)
    add_inline_test(clang-cxx "${RK_CLANG}" c++ c++17)
else()
    rk_skip_test(abi.inline-clang "this needs clang")
endif()
