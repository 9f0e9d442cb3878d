if(RK_SANITIZE)
    return() # They read only the source.
endif()

foreach(part includes engines)
    add_test(NAME layers.${part} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check" ${part})
endforeach()
