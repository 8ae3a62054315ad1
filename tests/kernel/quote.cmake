# Writes the file INPUT to OUTPUT as a C++ string literal.
file(READ ${INPUT} text)
file(WRITE ${OUTPUT} "R\"quoted(${text})quoted\"\n")
