/* Each compiler leaves in its output what it took the macros for. CMakeLists.txt sets them. */
#ifdef OF_CALL
#include "generated.h"
#if DOLLAR != '$' || QUOTATION != '"' || SEMICOLON != ';' || BRACKET != '[' || !OF_SHELL
#error "a value has changed on its way"
#endif
#if !OF_RESPONSE_FILE
#error "the response file was not read"
#endif
#ifdef __CUDACC__
#include <implicit.h>
#endif
#include "order.h"
#include <order.h>
#if !QUOTED || !ANGLED
#error "the folders are searched in another order"
#endif
#include "late.h"
#endif

#define QUOTE(...) #__VA_ARGS__
#define VALUES(...) QUOTE(__VA_ARGS__)

#ifdef __CUDACC__
__device__
#endif
    char seen[] = VALUES(
        seen OF_CALL OF_FORCED_HEADER OF_GENERATED_HEADER OF_LANGUAGE OF_PREPROCESSOR OF_TARGET
            REPLACED REMOVED TEXT LIST OF_SOURCE OF_CONFIGURATION OF_ONE_COMPILER end);
