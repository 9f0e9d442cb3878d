# cmake -DOUTPUT=FILE -DCOMPILER=CC -DCOMPILER_WORDS=WORDS -DOPTIONS=FILE "-DOPENCL_FLAGS=FLAG..."
#     -P make_opencl_source.cmake -- -IFOLDER... MODULE
#
# Writes a module as one file of OpenCL C, and FILE.d with what that was made from. A module that
# cannot be OpenCL C still builds for the other back ends. Its file then holds the reason, which the
# engine gives when it refuses the module.
cmake_minimum_required(VERSION 3.22)
include("${CMAKE_CURRENT_LIST_DIR}/device_command.cmake")
set(arguments ${options} ${words})

# One of the include folders has rk's headers, and among them those that replace the system's. These
# come first, as /usr/include may be one of the folders.
set(libc ${arguments})
list(FILTER libc INCLUDE REGEX "^-I")
list(TRANSFORM libc APPEND /rk/device/opencl/libc)
separate_arguments(compiler UNIX_COMMAND "${COMPILER_WORDS}")
list(PREPEND compiler "${COMPILER}")
separate_arguments(OPENCL_FLAGS)
set(depends -MQ "${OUTPUT}" -MF "${OUTPUT}.d")

execute_process(
    COMMAND ${compiler} ${OPENCL_FLAGS} ${libc} ${arguments} -MD ${depends} -o "${OUTPUT}"
    RESULT_VARIABLE failed ERROR_VARIABLE errors)
if(failed)
    string(REGEX MATCH "[^\n]*error[^\n]*" reason "${errors}")
    string(REPLACE "\"" "'" reason "${reason}")
    file(WRITE "${OUTPUT}" "#error \"${reason}\"\n")
    # Its own compile tells of errors. A header that is still to be generated has this run again.
    execute_process(COMMAND ${compiler} ${arguments} -M -MG ${depends} ERROR_QUIET)
endif()
