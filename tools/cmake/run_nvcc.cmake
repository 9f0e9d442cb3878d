# cmake -DOPTIONS=FILE -P run_nvcc.cmake -- WORD... HOST_OPTIONS WORD...
#
# Runs the words as a command, with the host's options in the place of HOST_OPTIONS.
# They end in -o OUTPUT SOURCE, and have nvcc write OUTPUT.d.
cmake_minimum_required(VERSION 3.22)
include("${CMAKE_CURRENT_LIST_DIR}/device_command.cmake")

# nvcc takes a comma for the start of another macro, and applies every -U after all the -D. So it
# gets no -U, which has already removed its -D, and no macro that the command itself defines.
set(kept "")
foreach(option IN LISTS options)
    if(option MATCHES "^-[DU]([A-Za-z0-9_]+)")
        set(same_macro "-D${CMAKE_MATCH_1}")
        if(option MATCHES "^-U" OR ";${words};" MATCHES ";${same_macro}[=(;]")
            continue()
        endif()
        string(REPLACE , "\\," option "${option}")
    elseif(option MATCHES "^-i(quote|dirafter)") # only its preprocessor knows these
        set(option "-Xcompiler=\"${option}\"")
    endif()
    list(APPEND kept "${option}")
endforeach()

list(FIND words HOST_OPTIONS at)
list(REMOVE_AT words ${at})
list(INSERT words ${at} "${kept}")
execute_process(COMMAND ${words} COMMAND_ERROR_IS_FATAL ANY)

# In its dependency file nvcc escapes the spaces of every path but the output's.
list(GET words -2 output)
string(REPLACE " " "\\ " escaped "${output}")
file(READ "${output}.d" rule)
string(REPLACE "${output} :" "${escaped} :" rule "${rule}")
file(WRITE "${output}.d" "${rule}")
