# cmake -DOUTPUT=FILE "-DOPENCL_FLAGS=FLAG..." -P make_opencl_source.cmake -- CC FLAG... MODULE
#
# Writes a module as one file of OpenCL C, and FILE.d with what that was made from. A module that
# cannot be OpenCL C still builds for the other back ends. Its file then holds the reason, which the
# engine gives when it refuses the module.
set(command "")
math(EXPR last "${CMAKE_ARGC} - 1")
foreach(at RANGE ${last})
    if(is_command)
        list(APPEND command "${CMAKE_ARGV${at}}")
    elseif(CMAKE_ARGV${at} STREQUAL "--")
        set(is_command TRUE)
    endif()
endforeach()
# One of the include folders has rk's headers, and among them those that replace the system's.
set(libc ${command})
list(FILTER libc INCLUDE REGEX "^-I")
list(TRANSFORM libc APPEND /rk/device/opencl/libc)
# They go before the target's own folders, as /usr/include may be among those.
separate_arguments(OPENCL_FLAGS)
set(preprocess ${command})
list(INSERT preprocess 1 ${OPENCL_FLAGS} ${libc})
set(depends -MQ "${OUTPUT}" -MF "${OUTPUT}.d")

execute_process(
    COMMAND ${preprocess} -MD ${depends} -o "${OUTPUT}"
    RESULT_VARIABLE failed ERROR_VARIABLE errors)
if(failed)
    string(REGEX MATCH "[^\n]*error[^\n]*" reason "${errors}")
    string(REPLACE "\"" "'" reason "${reason}")
    file(WRITE "${OUTPUT}" "#error \"${reason}\"\n")
    execute_process(COMMAND ${command} -M ${depends} ERROR_QUIET) # its own compile tells of errors
endif()
