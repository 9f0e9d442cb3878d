# cmake -DOUTPUT=FILE -DCOMPILER=CC -DCOMPILER_WORDS=WORDS -DOPTIONS=FILE "-DOPENCL_FLAGS=FLAG..."
#     -P make_opencl_source.cmake -- FLAG... MODULE
#
# Writes a module as one file of OpenCL C, and FILE.d with what that was made from. A module that
# cannot be OpenCL C still builds for the other back ends. Its file then holds the reason, which the
# engine gives when it refuses the module.
set(arguments "")
math(EXPR last "${CMAKE_ARGC} - 1")
foreach(at RANGE ${last})
    if(is_argument)
        list(APPEND arguments "${CMAKE_ARGV${at}}")
    elseif(CMAKE_ARGV${at} STREQUAL "--")
        set(is_argument TRUE)
    endif()
endforeach()

# Of the C compiler's options, only those of the preprocessor apply.
set(wanted "^-(D|U|I|include|imacros|iquote|isystem)")
file(READ "${OPTIONS}" options)
foreach(words IN LISTS options)
    if(words MATCHES "^SHELL:(.*)")
        separate_arguments(words UNIX_COMMAND "${CMAKE_MATCH_1}")
    endif()
    foreach(word IN LISTS words)
        if(flag)
            list(APPEND arguments "${flag}${word}")
            set(flag "")
        elseif(word MATCHES "${wanted}$")
            set(flag "${word}")
        elseif(word MATCHES "${wanted}")
            list(APPEND arguments "${word}")
        endif()
    endforeach()
endforeach()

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
