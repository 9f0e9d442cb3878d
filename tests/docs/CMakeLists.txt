if(RK_SANITIZE)
    return() # The commands would be the same as in the plain build.
endif()

foreach(part blocks tutorial limits links counts)
    add_test(NAME docs.${part} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check" ${part})
    set_tests_properties(docs.${part} PROPERTIES LABELS docs ENVIRONMENT
        "CC=${CMAKE_C_COMPILER};CXX=${CMAKE_CXX_COMPILER};RK_LIBRARY=$<TARGET_FILE:rk>")
endforeach()
