# Writes each C and C++ block of a page into `folder`, as a file that should compile.
# docs/developing.md gives the rules.

function write_block(    name, path, wrapped) {
    name = language == "c" ? "line" start ".c" : "line" start ".cpp"
    if (match(text, /^\/\* [a-z_]+\.(c|h|cpp) \*\//))
        name = substr(text, 4, RLENGTH - 6)
    path = folder "/" name
    if (text !~ /(^|\n)#include /) {
        print "#include <rk/actor.h>\n#include <rk/rk.h>" > path
        print "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>" > path
        print "rk_runtime *runtime; rk_actor *actor; rk_sender *sender; rk_receiver *receiver;" > path
        print "int status;" > path
        wrapped = text !~ /(^|\n)(RK_[A-Z]+_ACTOR|static |typedef )/
    }
    print given > path
    if (wrapped)
        print "int example(void)\n{" > path
    printf "#line %d \"%s\"\n%s", start, FILENAME, text > path
    if (wrapped)
        print "return 0;\n}" > path
    close(path)
}

language && /^ *```$/ { write_block(); language = given = ""; next }
language { text = text $0 "\n"; next }
/^ *```(c|cpp|c\+\+|C)$/ { language = $1 ~ /^```[cC]$/ ? "c" : "cpp"; start = FNR + 1; text = ""; next }
/^ *<!-- given: .* -->$/ { given = $0; sub(/^ *<!-- given: /, "", given); sub(/ -->$/, "", given); next }
{ given = "" }
