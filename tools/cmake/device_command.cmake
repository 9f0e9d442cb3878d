# For a script that is run as cmake -DOPTIONS=FILE -P SCRIPT -- WORD... Sets `words`, and `options` to
# what read_host_options.cmake has put in the file.
set(words "")
math(EXPR last "${CMAKE_ARGC} - 1")
foreach(at RANGE ${last})
    if(is_word)
        list(APPEND words "${CMAKE_ARGV${at}}")
    elseif(CMAKE_ARGV${at} STREQUAL "--")
        set(is_word TRUE)
    endif()
endforeach()

file(READ "${OPTIONS}" options)
string(REGEX REPLACE "\n$" "" options "${options}")
