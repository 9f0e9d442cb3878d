# cmake -DTESTS=FILE -DBUILD=FOLDER -DSOURCE=FOLDER -DKIT=FOLDER -P suites.cmake
#
# Turns ctest's JSON list of tests into one script each in KIT/suites/, and lists their names and
# time limits in KIT/suites/index. The scripts run without ctest, wherever the kit has been moved.
cmake_minimum_required(VERSION 3.22)

# Appends the text to `script` as one shell word, with the build folder replaced by the kit's.
# Clears `portable` if it names anything else of this checkout.
function(append_word text)
    string(REPLACE "'" "'\\''" text "${text}")
    string(REPLACE "${BUILD}/" "'\"$kit\"'/" text "${text}")
    string(FIND "${text}" "${SOURCE}/" in_checkout)
    if(NOT in_checkout EQUAL -1)
        set(portable FALSE PARENT_SCOPE)
    endif()
    set(script "${script} '${text}'" PARENT_SCOPE)
endfunction()

# Sets `indices` to those of an array inside the JSON, or to nothing if there is no such array.
function(indices_of json)
    string(JSON length ERROR_VARIABLE missing LENGTH "${json}" ${ARGN})
    set(indices "")
    if(NOT missing AND length GREATER 0)
        math(EXPR last "${length} - 1")
        foreach(index RANGE ${last})
            list(APPEND indices ${index})
        endforeach()
    endif()
    set(indices "${indices}" PARENT_SCOPE)
endfunction()

function(write_suite test)
    string(JSON name GET "${test}" name)
    set(script "#!/bin/sh\nkit=$(dirname \"$0\")/..\nexec env")
    set(portable TRUE)
    set(limit 120)

    indices_of("${test}" properties)
    foreach(index IN LISTS indices)
        string(JSON property GET "${test}" properties ${index} name)
        string(JSON value GET "${test}" properties ${index} value)
        if(property STREQUAL "TIMEOUT")
            string(REGEX MATCH "^[0-9]+" limit "${value}")
        elseif(property MATCHES "^(WILL_FAIL|PASS_REGULAR_EXPRESSION)$")
            set(portable FALSE) # The kit judges by exit codes alone.
        elseif(property MATCHES "^ENVIRONMENT(_MODIFICATION)?$")
            indices_of("${value}")
            foreach(at IN LISTS indices)
                string(JSON setting GET "${value}" ${at})
                # The kit's own script sets the first, and the kit carries no test data and no PoCL.
                if(setting MATCHES "^(LD_LIBRARY_PATH|RK_TEST_DATA|RK_TEST_OPENCL)="
                   OR setting MATCHES "^(OCL_ICD_VENDORS|POCL_[A-Z_]+|RK_CACHE_DIR)=")
                    continue()
                elseif(property STREQUAL "ENVIRONMENT")
                    append_word("${setting}")
                elseif(setting MATCHES "^([^=]+)=set:(.*)$")
                    append_word("${CMAKE_MATCH_1}=${CMAKE_MATCH_2}")
                endif()
            endforeach()
        endif()
    endforeach()

    indices_of("${test}" command)
    if(indices STREQUAL "")
        message(FATAL_ERROR "The test ${name} has not been built.")
    endif()
    foreach(index IN LISTS indices)
        string(JSON word GET "${test}" command ${index})
        if(word STREQUAL CMAKE_COMMAND)
            set(portable FALSE)
        endif()
        # ctest has looked the program up, but the host may keep it elsewhere.
        string(REGEX REPLACE "^(/usr)?/bin/" "" word "${word}")
        append_word("${word}")
    endforeach()

    if(portable)
        string(APPEND script " \"$@\"\n")
    else()
        set(script "#!/bin/sh\necho 'This test needs the checkout or ctest.'\nexit 77\n")
    endif()
    file(WRITE "${KIT}/suites/${name}" "${script}")
    file(APPEND "${KIT}/suites/index" "${name} ${limit}\n")
endfunction()

file(READ "${TESTS}" listing)
indices_of("${listing}" tests)
if(indices STREQUAL "")
    message(FATAL_ERROR "${BUILD} has no tests labelled cuda.")
endif()
foreach(index IN LISTS indices)
    string(JSON test GET "${listing}" tests ${index})
    write_suite("${test}")
endforeach()
