# `opreplay build --sql` compiles these, against the headers of whichever server it is then given.
install(DIRECTORY ./ DESTINATION share/sql/postgres FILES_MATCHING PATTERN *.c PATTERN *.h)
# They include a copy of the shipped operators, since a user may also give the originals as sources.
install(DIRECTORY ${PROJECT_SOURCE_DIR}/operator-corpus/operators DESTINATION share/sql)
