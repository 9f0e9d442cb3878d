# cmake -DCOMMANDS=compile_commands.json -DMARKER=TEXT -DOUTPUT=FILE -P read_host_options.cmake
#
# Lists the macros, forced includes and include folders of the compile command that has MARKER. A
# macro that only the host's compiler saw would silently give a device other code. CMake has a dozen
# ways to set one, and only the finished command shows them all.
cmake_minimum_required(VERSION 3.22)

# Parsing the whole file once for each entry would be slow, and CMake writes one key on each line.
file(READ "${COMMANDS}" text)
string(FIND "${text}" "${MARKER}" at)
if(at EQUAL -1)
    message(FATAL_ERROR "No command in ${COMMANDS} compiles the module of ${OUTPUT}.")
endif()
string(SUBSTRING "${text}" 0 ${at} before)
string(FIND "${before}" "\n{" start REVERSE)
string(SUBSTRING "${text}" ${start} -1 entry)
string(FIND "${entry}" "\n}" end)
string(SUBSTRING "${entry}" 0 ${end} entry)
string(JSON folder GET "${entry}}" directory)
string(JSON command GET "${entry}}" command)

# These would split or join the items of a list, so control characters stand in for them.
set(specials "\\;[]")
string(ASCII 1 backslash)
string(ASCII 2 3 4 list_stand_ins)
set(stand_ins "${backslash}${list_stand_ins}")
function(translate variable from to)
    set(text "${${variable}}")
    foreach(at RANGE 3)
        string(SUBSTRING "${from}" ${at} 1 old)
        string(SUBSTRING "${to}" ${at} 1 new)
        string(REPLACE "${old}" "${new}" text "${text}")
    endforeach()
    set(${variable} "${text}" PARENT_SCOPE)
endfunction()

# The command is as make or ninja gets it: with each dollar doubled, and for a shell to expand.
string(REPLACE "$$" "$" command "${command}")
execute_process(COMMAND sh -c "printf '%s\\n' ${command}" WORKING_DIRECTORY "${folder}"
    OUTPUT_VARIABLE command COMMAND_ERROR_IS_FATAL ANY)
translate(command "${specials}" "${stand_ins}")
string(REPLACE "\n" ";" command "${command}")

set(words "")
while(NOT command STREQUAL "")
    list(POP_FRONT command word)
    if(word MATCHES "^@(.+)") # a response file
        set(response "${CMAKE_MATCH_1}")
        translate(response "${stand_ins}" "${specials}")
        cmake_path(ABSOLUTE_PATH response BASE_DIRECTORY "${folder}")
        file(READ "${response}" more)
        translate(more "${specials}" "\\${list_stand_ins}")
        separate_arguments(more UNIX_COMMAND "${more}")
        string(REPLACE "\\" "${backslash}" more "${more}")
        set(command "${more};${command}")
    elseif(word MATCHES "^-Wp,(.*)")
        string(REPLACE , ";" word "${CMAKE_MATCH_1}")
        list(APPEND words "${word}")
    else()
        list(APPEND words "${word}")
    endif()
    set(command "${command}") # the last POP_FRONT unsets it
endwhile()

# rk's own embed the device's code. The others make the host's C library check its callers.
set(host_only "^(RK_FATBIN|RK_OPENCL_SOURCE|_FORTIFY_SOURCE|_GLIBCXX_[A-Z_]+)(=|$)")
set(flags "D|U|I|include|imacros|iquote|isystem|idirafter")
foreach(word IN LISTS words)
    if(word MATCHES "^-(${flags})$")
        set(pending "${word}")
        continue()
    endif()
    set(word "${pending}${word}")
    set(pending "")
    if(NOT word MATCHES "^-(${flags})(.+)")
        continue()
    endif()
    set(flag "${CMAKE_MATCH_1}")
    set(value "${CMAKE_MATCH_2}")
    cmake_path(ABSOLUTE_PATH value BASE_DIRECTORY "${folder}" OUTPUT_VARIABLE path)
    translate(path "${stand_ins}" "${specials}")
    string(REGEX REPLACE "\\.h$" "" embedded "${value}")
    if(value MATCHES "${host_only}" OR "-DRK_FATBIN=\"${embedded}\"" IN_LIST words
       OR "-DRK_OPENCL_SOURCE=\"${embedded}\"" IN_LIST words)
        continue()
    elseif(flag MATCHES "^[DU]$")
        string(REGEX MATCH "^[A-Za-z0-9_]+" name "${value}")
        list(FILTER macros EXCLUDE REGEX "^-[DU]${name}([=(]|$)")
        list(APPEND macros "${word}")
    elseif(flag MATCHES "^(iquote|idirafter)$") # as -I, these would hide other headers
        list(APPEND other_folders "-${flag}${path}")
    elseif(NOT flag MATCHES "^(include|imacros)$")
        list(APPEND ${flag}_folders "-I${path}")
    elseif(EXISTS "${path}")
        list(APPEND files -include "${path}")
    else()
        translate(value "${stand_ins}" "${specials}")
        list(APPEND files -include "${value}")
    endif()
endforeach()

# nvcc hands its macros to a shell, unprotected. So a header has those that would not survive that.
set(fragile "[$`'${stand_ins}]")
foreach(macro IN LISTS macros)
    if(macro MATCHES "${fragile}" AND macro MATCHES "^-D([A-Za-z0-9_]+)([^=]*)=(.*)")
        string(APPEND defines "#ifndef ${CMAKE_MATCH_1}\n" # NVCC_FLAGS may have set it
            "#define ${CMAKE_MATCH_1}${CMAKE_MATCH_2} ${CMAKE_MATCH_3}\n#endif\n")
        list(REMOVE_ITEM macros "${macro}")
    endif()
endforeach()
if(defines)
    translate(defines "${stand_ins}" "${specials}")
    string(MD5 hash "${defines}") # so that the options change with it
    file(CONFIGURE OUTPUT "${OUTPUT}.${hash}.h" CONTENT "@defines@" @ONLY)
    list(PREPEND files -include "${OUTPUT}.${hash}.h")
endif()

# nvcc takes minutes, so the file keeps its time unless it changes.
set(options ${macros} ${files} ${I_folders} ${isystem_folders} ${other_folders})
file(CONFIGURE OUTPUT "${OUTPUT}" CONTENT "@options@" @ONLY)
