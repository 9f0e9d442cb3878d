# Prints each .nc load in a PTX file whose address does not come from one of the file's own
# initialised tables, and fails if there is one. A register points into a table if some write
# gives it a table's address, and every write copies or offsets such an address.

function from_table(write,    count, sources, at, found) {
    if (operation[write] !~ /^(mov|cvta|add|sub|mad|selp)\./)
        return 0
    count = split(operands[write], sources, " ")
    for (at = 1; at <= count; at++)
        found += (sources[at] in tables) || (sources[at] in pointers)
    return found >= (operation[write] ~ /^selp/ ? 2 : 1)
}

function check_function(    changed, write, load) {
    do {
        changed = 0
        for (write = 1; write <= writes; write++)
            if (!(written[write] in pointers) && from_table(write))
                changed = pointers[written[write]] = 1
    } while (changed)
    do {
        changed = 0
        for (write = 1; write <= writes; write++)
            if ((written[write] in pointers) && !from_table(write)) {
                delete pointers[written[write]]
                changed = 1
            }
    } while (changed)
    for (load = 1; load <= loads; load++)
        if (!(address[load] in pointers) && !(address[load] in tables)) {
            print target ": a .nc load of memory that may change: " text[load]
            failed = 1
        }
    split("", pointers)
    writes = loads = 0
}

/^(\.[a-z]+ )*\.(entry|func)/ { check_function() }

/^(\.[a-z]+ )*\.global .*=/ {
    name = $0
    sub(/ *(\[[0-9]*\])? *=.*/, "", name)
    sub(/.* /, "", name)
    tables[name] = 1
}

/ld\.global[.a-zA-Z0-9:_]*\.nc|ldu\./ {
    text[++loads] = "line " NR ":" $0
    address[loads] = $0
    sub(/.*\[/, "", address[loads])
    sub(/[]+].*/, "", address[loads])
}

{
    sub(/^[ \t]*@[^ \t]+/, "")
    gsub(/[,;]/, " ")
    if ($2 ~ /^%rd/) {
        operation[++writes] = $1
        written[writes] = $2
        operands[writes] = $3 " " $4 " " $5
    }
}

END {
    check_function()
    exit failed
}
