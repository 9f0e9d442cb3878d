# cmake -DOPTIONS=FILE -P run_nvcc.cmake -- WORD... HOST_OPTIONS WORD...
#
# Runs the words as a command, with the host's options in the place of HOST_OPTIONS.
cmake_minimum_required(VERSION 3.22)
include("${CMAKE_CURRENT_LIST_DIR}/device_command.cmake")

# nvcc takes a comma for the start of another macro, and applies every -U after all the -D. So it
# gets only the last word on each macro, and none where that is a -U or one of the command's own.
set(kept "")
foreach(option IN LISTS options)
    if(option MATCHES "^-[DU]([A-Za-z0-9_]+)")
        set(same_macro "-D${CMAKE_MATCH_1}")
        list(FILTER kept EXCLUDE REGEX "^${same_macro}([=(]|$)")
        if(option MATCHES "^-U" OR ";${words};" MATCHES ";${same_macro}[=(;]")
            continue()
        endif()
        string(REPLACE , "\\," option "${option}")
    endif()
    list(APPEND kept "${option}")
endforeach()

list(FIND words HOST_OPTIONS at)
list(REMOVE_AT words ${at})
list(INSERT words ${at} ${kept})
execute_process(COMMAND ${words} COMMAND_ERROR_IS_FATAL ANY)
